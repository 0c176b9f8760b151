# %% [markdown]
# # Physiology on the model
#
# **What does a voxel like to see?** A fitted model will sit through any experiment. Here we show RF-kernel gratings, let
# it rank the test images, and have it draw the stimulus that it prefers. These are the *model's* answers. They are
# hypotheses about the brain, and grow less certain the less a stimulus resembles the training images.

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
from torch.nn.functional import interpolate

from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import GRATING_CYCLES, GRATING_DEGREES, gratings
from vimenc_core.figures.charts import plot_image
from vimenc_core.figures.style import GREY, add_legend, colour, panels, shades
from vimenc_core.pixels import as_float
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run
accuracy = run.accuracy("rf-kernel")
page.require((accuracy > run.threshold).any(), "RF-kernel predicts no voxel significantly.")

# %% [markdown]
# We take the best-predicted voxel of each area, or the best three if there is only one area.

# %%
model = run.model("rf-kernel")
significant = accuracy[accuracy > run.threshold].sort_values(ascending=False)
best = significant.groupby("area", sort=False).head(3 if len(run.data.counts) == 1 else 1)
best = accuracy[accuracy.index.isin(best.index)][:5]
voxels = best.index.get_level_values("voxel").to_numpy()
titles = [f"{area}: {run.data.voxels[voxel]}" for area, voxel in best.index]
titles = [title.removeprefix("all: ") for title in titles]
mean, spread = (f(run.data.train_responses[:, voxels], axis=0) for f in (np.mean, np.std))

# %% [markdown]
# ## Tuning to gratings
#
# Each grating fills the image, and comes in two phases, which we average. An orientation of 0° has vertical stripes.

# %%
stimuli = gratings(*run.data.test_images.shape[1:3])
responses = model.predict(stimuli.reshape(-1, *stimuli.shape[-2:]))
curves = responses.reshape(*stimuli.shape[:3], -1).mean(axis=2)
z_scores = (curves[..., voxels] - mean) / spread  # (frequencies, orientations, voxels)

figure, axes = panels(titles, share_y=True)
labels = [f"{cycles} cycles per image" for cycles in GRATING_CYCLES]
for ax, own in zip(axes, z_scores.T, strict=True):
    ax.set_prop_cycle(color=shades(3))
    ax.plot(GRATING_DEGREES, own, ".-", label=labels)
    ax.set(xlabel="Orientation (°)", xticks=[0, 45, 90, 135])
axes[0].set_ylabel("Predicted response (z-score)")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "grating-tuning",
    "Predicted tuning to gratings, in SDs of the training responses.",
    "held-out",
)

# %% [markdown]
# A simulation can check this, since its voxels can be shown the same gratings. For each significant voxel we correlate
# the predicted with the true responses to the 24 gratings. Pairing each voxel with another's truth shows what chance and
# shared tuning give.

# %%
if run.data.truth:
    columns = significant.index.get_level_values("voxel")
    found = curves[..., columns].reshape(24, -1)
    planted = run.data.truth["gratings"][..., columns].reshape(24, -1)
    own, others = correlate(found, planted), correlate(found, np.roll(planted, 1, axis=1))
    figure, (ax,) = panels([""])
    bins = np.linspace(-1, 1, 21)
    ax.hist(others, bins, color=GREY, alpha=0.4, label="with another voxel's truth")
    ax.hist(own, bins, histtype="step", color=colour("RF-kernel"), label="with its own")
    ax.set(xlabel="Correlation of recovered and planted tuning", ylabel="Voxels")
    add_legend(figure)

# %% tags=["remove-input"]
if run.data.truth:
    page.figure(
        figure,
        "tuning-against-truth",
        "Recovered tuning against the planted truth.",
        "held-out",
    )
    medians = pd.DataFrame(
        {"own truth": own, "another's truth": others}, significant.index
    ).groupby("area")
    table = (
        medians.median()
        .assign(voxels=medians.size())
        .reindex(list(run.data.counts))
        .dropna()
    )
    page.table(
        table.astype({"voxels": int}),
        "tuning-agreement",
        "The median correlations.",
        2,
        "held-out",
    )
else:
    page.say("This data is not simulated, so there is no planted tuning to compare with.")

# %% [markdown]
# ## The images that it ranks highest

# %%
ranking = np.argsort(-run.predictions("rf-kernel")[:, voxels], axis=0)[:2]
figure, axes = panels(titles + [""] * len(titles), height=1.9, columns=len(titles))
for ax, image in zip(axes, ranking.ravel(), strict=True):
    plot_image(run.data.test_images[image], ax)
    ax.set_xlabel(run.data.test_names[image][-24:], size=8)

# %% tags=["remove-input"]
page.figure(
    figure,
    "preferred-images",
    "For each voxel, the two test images with the highest predicted response. Under each is its name.",
    "held-out",
)

# %% [markdown]
# ## A synthesised stimulus
#
# `as_module` turns the model into a differentiable torch module, so gradient ascent can search for the image that drives
# a voxel most. Left alone it would find high-contrast speckle that no voxel ever saw. So the image is built from a coarse
# grid, and a penalty on contrast keeps it grey wherever the voxel does not look.

# %%
n_steps, price = 20, 40
module = model.as_module(voxels=voxels).cpu()
height, width = run.data.test_images.shape[1:3]
grey = float(as_float(run.data.test_images).mean())
torch.manual_seed(0)
coarse = 0.02 * torch.randn(len(voxels), 1 if run.data.test_images.ndim == 3 else 3, 32, 32)
ascent = torch.optim.Adam([coarse.requires_grad_()], 0.05)
for _ in range(n_steps):
    image = (grey + interpolate(coarse, (height, width), mode="bicubic")).clamp(0, 1)
    drive = (module(image).diagonal() - torch.tensor(mean)) / torch.tensor(spread)
    ascent.zero_grad()
    (price * coarse.square().mean((1, 2, 3)) - drive).sum().backward()
    ascent.step()

# %%
figure, axes = panels(titles, height=2.2)
synthesised = image.detach().permute(0, 2, 3, 1).squeeze(-1).numpy()
for ax, pixels, z in zip(axes, synthesised, drive.tolist(), strict=True):
    plot_image(pixels, ax).set_xlabel(f"{z:+.1f} SD")

# %% tags=["remove-input"]
page.figure(
    figure,
    "preferred-stimuli",
    "Each voxel's synthesised stimulus, with the response that the model predicts for it.",
    "held-out",
)

# %% [markdown]
# ## Try it
#
# - Set `price` to 0. Does a stronger predicted response make a more believable stimulus?
# - Change the seed. Which features of each stimulus stay?
