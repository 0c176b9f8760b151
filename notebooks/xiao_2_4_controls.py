# %% [markdown]
# # 2.4 The control models
#
# **What would we get without the hierarchy?**
#
# - The **GaborNet-VE control** is trained end to end on the target area. Its dense layer is replaced by
#   the two-layer readout, so that a deeper readout cannot explain a difference.
# - **CNN-EM** is ridge regression on seven layers of a pretrained network. For features $X$ and a voxel's
#   responses $y$,
#
# $$ \hat w = \arg\min_w \lVert y - X w \rVert^2 + \alpha \lVert w \rVert^2. $$
#
# Each voxel gets its own $\alpha$ by generalised cross-validation {cite:p}`golub1979`, and each area takes
# the layer that scores best by the same measure. The paper says that training data chose the layer, so
# CNN-EM is the same under both protocols.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
hierarchy = None

# %%
import pandas as pd

from vimenc_core.analysis import published
from vimenc_core.analysis.accuracy import per_area, top_mean
from vimenc_core.analysis.fields import layer_scores
from vimenc_core.figures.training import plot_lines
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
explained = layer_scores(run, "cnn-em")
figure = plot_lines(100 * explained, "Layer", "Variance explained (%)")
page.figure(
    figure,
    "cnn-em-layers",
    "The cross-validated fit of each layer to the training responses.",
    "held-out",
)

# %%
page.say(
    "CNN-EM takes {choices}.",
    choices=[f"{layer} for {area}" for area, layer in explained.idxmax(axis=1).items()],
)

# %% [markdown]
# ## Accuracy
#
# The paper summarises an area by the mean of its 300 best voxels, which the
# {doc}`next chapter <xiao_2_5_evaluation>` examines. It also states that the two-layer control beats the
# original GaborNet-VE in high areas.

# %%
table = per_area(
    [run.accuracy(name) for name in ("gabornet", "gabornet-control", "cnn-em")], top_mean
)
table["control, published (S1)"] = pd.Series(
    {area: row[area] for area, row in published.TOP_300["s2v2v"].items()}
)
page.table(
    table.loc[list(run.plan.counts)],
    "xiao-controls",
    "Top-300 accuracy of the source model and the controls.",
)

# %%
page.say(
    "Here the two-layer control beats the one-layer model in {areas}.",
    areas=list(table.index[table["GaborNet-VE control"] > table["GaborNet-VE"]]),
)
