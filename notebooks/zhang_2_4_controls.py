# %% [markdown]
# # 2.4 The linear controls
#
# **What does DNN-TL have to beat?** Two models that are linear in their features and fitted voxel by voxel:
# GWP, on a Gabor wavelet pyramid after {cite:t}`kay2008`, and DNN-linear, on the same network as DNN-TL after
# {cite:t}`guclu2015`.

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
from matplotlib.patches import Circle

from vimenc_core import RompRegressor
from vimenc_core.analysis.accuracy import per_area
from vimenc_core.features.gabor import gabor_features
from vimenc_core.features.resize import to_grey
from vimenc_core.features.wavelets import wavelet_table
from vimenc_core.figures.style import INK, add_legend, colour, panels
from vimenc_core.publish.page import open_page
from vimenc_core.scaled_sizes import sparsity_for

page = open_page(globals())
run = page.run
cpu = torch.device("cpu")

# %% [markdown]
# ## Build a wavelet
#
# A Gabor wavelet is a grating under a Gaussian window, much like a receptive field in V1. It comes in an even
# phase $g_\text{even}$, with a cosine, and an odd phase $g_\text{odd}$, with a sine. Its feature for an image
# $I$ is their joint amplitude, which ignores where exactly the stripes fall:
#
# $$ \phi(I) = \sqrt{(g_\text{even}^\top I)^2 + (g_\text{odd}^\top I)^2}. $$

# %%
frequency, angle = 4, np.pi / 4  # Cycles per image: 1, 2, 4, 8 or 16. A multiple of π/8.
centre = (frequency // 2 + 0.5) / frequency
y, x = (np.mgrid[:64, :64] + 0.5) / 64 - centre
window = np.exp(-(x**2 + y**2) / (2 * (0.562 / frequency) ** 2))
phase = 2 * np.pi * frequency * (x * np.cos(angle) + y * np.sin(angle))


def wavelet(wave):
    pixels = window * wave(phase)
    pixels -= window * pixels.sum() / window.sum()  # So that a blank image gives 0.
    return pixels / np.linalg.norm(pixels)


even, odd = wavelet(np.cos), wavelet(np.sin)

# %%
images = run.data.train_images[:600]
grey = to_grey(images, 64, cpu).numpy()
energy = np.hypot((grey * even).sum(axis=(1, 2)), (grey * odd).sum(axis=(1, 2)))

figure, axes = panels(["Window", "Even phase", "Odd phase"], height=2.2)
for ax, pixels in zip(axes, (window, even, odd), strict=True):
    ax.imshow(pixels, cmap="gray", vmin=-abs(pixels).max(), vmax=abs(pixels).max())
    ax.set_axis_off()

# %% tags=["remove-input"]
page.figure(
    figure, "wavelet", "One wavelet. White is positive, grey zero and black negative."
)

# %% [markdown]
# The pyramid puts such wavelets on an $f \times f$ grid for each frequency $f$, at eight orientations. The
# book computes them all at once, without building any. Ours must be among its columns.

# %%
features = gabor_features(images, 5, cpu).double().numpy()
wavelets = pd.DataFrame(wavelet_table(5))
is_ours = np.isclose(wavelets, [frequency, angle, centre, centre]).all(axis=1)
np.testing.assert_allclose(features[:, is_ours][:, 0], energy, atol=1e-3)

# %% [markdown]
# ## Run ROMP's rounds
#
# There are more features than images, so least squares has no unique answer. Regularised orthogonal matching
# pursuit, ROMP {cite:p}`needell2009`, picks a few features in rounds. With a *sparsity* of $s$:
#
# 1. Take the $s$ features that correlate most with what is still unexplained.
# 2. Among them, keep the group whose correlations lie within a factor of two and have the most energy.
# 3. Refit least squares on all the features kept so far.
#
# We run it for the voxel that DNN-linear predicts best on validation images.

# %%
voxel = np.nanargmax(run.details("dnn-linear", "held-out")["layer_scores"].max(axis=0))
responses = run.data.train_responses[:600, voxel].astype(float)
columns = features - features.mean(axis=0)
columns /= np.linalg.norm(columns, axis=0) + 1e-12
target = responses - responses.mean()

# %%
s = sparsity_for(len(images), 10)
support, residual, rounds = [], target, []
while len(support) < 2 * s and len(rounds) < s:
    strength = np.abs(columns.T @ residual)
    strength[support] = 0
    strongest = np.argsort(-strength)[:s]
    values = strength[strongest]
    groups = [(values <= value) & (values >= value / 2) for value in values]
    support += list(strongest[max(groups, key=lambda group: np.sum(values[group] ** 2))])
    weights = np.linalg.lstsq(columns[:, support], target)[0]
    residual = target - columns[:, support] @ weights
    explained = 100 * (1 - residual.var() / target.var())
    rounds.append((len(rounds) + 1, len(support), explained))

# %% tags=["remove-input"]
rounds = pd.DataFrame(
    rounds, columns=["round", "features", "training variance explained (%)"]
)
page.table(rounds, "romp-rounds", "ROMP's rounds for one voxel.")

# %% [markdown]
# `RompRegressor` does the same for thousands of voxels at once.

# %%
fitted = RompRegressor(sparsity=s, device="cpu").fit(features, responses).predict(features)
gap = np.abs(fitted - (responses - residual)).max() / responses.std()

# %% tags=["remove-input"]
page.say("Its fitted responses differ from ours by at most {gap:.0e} of their SD.", gap=gap)

# %% [markdown]
# ## The fits to every voxel
#
# GWP runs ROMP on the pyramid. A chosen wavelet is drawn as a bar along its stripes, as long as its wavelength.

# %% tags=["hide-input"]
gwp, wavelets = run.details("gwp"), pd.DataFrame(wavelet_table(run.sizes.pyramid_levels))
best = run.accuracy("gwp").fillna(0).groupby("area", sort=False).idxmax()[:5]
figure, axes = panels(
    [f"{area}: {run.data.voxels[voxel]}" for area, voxel in best], height=2.3
)
for ax, (_, voxel) in zip(axes, best, strict=True):
    row = run.data.usable[:voxel].sum()
    chosen = wavelets.iloc[gwp["support"][row]].assign(weight=gwp["weights"][row])
    for f, angle, x, y, weight in chosen.query("weight != 0 and frequency > 0").to_numpy():
        half, size = np.array([-0.5, 0.5]) / f, abs(weight) / chosen["weight"].abs().max()
        shade, sign = (colour("GWP"), "positive") if weight > 0 else (INK, "negative")
        ends = x - half * np.sin(angle), y + half * np.cos(angle)
        label = f"{sign} weight" if size > 0.5 else None  # The legend needs a thick bar.
        ax.plot(*ends, color=shade, linewidth=3 * size, label=label)
    ax.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], aspect="equal")

# %% tags=["remove-input"]
for ax, (_, voxel) in zip(axes, best, strict=True):
    ax.spines[:].set_visible(True)
    if truth := run.data.truth:
        place = truth["x"][voxel], truth["y"][voxel]
        ax.add_patch(
            Circle(
                place, truth["radius"][voxel], fill=False, ls="--", label="planted field"
            )
        )
add_legend(figure)
page.figure(
    figure,
    "gwp-wavelets",
    "The wavelets of each area's best voxel, whose name is above it. Thicker bars have larger weights.",
)
is_full_size = run.settings.profile_name == "paper"
page.say(
    "The pyramid has {n:,} features in this run, and the sparsity is {k}. "
    + ("" if is_full_size else "At the paper's size they are 10,921 and 100. ")
    + "The median voxel keeps {kept:.0f} features.",
    n=len(wavelets),
    k=sparsity_for(len(run.data.train_images), run.sizes.sparsity),
    kept=np.median(np.count_nonzero(gwp["weights"], axis=1)),
)

# %% [markdown]
# DNN-linear runs ROMP on each layer of the network, and each voxel takes its best layer.
#
# The paper gives the sparsity $s$ but not when ROMP stops. Its sources stop at $2s$ features, and stopping at
# $s$ is as fair a reading. Fewer features overfit less, so the choice can decide a comparison. The book fits
# both, and settles a claim only where they agree.

# %%
names = ["gwp", "gwp-stop-1", "dnn-linear", "dnn-linear-stop-1"]
means = per_area([run.accuracy(name) for name in names], np.mean)

# %% tags=["remove-input"]
page.table(
    means,
    "control-accuracy",
    "Mean test accuracy, with ROMP stopped at 2s unless the column says otherwise.",
)

# %% [markdown]
# ## Try it
#
# - Set `frequency` to 16. How much of the image does the wavelet see now?
# - Raise the sparsity from 10 to 50. The training variance explained goes up; would the test accuracy?
