# %% [markdown]
# # 2.4 The controls without a hierarchy
#
# **What would we get without the hierarchy?**
#
# - The **GaborNet-VE control** is trained end to end on the target area. Its dense layer is replaced by the
#   two-layer readout, so that a deeper readout cannot explain a difference.
# - **CNN-EM** is ridge regression on a layer of a pretrained convolutional neural network (CNN). With the
#   features $X$, a voxel's responses $y$ and a penalty $\alpha$, its weights are
#
# $$ \begin{aligned} \hat w &= \arg\min_w \lVert y - X w \rVert^2 + \alpha \lVert w \rVert^2 \\
# &= X^\top (X X^\top + \alpha I)^{-1} y. \end{aligned} $$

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

from vimenc_core import VoxelRidge, extract_features
from vimenc_core.correlation import top_mean
from vimenc_core.figures.charts import plot_lines
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run
page.require(run.plan.targets, NEEDS_HIERARCHY)

# %% [markdown]
# ## Solve ridge for one voxel
#
# We take 300 images, one layer, and the voxel that the stored fit explains best.

# %%
details = run.details("cnn-em")
voxel = np.nanargmax(details["layer_scores"].max(axis=0))
images = run.data.train_images[:300]
maps = extract_features(images, run.settings.backbone, profile="quick")
x = list(maps.values())[len(maps) // 4].reshape(len(images), -1).astype(float)
y = run.data.train_responses[: len(images), voxel].astype(float)
x, y = x - x.mean(axis=0), y - y.mean()

# %% [markdown]
# The paper does not say how it chose $\alpha$. We use generalised cross-validation {cite:p}`golub1979`: the
# training error, inflated by how much of each response the fit has simply copied.

# %%
gram, n = x @ x.T, len(y)
alphas = gram.trace() / n * np.logspace(-2, 3, 16)
errors = []
for alpha in alphas:
    smoother = np.linalg.solve(gram + alpha * np.eye(n), gram)
    copied = (smoother.trace() + 1) / n  # The mean costs one more.
    errors.append(np.mean((y - smoother @ y) ** 2) / (1 - copied) ** 2 / y.var())
alpha = alphas[np.argmin(errors)]
weights = x.T @ np.linalg.solve(gram + alpha * np.eye(n), y)

figure, (ax,) = panels([""])
ax.semilogx(alphas, errors, "o-", color=colour("CNN-EM"), mec="0.3")
ax.xaxis.set_major_formatter("{x:.0e}")
_ = ax.set(xlabel="Penalty α", ylabel="Cross-validated error / variance")

# %% tags=["remove-input"]
page.figure(
    figure,
    "ridge-penalty",
    "Too small a penalty fits the noise, and too large a one fits nothing.",
    "held-out",
)

# %% [markdown]
# `VoxelRidge` gets the same from one eigendecomposition, for all penalties and voxels at once.

# %%
fast = VoxelRidge(alphas, device="cpu").fit(x, y)
gap = np.linalg.norm(fast.coef_ - weights) / np.linalg.norm(weights)

# %% tags=["remove-input"]
page.say("The relative difference between its weights and ours is {gap:.0e}.", gap=gap)

# %% [markdown]
# ## The fits to every voxel
#
# Each area takes the layer that cross-validates best. The paper says that training data chose the layer, so
# CNN-EM is the same under both protocols.

# %%
scores = pd.DataFrame(details["layer_scores"].T, run.data.areas, details["layers"])
explained = 100 * scores.groupby(level=0).mean().loc[list(run.data.counts)]
figure, (ax,) = panels([""], height=3)
plot_lines(explained, ax).set(xlabel="Layer", ylabel="Variance explained (%)")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "cnn-em-layers",
    "The cross-validated fit of each layer to the training responses.",
    "held-out",
)
page.say(
    "CNN-EM takes {choices}.",
    choices=[f"{layer} for {area}" for area, layer in explained.idxmax(axis=1).items()],
)

# %% [markdown]
# The paper summarises an area by the mean accuracy of its 300 best voxels, which the
# {doc}`next chapter <xiao_2_5_evaluation>` examines. It also states that the two-layer control beats the original
# GaborNet-VE in the high areas.

# %%
names, rows = ("gabornet", "gabornet-control", "cnn-em"), {}
for area in run.plan.high_targets:
    models = [run.accuracy(name, target=area) for name in names]
    rows[area] = {accuracy.name: top_mean(accuracy) for accuracy in models}
tops = pd.DataFrame(rows).T.rename_axis("area")

# %% tags=["remove-input"]
if rows:
    page.table(
        tops,
        "xiao-controls",
        "Top-300 accuracy of the original model and of the controls, for the first seed.",
    )
page.claim("xiao-nonlinear-control")

# %% [markdown]
# ## Try it
#
# - Use 100 images in the place of 300. Does the best penalty go up or down?
