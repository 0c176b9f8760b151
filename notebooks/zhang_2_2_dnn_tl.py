# %% [markdown]
# # 2.2 The DNN-TL model
#
# **Must the last step of an encoding model be linear?** Most models take two steps: a fixed non-linear
# map $\phi$ from pixels to features, then a fitted linear map to each voxel,
#
# $$ \hat y_v(s) = w_v^\top \phi(s) + b_v. $$
#
# The linear step makes the weights readable as tuning. {cite:t}`zhang2019` give that up for accuracy. They
# take $\phi$ from a network trained to name objects, and put two dense layers after it:
#
# $$ \hat y(s) = W_2^\top \, \mathrm{ReLU}\!\left(W_1^\top \phi(s) + b_1\right) + b_2. $$
#
# Borrowing the first layers of a network that learned another task is *transfer learning*, the TL of the
# name.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
import math

import pandas as pd

from vimenc_core.features.wavelets import wavelet_table
from vimenc_core.figures.diagrams import plot_dnn_tl, plot_encoding_models
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
n_wavelets = len(wavelet_table(run.sizes.pyramid_levels)["frequency"])
figure = plot_encoding_models(n_wavelets, run.backbone, run.data.usable.sum())
page.figure(
    figure,
    "zhang-fig-1",
    "Encoding models as three spaces and two mappings. B and C are the controls.",
)

# %% [markdown]
# ## Eight depths
#
# Which layer suits a voxel is not known beforehand. So each area gets eight networks: the $n$-th keeps the
# first $n$ layers frozen and trains only the two dense layers. One network predicts all the voxels of its
# area, so they share the hidden layer. Each voxel then uses the depth that predicts it best.

# %%
heads = {network["area"]: network for network in run.details("dnn-tl")["networks"]}
head = heads[next(iter(run.data.counts))]
figure = plot_dnn_tl(run.data.test_images[0], run.backbone, list(run.data.counts), head)
page.figure(
    figure,
    "zhang-fig-2",
    "The DNN-TL networks. Blue layers are frozen and orange layers are trained.",
)

# %%
n_hidden, n_voxels = head["shape"]
layers = pd.DataFrame(
    [(name, shape[0], math.prod(shape)) for name, shape in run.backbone["layers"]],
    columns=["layer", "channels", "features"],
)
layers["trained weights"] = (layers["features"] + n_voxels) * n_hidden
layers["channels in the paper"] = pd.Series([96, 256, 384, 384, 256, 4096, 4096, 1000])
page.table(
    layers,
    "backbone-layers",
    f"The frozen layers, and the size of each network for {head['area']}.",
)

# %%
page.say(
    "The largest network trains {weights:,} weights on {images:,} images, so it could memorise them. The next "
    "chapter shows what holds it back. The paper's channel counts are those of the original AlexNet "
    "{{cite:p}}`krizhevsky2017`; torchvision's version is narrower.",
    weights=layers["trained weights"].max(),
    images=len(run.data.train_images),
)
