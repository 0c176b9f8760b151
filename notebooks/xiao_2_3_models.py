# %% [markdown]
# # 2.3 GaborNet-VE and the two readouts
#
# **What is passed from one area to the next?** Either the voxels that a source model predicts, or the
# features from which it predicts them. This chapter builds that source model and both readouts.
#
# ## The source model
#
# GaborNet-VE {cite:p}`cui2021` is three convolutions and a dense layer. The first convolution's kernels
# are not free. Each is a Gabor function,
#
# $$ g(x, y) = \frac{1}{2\pi\sigma^2} \exp\!\left(-\frac{x^2 + y^2}{2\sigma^2}\right)
# \cos\big(\omega\,(x \cos\theta + y \sin\theta) + \psi\big), $$
#
# with a sine in half of them. Training adjusts the frequency $\omega$, orientation $\theta$, width $\sigma$
# and phase $\psi$: four numbers in the place of 81.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
hierarchy = None

# %%
import numpy as np

from vimenc_core.figures.diagrams import plot_gabornet
from vimenc_core.figures.pictures import plot_kernels
from vimenc_core.figures.training import plot_stages
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run

# %%
source = (run.plan.levels or list(run.plan.counts))[0]
network = run.details("gabornet", "held-out", target=source)
page.figure(
    plot_kernels(network["kernels"]),
    "gabor-kernels",
    f"The Gabor kernels of {source} before and after training.",
    "held-out",
)

# %%
page.say(
    "Each kernel correlates with its own starting point by {r:.2f} on average.",
    r=np.mean(
        [
            np.corrcoef(a.ravel(), b.ravel())[0, 1]
            for a, b in zip(*network["kernels"].values(), strict=True)
        ]
    ),
)

# %%
page.require(run.plan.targets, NEEDS_HIERARCHY, areas=list(run.plan.counts))

# %% [markdown]
# ## The readouts
#
# - **S2V2V-EM** (stimulus to voxel to voxel) passes on the source model's *predicted responses*, for those
#   voxels that it predicts significantly.
# - **S2F2V-EM** (stimulus to feature to voxel) passes on the *features* of the last convolution.
#
# Both feed the same two-layer readout, which multiplies by the element-wise square of its parameters:
#
# $$ g(h) = (W_2 \odot W_2)^\top \, \mathrm{ReLU}\big((W_1 \odot W_1)^\top h + b\big). $$
#
# The gradient of each parameter is then proportional to the parameter, so strong connections grow and weak
# ones stall. Squaring also makes every connection excitatory.

# %%
target = run.plan.levels[-1]
readouts = {
    "Predicted voxels": run.details("s2v2v", "held-out", source=source, target=target),
    "Features": run.details("s2f2v", "held-out", source=source, target=target),
}
caption = f"GaborNet-VE for {source}, and its readouts for {target}. Green is S2V2V-EM and red S2F2V-EM."
page.figure(plot_gabornet(network, readouts), "xiao-fig-2", caption, "held-out")

# %% [markdown]
# ## Training
#
# The paper trains the source for 50 epochs and the readout for 40, with Adam at 0.001 and batches of 64.
# Its maps are 62, 31 and 16 pixels wide with 128 channels, which makes 32,768 features. It does not give
# the loss. We use that of the group's earlier model {cite:p}`qiao2019`: with $r_v$ the correlation within a
# batch, after unit Gaussian noise is added to the predictions,
#
# $$ L = -\frac{1}{V} \sum_v r_v^3. $$
#
# The cube lets well-predicted voxels lead, as the dynamic loss does for DNN-TL.

# %%
second = {
    f"{source} → {target}, {name.lower()}": details for name, details in readouts.items()
}
figure = plot_stages(
    {f"source, {source}": network, **second}, dict.fromkeys(second, run.sizes.source_epochs)
)
page.figure(
    figure,
    "hierarchy-training",
    "The two stages of training. The dot marks the epoch that is kept.",
    "held-out",
)

# %%
page.say(
    "This run passes on {n:,} features, and trains for {first} + {second} epochs at rate {rate}. The source "
    "model peaks at epoch {epoch}.",
    n=network["dense"][0][0],
    first=run.sizes.source_epochs,
    second=run.sizes.readout_epochs,
    rate=run.sizes.net_rate,
    epoch=network["epoch"] + 1,
)
