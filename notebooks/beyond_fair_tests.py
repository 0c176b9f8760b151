# %% [markdown]
# # Do the conclusions survive fair controls?
#
# A comparison is only as strong as its control. This chapter gives each paper a harder one. Neither paper
# has these tests, so there are no published values.
#
# ## Intervals that respect shared noise
#
# The papers' test treats every voxel as a separate witness. But all voxels saw the same test images, and
# neighbours share noise. So we draw the test *images* with replacement, recompute every accuracy, and
# repeat 1,000 times. The middle 95% of
#
# $$ \Delta^{*} = \frac{1}{V} \sum_v \big(C^{*}_{v,\text{model}} - C^{*}_{v,\text{control}}\big) $$
#
# is the interval. It covers the luck of the test set, but not that of training.
#
# ## DNN-TL against ridge
#
# **Is the gain from non-linearity, or from better regularisation?** Ridge is linear like DNN-linear, but
# uses all the features and shrinks their weights like DNN-TL. It gets the same eight layers, and each voxel
# takes its best. If non-linearity is what helps, DNN-TL should beat it too.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
hierarchy = None

# %%
from vimenc_core.analysis import fair
from vimenc_core.figures.rankings import plot_intervals
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run

# %%
differences = fair.differences(run, "dnn-tl", ["gwp", "dnn-linear", "ridge"])
caption = "DNN-TL's mean accuracy less each control's, with 95% intervals."
page.figure(plot_intervals(differences, "Difference in r"), "dnn-tl-against-ridge", caption)
page.table(differences, "dnn-tl-differences", caption)

# %%
page.say(
    "Against ridge, the interval lies above zero in **{better}** and below zero in **{worse}**. Against "
    "DNN-linear it lies above zero in {linear}.",
    better=list(differences.loc["Ridge"].query("low > 0").index),
    worse=list(differences.loc["Ridge"].query("high < 0").index),
    linear=list(differences.loc["DNN-linear"].query("low > 0").index),
)

# %% [markdown]
# ## The hierarchy against two-stage training
#
# **Is the gain from the hierarchy, or from the way of training?** A hierarchical model trains for longer
# than the paper's control, and its readout sits on a frozen core. Two further controls have the same two
# stages and the same epochs:
#
# - The **target as its own source**. If this does as well, the lower area added nothing.
# - A **source trained on all the areas** of the hierarchy at once. If this does as well, what helped was
#   more data, not its direction.

# %%
page.require(run.plan.targets, NEEDS_HIERARCHY, areas=list(run.plan.counts))

# %%
tables = {model: fair.hierarchy_differences(run, model) for model in ("s2v2v", "s2f2v")}
for model, table in tables.items():
    caption = f"{model.upper()}-EM's mean accuracy less each control's, with 95% intervals."
    page.figure(plot_intervals(table, "Difference in r"), f"{model}-fair-controls", caption)

# %%
page.say(
    "The interval lies above zero against all three controls in **{voxels}** for S2V2V-EM, and in "
    "**{features}** for S2F2V-EM. A row is empty where its source had no significant voxel to pass on.",
    voxels=fair.clear_wins(tables["s2v2v"]),
    features=fair.clear_wins(tables["s2f2v"]),
)
