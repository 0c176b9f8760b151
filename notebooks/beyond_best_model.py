# %% [markdown]
# # A model that knows about receptive fields
#
# **How well can these responses be predicted?** None of the papers' models is told that a voxel sees only a patch of
# the image. Each must discover that from the data, weight by weight.
#
# {cite:t}`styves2018` build it in: their feature-weighted receptive field, *fwRF*, pools every feature map under one
# Gaussian window for each voxel. Our *RF-kernel* does not commit to one window. For each window $g$ it builds a
# *kernel*, which says how alike two images $s$ and $t$ look through it. With $\phi_c(s, p)$ the feature $c$ at the
# position $p$, the simplest is
#
# $$ K_g(s, t) = \sum_p g(p) \sum_c \phi_c(s, p)\, \phi_c(t, p). $$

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
import torch

from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.estimates import interval_table
from vimenc_core.correlation import correlate
from vimenc_core.features.gabor import gabor_maps
from vimenc_core.figures.charts import plot_intervals_by_area
from vimenc_core.figures.comparison import plot_comparison
from vimenc_core.figures.style import panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import COMPARED, VARIANTS
from vimenc_core.solvers.averaging import solve_averaged

page = open_page(globals())
run = page.run

# %% [markdown]
# ## Build the kernels
#
# We take up to 400 training images, Gabor energy on a grid of 8 by 8, and 25 windows. The voxel is the one that CNN-EM
# explains best on the training images.

# %%
radius = 0.12  # In image widths.
n = min(400, len(run.data.train_images))
images = np.concatenate([run.data.train_images[:n], run.data.test_images[:120]])
energy = gabor_maps(images, 4, torch.device("cpu"))[-1].sqrt().flatten(2).double().numpy()
energy -= energy[:n].mean(axis=0)
by_position = np.einsum("scp,tcp->pst", energy, energy[:n], optimize=True)

rows, columns = (np.mgrid[:8, :8].reshape(2, -1) + 0.5) / 8
centres = (np.mgrid[:5, :5].reshape(2, -1).T + 0.5) / 5
distances = np.array([np.hypot(rows - y, columns - x) for y, x in centres])
windows = np.exp(-(distances**2) / (2 * radius**2))
kernels = np.tensordot(windows, by_position, 1)

# %%
voxel = np.nanargmax(run.details("cnn-em")["layer_scores"].max(axis=0))
y = run.data.train_responses[:n, voxel].astype(float)
y = (y - y.mean()) / (y.std() + 1e-12)

# %% [markdown]
# ## Let the data weigh them
#
# Kernel ridge regression with a penalty $\alpha$ predicts new images from $(K + \alpha I)^{-1} y$, where $y$ holds the
# $n$ training responses. Its *marginal likelihood* $\ell$ says how well a window explains them, with no images set
# aside:
#
# $$ \ell = -\tfrac{n - 1}{2} \log\!\big(y^\top (K + \alpha I)^{-1} y\big) - \tfrac12 \log\det(K + \alpha I). $$


# %%
def fit_kernel(kernel, alphas):
    kernel = kernel / (kernel[:n].trace() / n + 1e-12)
    values, vectors = np.linalg.eigh(kernel[:n])
    shrunk, projected = 1 / (values.clip(0) + alphas[:, None]), vectors.T @ y
    # The responses' mean takes one direction, which is left out of the determinant.
    log_determinant = -np.log(shrunk).sum(axis=1) - np.log(alphas)
    likelihood = -(n - 1) / 2 * np.log(shrunk @ projected**2 + 1e-12) - log_determinant / 2
    best = likelihood.argmax()
    return likelihood[best], kernel[n:] @ vectors @ (shrunk[best] * projected)


fits = [fit_kernel(kernel, np.logspace(-1.5, 3, 19)) for kernel in kernels]
likelihoods, predictions = map(np.array, zip(*fits, strict=True))

# %% [markdown]
# None of the windows is the true model, so the voxel averages their predictions. The weights are proportional to
# $e^{\ell / T}$, where a *temperature* $T$ above 1, `softness` in the code, spreads them over more windows.

# %%
softness = 6
weights = np.exp((likelihoods - likelihoods.max()) / softness)
weights /= weights.sum()
predicted = weights @ predictions

figure, (ax,) = panels([f"Voxel {run.data.voxels[voxel]}"], height=3)
figure.set_figwidth(4.2)
shown = ax.imshow(weights.reshape(5, 5), extent=(0, 1, 1, 0), cmap="Greys", vmin=0)
ax.set(xlabel="x on the image", ylabel="y on the image")
_ = figure.colorbar(shown, label="Weight of the window")

# %% tags=["remove-input"]
page.figure(
    figure,
    "window-weights",
    "Where the training responses say that this voxel looks.",
    "held-out",
)

# %% [markdown]
# The book's solver does this for all voxels at once, and keeps only each one's likeliest kernels. Here we let it keep all.

# %%
stack = torch.tensor(kernels)
fast = solve_averaged(stack[:, :n], torch.tensor(y)[:, None], len(stack), softness)[0]
gap = np.abs(fast.predict(stack[:, n:])[:, 0].numpy() - predicted).max()
r = correlate(predicted[:, None], run.data.test_responses[:120, [voxel]])[0]

# %% tags=["remove-input"]
page.say(
    "The two differ by at most {gap:.0e} of the responses' SD. This small model has a test accuracy of {r:.2f} for "
    "the voxel, and the full one {full:.2f}.",
    gap=gap,
    r=r,
    full=run.accuracy("rf-kernel").droplevel("area")[voxel],
)

# %% [markdown]
# ## The full model
#
# The full model adds a pretrained network's features, kernels that are non-linear in them, and a second step in which
# each voxel borrows from those that are tuned like it. {doc}`/book/guide/models` has the details. The test images
# decide nothing.

# %%
means = {
    (VARIANTS[name].title, area): run.mean_accuracy(name, target=area)
    for name in reversed(COMPARED)
    for area in run.data.counts
}
figure = plot_intervals_by_area(interval_table(means, ["model", "area"]), "Mean r")

# %% tags=["remove-input"]
page.figure(
    figure,
    "all-models",
    "Each model's mean test accuracy over all usable voxels, with 95% intervals.",
)

# %% [markdown]
# A hard set of test images is hard for every model, which widens all those intervals together. Paired differences take
# that out.

# %%
leads = {
    (model, area): means["RF-kernel", area] - mean
    for (model, area), mean in means.items()
    if model != "RF-kernel"
}
leads = interval_table(leads, ["model", "area"])
figure = plot_intervals_by_area(leads, "RF-kernel's lead")

# %% tags=["remove-input"]
page.figure(
    figure,
    "rf-kernel-differences",
    "RF-kernel's mean accuracy minus each other model's, with 95% intervals.",
)
page.table(
    interval_table(means, ["model", "area"]),
    "all-models-table",
    "The mean accuracies as a table.",
    folded=True,
)
above, below = (leads["low"] > 0).sum(), (leads["high"] < 0).sum()
if above == len(leads):
    sentence = "RF-kernel is clearly ahead in **every** comparison."
elif above or below:
    sentence = "RF-kernel is clearly ahead in **{above} of these {n}** comparisons, and clearly behind in {below}."
else:
    sentence = "None of these comparisons tells RF-kernel from the other model."
page.say(sentence, n=len(leads), above=above or "none", below=below or "none")

# %%
comparison = compare(run.accuracy("rf-kernel"), run.accuracy("fwrf"), run.threshold)
figure = plot_comparison(comparison)

# %% tags=["remove-input"]
page.figure(figure, "rf-kernel-against-fwrf", "RF-kernel and fwRF, voxel by voxel.")

# %% [markdown]
# ## Try it
#
# - Set `softness` to 1, and then to 100. Where does the voxel look now, and how well is it predicted?
# - Set `radius` to 1, so that every window sees the whole image. How much accuracy does that cost?
