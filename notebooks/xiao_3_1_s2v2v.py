# %% [markdown]
# # 3.1 S2V2V-EM against the controls
#
# **Do a lower area's predicted voxels predict a higher area better than a model trained on it directly?**
# The paper says yes for V4 and LO, from every source, and no for V2.
#
# Each row below is a Top-300 accuracy. Where source and target are the same, the model is the GaborNet-VE
# control. {doc}`Section 2.5 <xiao_2_5_evaluation>` explains the last two columns.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
hierarchy = None
seeds = 1

# %%
from vimenc_core.analysis import published, xiao
from vimenc_core.figures.comparison import plot_two_comparisons
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run

# %%
page.require(run.plan.targets, NEEDS_HIERARCHY, areas=list(run.plan.counts))

# %%
table = xiao.top_300_table(run, "s2v2v")
page.table(
    table,
    "xiao-table-1",
    "Top-300 accuracy of S2V2V-EM and GaborNet-VE.",
    digits=4,
    protocol="both",
)

# %%
page.say("{summary}", summary=xiao.read_table(run, "s2v2v", table))

# %% [markdown]
# ## Voxel by voxel
#
# Each high area takes its best source: by validation accuracy under the held-out protocol, and from the
# table under the test-selected one. Purple dots are voxels that S2V2V-EM predicts better, and black dots
# those that neither model predicts above the blue threshold. The histograms count voxels that both predict.

# %%
gabornet, cnn = (
    xiao.against(run, "s2v2v", control) for control in ("gabornet-control", "cnn-em")
)
caption = "S2V2V-EM against GaborNet-VE (A, B) and CNN-EM (C, D)."
page.figure(plot_two_comparisons(gabornet, cnn), "xiao-fig-3", caption)
page.table(
    xiao.advantages(gabornet, cnn),
    "s2v2v-advantage",
    "How often S2V2V-EM beats each control.",
)

# %%
page.say(
    "The paths are {paths}. S2V2V-EM significantly beats GaborNet-VE in **{first}** and CNN-EM in **{second}**. "
    "The paper reports both for V4 and LO, with {paper[0]:.0f} to {paper[1]:.0f}% of voxels against GaborNet-VE.",
    paths=[
        f"{xiao.best_source(run, 's2v2v', target)} → {target}"
        for target in run.plan.high_targets
    ],
    first=gabornet.wins,
    second=cnn.wins,
    paper=published.BETTER_THAN_GABORNET["s2v2v"],
)
