# %% [markdown]
# # 3.3 Which source encodes a voxel best?
#
# **Do different voxels draw on different areas?** Take the voxels of a target that at least one model
# predicts, and give each to the model with the highest accuracy: the GaborNet-VE control, or a hierarchical
# model from one of the sources. The paper finds that about 80% of V4's and LO's voxels go to a hierarchical
# model, and most of V2's to the control.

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

from vimenc_core.analysis import published, xiao
from vimenc_core.figures.rankings import plot_pies
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run

# %%
page.require(run.plan.targets, NEEDS_HIERARCHY, areas=list(run.plan.counts))

# %%
shares = {
    "S2V2V-EM": xiao.source_shares(run, "s2v2v"),
    "S2F2V-EM": xiao.source_shares(run, "s2f2v"),
}
page.figure(
    plot_pies(shares), "xiao-fig-5", "The share of voxels that each model encodes best."
)

# %% [markdown]
# ## What chance would give
#
# The contest is uneven, since $k$ hierarchical models face one control. If all were equally good and their
# errors independent, the hierarchical side would still win
#
# $$ \frac{k}{k + 1} $$
#
# of the voxels: 67% with two sources and 75% with three. That is the mark to compare with, not 50%.

# %%
table = pd.DataFrame({model: 100 - share["GaborNet-VE"] for model, share in shares.items()})
table["equal models"] = [
    100 * k / (k + 1) for k in map(len, map(run.plan.below, table.index))
]
table["published (S1)"] = pd.Series(
    dict.fromkeys(published.HIERARCHY_WINS, published.BEST_BY_HIERARCHY)
)
page.table(
    table,
    "best-by-hierarchy",
    "Percent of voxels best encoded by a hierarchical model.",
    digits=1,
)

# %%
page.say(
    "S2V2V-EM exceeds the share of equal models in {voxels}, and S2F2V-EM in {features}.",
    voxels=list(table.index[table["S2V2V-EM"] > table["equal models"]]),
    features=list(table.index[table["S2F2V-EM"] > table["equal models"]]),
)
