# %% [markdown]
# # 4.4 Several sources at once
#
# **Does a target gain from hearing all the lower areas together?** The paper names this as its next step
# and gives no result. We put the sources' representations side by side and train one readout on them:
#
# $$ \hat y_\text{V4}(s) = g\big([\,h_\text{V1}(s),\; h_\text{V2}(s)\,]\big), $$
#
# and likewise from V1, V2 and V4 to LO. The source models are those of the earlier chapters.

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
from vimenc_core.analysis import xiao
from vimenc_core.figures.training import plot_lines
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
page.require(
    len(run.plan.levels) > 2,
    "Two sources and a target take three areas in the hierarchy, and this run has {n}.",
    n=len(run.plan.levels),
)

# %%
table = xiao.several_sources(run)
lines = table.set_axis(
    [f"{model}: {sources} → {target}" for model, sources, target in table.index]
)
page.figure(
    plot_lines(lines, "", "Top-300 accuracy"),
    "several-sources",
    "All sources, beside the best one and the control.",
)
page.table(
    table, "several-sources-table", "The same values, as means over seeds.", digits=4
)

# %%
page.say(
    "All sources together beat the best single one in {wins} of {n} cases, and the mean difference is "
    "{difference:+.4f}.",
    wins=sum(table["all sources"] > table["best single source"]),
    n=len(table),
    difference=(table["all sources"] - table["best single source"]).mean(),
)
