# %% [markdown]
# # 3.1 DNN-TL against GWP
#
# **Do learned features with a non-linear mapping beat Gabor wavelets with a linear one?** The paper reports
# that they do in every area, and more so the higher the area.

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
from vimenc_core.analysis.comparison import compare
from vimenc_core.figures.comparison import plot_comparison
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %% [markdown]
# Each dot in row A is a voxel. Row B counts the differences in accuracy over the voxels that *both* models
# predict significantly, with the share and the count on each side.

# %%
comparison = compare(run.accuracy("dnn-tl"), run.accuracy("gwp"), run.threshold)
figure = plot_comparison(comparison)

# %% tags=["remove-input"]
page.figure(
    figure,
    "zhang-fig-3",
    "Prediction accuracy of DNN-TL and GWP, voxel by voxel, for the first seed.",
)

# %% [markdown]
# ## Beside the paper
#
# The shares in row B rest on few voxels wherever one model predicts little. The paper's *advantage* is counted
# over the larger set that *either* model predicts, as {doc}`section 2.5 <zhang_2_5_tests>` explains.

# %%
advantages = comparison.summary[["wins", "of voxels", "advantage (%)"]]

# %% tags=["remove-input"]
page.table(
    advantages, "dnn-tl-against-gwp", "How often DNN-TL beats GWP in the figure above."
)

# %% [markdown]
# The judgements below use every seed and both of ROMP's stopping rules, at $2s$ and at $s$ features. GWP has no
# layer to choose, so choosing on the test images can help only DNN-TL.

# %% tags=["remove-input"]
page.claim("zhang-beats-gwp")
page.claim("zhang-grows")
page.numbers("zhang_3_1_gwp")
