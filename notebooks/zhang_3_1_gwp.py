# %% [markdown]
# # 3.1 DNN-TL against GWP
#
# **Do learned features with a non-linear mapping beat Gabor wavelets with a linear one?** The paper
# reports that they do in every area, and more so the higher the area.
#
# Each dot in row A is a voxel. It is red if DNN-TL predicts it better, cyan if GWP does, and black if
# neither passes the green threshold. Row B counts the differences $C_\text{tl} - C_\text{gw}$ over the
# voxels that *both* models predict, with the share on each side.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
from vimenc_core.analysis import published, zhang
from vimenc_core.analysis.comparison import compare
from vimenc_core.figures.comparison import plot_comparison
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
comparison = compare(run.accuracy("dnn-tl"), run.accuracy("gwp"), run.threshold)
page.figure(
    plot_comparison(comparison),
    "zhang-fig-3",
    "Prediction accuracy of DNN-TL and GWP, voxel by voxel.",
)

# %% [markdown]
# ## Beside the paper
#
# The shares in row B rest on few voxels wherever one model predicts little. So the paper tests the
# advantage on the larger set that *either* model predicts, as {doc}`section 2.5 <zhang_2_5_tests>` explains.

# %%
table = comparison.summary.copy()
table.insert(
    2, "published, S1 (%)", table.index.map(published.BETTER_THAN_GWP).astype(float)
)
page.table(table, "dnn-tl-against-gwp", "How often DNN-TL beats GWP.")

# %%
page.say(
    "DNN-TL is significantly better in **{wins}**, and significantly worse in {losses}. The paper finds it "
    "better in {paper}. With layers chosen on training images it wins in {fair}; chosen on the test images, in "
    "{selected}. GWP has no layer to choose, so selection on the test set can help only DNN-TL.",
    wins=comparison.wins,
    losses=comparison.losses,
    paper=published.WINS["gwp"],
    fair=zhang.against(run, "gwp", "held-out").wins,
    selected=zhang.against(run, "gwp", "test-selected").wins,
)
