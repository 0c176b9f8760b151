# %% [markdown]
# # Which features explain what?
#
# **When two sets of features both predict a voxel, does each add something of its own?** Comparing their
# accuracies cannot say, because the sets overlap: both may merely track contrast. *Variance partitioning* fits each
# set alone and both together. With $R^2$ the share of the test responses' variance that a fit explains,
#
# $$ \begin{aligned} \text{unique to A} &= R^2_{A+B} - R^2_B, \\
# \text{shared} &= R^2_A + R^2_B - R^2_{A+B}. \end{aligned} $$
#
# For this to be fair, the joint fit must not let one set drown the other. *Banded ridge* regression
# {cite:p}`nunez2019` gives each set its own penalty, which each voxel chooses by cross-validation. We use the
# himalaya package {cite:p}`dupre2022`.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
seeds = None
hierarchy = None
unit = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch
from himalaya.kernel_ridge import MultipleKernelRidgeCV
from himalaya.scoring import r2_score
from sklearn.model_selection import KFold

from vimenc_core import extract_features
from vimenc_core.features.gabor import gabor_features
from vimenc_core.figures.style import INK, PALE, add_legend, panels, shades
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %% [markdown]
# ## Two feature spaces
#
# A study's own features come first, if it has any. Otherwise we set Gabor wavelets against a deep layer of the
# pretrained network. To keep the cells quick, we use at most 600 training images.

# %%
n_train = min(600, len(run.data.train_images))
images = np.concatenate([run.data.train_images[:n_train], run.data.test_images[:200]])
spaces = {
    name: np.concatenate([sides["train"][:n_train], sides["test"][:200]])
    for name, sides in run.data.features.items()
}
if len(spaces) < 2:
    maps = extract_features(images, run.settings.backbone, profile="quick")
    layer = list(maps)[len(maps) // 2]
    spaces[f"{run.backbone['name']} {layer}"] = maps[layer].reshape(len(images), -1)
    spaces["Gabor wavelets"] = gabor_features(images, 4, torch.device("cpu")).numpy()
first, second = list(spaces)[:2]

# %% [markdown]
# A linear *kernel* holds the inner products of all pairs of images. We standardise each feature, and scale each
# kernel to the same size. The voxels are the 100 that CNN-EM explains best on the training images.


# %%
def kernel(features):
    centred = features - features[:n_train].mean(axis=0)
    spread = centred[:n_train].std(axis=0)
    scaled = centred / (spread + 0.1 * spread.mean() + 1e-12)
    products = scaled @ scaled[:n_train].T
    return products / (products[:n_train].trace() / n_train + 1e-12)


kernels = np.stack([kernel(spaces[name].astype("f4")) for name in (first, second)])

# %%
scores = pd.Series(run.details("cnn-em")["layer_scores"].max(axis=0))
voxels = scores.dropna().nlargest(100).index
train = run.data.train_responses[:n_train, voxels]
mean, spread = train.mean(axis=0), train.std(axis=0) + 1e-12
train = (train - mean) / spread
test = (run.data.test_responses[:200, voxels] - mean) / spread

# %% [markdown]
# ## Fit each alone, then both
#
# Each row of `mixes` is one way to weight the two kernels. With a single row, banded ridge is ordinary ridge.


# %%
def explained(mixes):
    search = {
        "n_iter": np.array(mixes, "f4"),
        "alphas": np.logspace(-2, 3, 11),
        "progress_bar": False,
    }
    folds = KFold(3, shuffle=True, random_state=0)
    model = MultipleKernelRidgeCV("precomputed", solver_params=search, cv=folds)
    model.fit(kernels[:, :n_train], train)
    return r2_score(test, model.predict(kernels[:, n_train:]))


alone = explained([[1, 0]]), explained([[0, 1]])
together = explained([[share, 1 - share] for share in (0.01, 0.2, 0.5, 0.8, 0.99)])

# %%
split = {
    f"unique to {first}": together - alone[1],
    "shared": alone[0] + alone[1] - together,
    f"unique to {second}": together - alone[0],
}
by_area = 100 * pd.DataFrame(split).groupby(run.data.areas[voxels]).mean()
by_area = by_area.reindex(list(run.data.counts)).dropna().rename_axis("area")

# %%
figure, (left, right) = panels(["Each voxel", "Means"], height=3)
left.plot(100 * alone[0], 100 * alone[1], ".", color=INK)
left.axline((0, 0), slope=1, color=PALE)
left.set(xlabel=f"{first} alone (% explained)", ylabel=f"{second} alone")
places = np.arange(len(by_area))
for step, (name, values) in enumerate(by_area.items()):
    right.bar(places + 0.27 * (step - 1), values, 0.27, color=shades(3)[step], label=name)
right.set(xticks=places, xticklabels=by_area.index, ylabel="% of test variance")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "variance-partition",
    "What each feature space explains alone, and how the joint fit's share divides.",
    "held-out",
)
by_area.insert(0, "voxels", pd.Series(run.data.areas[voxels]).value_counts())
page.table(
    by_area,
    "variance-partition-table",
    "The means, in percent of the test responses' variance.",
    1,
    "held-out",
)

# %% [markdown]
# Each part is a difference between noisy estimates, so a true zero can come out slightly negative. A unique part
# shows that a space holds something that the other lacks. It does not show that the brain computes those features.
#
# ## Try it
#
# - Use the same space twice. What should the unique parts be?
# - Replace the mixes by `[[0.5, 0.5]]`, which is ordinary ridge on both spaces. Does the joint fit get worse?
