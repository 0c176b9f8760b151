# %% [markdown]
# # 2.3 GaborNet-VE and the two readouts
#
# **What is passed from one area to the next?** Either the voxels that a source model predicts, or the features
# from which it predicts them. This chapter builds a small source model, freezes it, and fits a new readout.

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
from copy import deepcopy

import numpy as np
import pandas as pd
import torch

from vimenc_core.features.resize import to_grey
from vimenc_core.figures import diagrams as draw
from vimenc_core.figures.diagrams import BRAIN, FROZEN, INPUT, TRAINED
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.models.layers import Core, Network, Readout
from vimenc_core.models.trainer import Trainer
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run
page.require(run.plan.targets, NEEDS_HIERARCHY)
low, high = run.plan.levels[0], run.plan.levels[-1]

# %% [markdown]
# ## Assemble GaborNet-VE
#
# GaborNet-VE {cite:p}`cui2021` is a *core* of three convolutions and a *readout* of one dense layer. The first
# convolution's kernels are not free. At the pixel $(x, y)$ each has the value
#
# $$ \frac{1}{2\pi\sigma^2} \exp\!\left(-\frac{x^2 + y^2}{2\sigma^2}\right)
# \cos\big(\omega\,(x \cos\theta + y \sin\theta) + \psi\big), $$
#
# with a sine in half of them. Training adjusts the frequency $\omega$, orientation $\theta$, width $\sigma$ and
# phase $\psi$: four numbers in the place of 81.
#
# We shrink the images to 32 pixels, and take the 20 voxels of the lowest and of the highest area that the stored
# CNN-EM explains best.

# %%
explained = pd.Series(run.details("cnn-em")["layer_scores"].max(axis=0)).dropna()


def best_responses(area):
    voxels = explained[run.data.areas[explained.index] == area].nlargest(20).index
    return torch.tensor(run.data.train_responses[:1000, voxels])


images = to_grey(run.data.train_images[:1000], 32, torch.device("cpu"))
images /= images.std()
y_low, y_high = best_responses(low), best_responses(high)
held = torch.arange(len(images)) % 5 == 0

# %%
torch.manual_seed(0)
core = Core(channels=8)
readout = Readout(core.n_features(32), y_low.shape[1], n_hidden=None)
gabornet = Network(core, readout)

# %% [markdown]
# ## Train it
#
# The paper does not give the loss. We use that of the group's earlier model {cite:p}`qiao2019`. With $r_v$ the
# correlation of voxel $v$ within a batch, it is minus the mean of $r_v^3$. The cube lets well-predicted voxels
# lead, as the dynamic loss does for DNN-TL.


# %%
def correlation(a, b):
    return torch.cosine_similarity(a - a.mean(0), b - b.mean(0), dim=0, eps=1e-12)


def train(network, x, y, epochs):
    adam = torch.optim.Adam(network.parameters(), 0.01, weight_decay=1e-6)
    for _ in range(epochs):
        for inputs, targets in zip(x[~held].split(64), y[~held].split(64), strict=True):
            adam.zero_grad()
            (-correlation(network.train()(inputs), targets).pow(3).mean()).backward()
            adam.step()
    return correlation(network.eval()(x[held]), y[held]).mean().item()


r_source = train(gabornet, images, y_low, epochs=10)

# %% [markdown]
# ## Freeze it, and fit a new readout
#
# - **S2F2V-EM** (stimulus to feature to voxel) passes on the *features* of the last convolution.
# - **S2V2V-EM** (stimulus to voxel to voxel) passes on the source's *predicted responses*, for the voxels that
#   it predicts significantly. Here we pass on all 20.
#
# Both feed the same two-layer readout $g$. For an input $h$, weights $W_1$ and $W_2$, and a bias $b$,
#
# $$ g(h) = W_2^\top \, \mathrm{ReLU}\big((W_1 \odot W_1)^\top h + b\big), $$
#
# where $\odot$ squares each weight. The gradient of a squared weight is proportional to the weight, so strong
# connections grow and weak ones stall. The paper leaves much of this readout open, and
# {doc}`/book/readings` shows how we chose among its readings.

# %%
with torch.no_grad():
    passed_on = {"S2F2V-EM": gabornet.core(images), "S2V2V-EM": gabornet(images)}

r_target = {}
for name, inputs in passed_on.items():
    two_layers = Readout(inputs.shape[1], y_high.shape[1], n_hidden=20)
    two_layers.scale.observe(inputs[~held])
    r_target[name] = train(two_layers, inputs, y_high, epochs=15)

# %% tags=["remove-input"]
page.say(
    "On the images that we held out, the small source model has a mean r of {source:.2f} in {low}. In {high}, "
    "S2F2V-EM reaches {r[S2F2V-EM]:.2f} and S2V2V-EM {r[S2V2V-EM]:.2f}.",
    source=r_source,
    r=r_target,
    low=low,
    high=high,
)

# %% [markdown]
# At full size the first dense layer has up to 68 million weights, so the book's trainer updates it block by
# block. From the same start, an epoch of it must end where an epoch of our loop does.

# %%
untrained = Readout(core.n_features(32), y_low.shape[1], n_hidden=None)
plain = Network(Core(channels=8), untrained).double()
fast = deepcopy(plain)
x, y = images.double(), y_low.double()
train(plain, x, y, epochs=1)
trainer = Trainer(fast, x, rate=0.01, weight_decay=1e-6, noise=0, bfloat16=False, seed=0)
for inputs, targets in zip(x[~held].split(64), y[~held].split(64), strict=True):
    trainer.step(inputs, targets)
gap = ((fast(x) - plain(x)).norm() / plain(x).norm()).item()

# %% tags=["remove-input"]
page.say("The relative difference between their predictions is {gap:.0e}.", gap=gap)

# %% [markdown]
# ## The fits to every voxel
#
# The paper trains the source for 50 epochs and the readout for 40, with Adam at 0.001 and batches of 64. Its maps
# have 128 channels and are 62, 31 and 16 pixels wide, which makes 32,768 features.

# %%
network = run.details("gabornet", "held-out", target=low)
readouts = {
    "S2V2V-EM": run.details("s2v2v", "held-out", source=low, target=high),
    "S2F2V-EM": run.details("s2f2v", "held-out", source=low, target=high),
}
readouts = {name: details for name, details in readouts.items() if "problem" not in details}

# %% tags=["hide-input"]
names = ("Image", "Gabor 9 × 9, ReLU", "Conv 3 × 3, ReLU", "Conv 3 × 3, ReLU")
boxes = [
    (f"{name}\n{draw.shape_text(shape)}", INPUT if name == "Image" else TRAINED)
    for name, shape in zip(names, network["maps"], strict=True)
]
figure, ax = draw.canvas(4.1)
draw.draw_heading(ax, 3.9, "A  GaborNet-VE")
top = draw.draw_chain(
    ax, 3.35, [*boxes, (f"Dense, squared\n{network['dense'][0][1]:,} voxels", BRAIN)]
)
draw.draw_heading(ax, 2.5, "B  Hierarchical readouts")
for name, details in readouts.items():
    level, origin = (0.5, top[4]) if name == "S2V2V-EM" else (1.5, top[3])
    (n_inputs, n_hidden), (_, n_voxels) = details["dense"]
    chain = [
        (f"{name}\n{n_inputs:,} inputs", FROZEN),
        (f"Dense, squared, ReLU\n{n_hidden:,}", TRAINED),
        (f"Dense\n{n_voxels:,} voxels", BRAIN),
    ]
    first = draw.draw_chain(ax, level, chain, span=(0.6, 6.6))[0]
    ax.plot(
        [origin, origin, first],
        [3.03, level + 0.55, level + 0.55],
        color=colour(name),
        linewidth=1.2,
    )
    draw.draw_arrow(ax, (first, level + 0.56), (first, level + 0.3), colour(name))

# %% tags=["remove-input"]
caption = f"GaborNet-VE for {low}, and its readouts for {high}, at this run's sizes."
if "S2V2V-EM" not in readouts:
    caption += f" S2V2V-EM is missing, because no voxel of {low} is predicted well enough to pass on."
page.figure(figure, "xiao-fig-2", caption, "held-out")

# %%
figure, axes = panels(["Before training", "After training"], height=1.7)
figure.get_layout_engine().set(wspace=0.1)
for ax, kernels in zip(axes, network["kernels"].values(), strict=True):
    scaled = kernels / np.abs(kernels).max(axis=(1, 2), keepdims=True)
    shown = scaled[:: max(1, len(scaled) // 12)][: min(12, len(scaled) // 2 * 2)]
    tiles = np.pad(shown, ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    mosaic = np.vstack([np.hstack(row) for row in np.split(tiles, 2)])
    ax.imshow(mosaic, cmap="gray", vmin=-1, vmax=1)
    ax.set_axis_off()

# %% tags=["remove-input"]
page.figure(
    figure,
    "gabor-kernels",
    f"Some of the Gabor kernels of {low}, each on its own scale.",
    "held-out",
)

# %%
figure, (ax,) = panels([""], height=3)
for name, details in {"GaborNet-VE": network, **readouts}.items():
    area, before = (high, run.sizes.source_epochs) if name in readouts else (low, 0)
    epochs = before + 1 + np.arange(len(details["history"]))
    style = {"color": colour(name), "marker": "o", "markevery": [details["epoch"]]}
    ax.plot(epochs, details["history"], label=f"{name}, {area}", **style)
ax.set(xlabel="Epoch", ylabel="Top-300 on validation images")
ax.locator_params(axis="x", integer=True)
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "hierarchy-training",
    "The two stages of training. Top-300 is the mean accuracy of an area's best voxels, and the dot marks the epoch that is kept.",
    "held-out",
)
page.say(
    "A readout is non-linear only if its hidden units are off for some images and on for others. That is true "
    "of {shares}.",
    shares=[
        f"{round(details['switching'] * details['dense'][0][1])} of {name}'s {details['dense'][0][1]:,} units"
        for name, details in readouts.items()
    ],
)

# %% [markdown]
# ## Try it
#
# - Give `Readout` the arguments `squared="both"` and `input_scale="raw"`. Features and squared weights are never
#   negative, so what is left for the ReLU to do?
# - Train the source for one epoch in the place of ten. Which readout suffers more?
