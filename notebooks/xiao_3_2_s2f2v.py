# %% [markdown]
# # 3.2 S2F2V-EM against the controls
#
# **Is it better to pass on features than predicted voxels?** The source's voxels are a linear function of
# its features, $\hat y_\text{source} = W^\top h(s)$, so the features hold all that the voxels do and more.
# They also give the readout many more weights to overfit with. The paper finds the same pattern as for
# {doc}`S2V2V-EM <xiao_3_1_s2v2v>`, with a larger share of voxels won.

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
table = xiao.top_300_table(run, "s2f2v")
page.table(
    table,
    "xiao-table-2",
    "Top-300 accuracy of S2F2V-EM and GaborNet-VE.",
    digits=4,
    protocol="both",
)

# %%
page.say("{summary}", summary=xiao.read_table(run, "s2f2v", table))

# %% [markdown]
# ## Voxel by voxel
#
# The figure reads like that of the last chapter, with S2F2V-EM in red.

# %%
gabornet, cnn = (
    xiao.against(run, "s2f2v", control) for control in ("gabornet-control", "cnn-em")
)
caption = "S2F2V-EM against GaborNet-VE (A, B) and CNN-EM (C, D)."
page.figure(plot_two_comparisons(gabornet, cnn), "xiao-fig-4", caption)
page.table(
    xiao.advantages(gabornet, cnn),
    "s2f2v-advantage",
    "How often S2F2V-EM beats each control.",
)

# %%
page.say(
    "Along {paths}, S2F2V-EM significantly beats GaborNet-VE in **{first}** and CNN-EM in **{second}**. In the "
    "paper it beats both in V4 and LO, GaborNet-VE in over {paper[0]:.0f}% of voxels.",
    paths=[
        f"{xiao.best_source(run, 's2f2v', target)} → {target}"
        for target in run.plan.high_targets
    ],
    first=gabornet.wins,
    second=cnn.wins,
    paper=published.BETTER_THAN_GABORNET["s2f2v"],
)
