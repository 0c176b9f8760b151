# %% [markdown]
# # 3.3 Which source encodes a voxel best?
#
# **Do different voxels draw on different areas?** Take the voxels of a target that at least one model predicts,
# and give each to the model with the highest accuracy: the GaborNet-VE control, or a hierarchical model from one
# of the sources. The paper finds that about 80% of V4's and LO's voxels go to a hierarchical model, and most of
# V2's to the control.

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
from itertools import product

import numpy as np

from vimenc_core.analysis.accuracy import best_counts_by_area
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY, VARIANTS

page = open_page(globals())
run, plan = page.run, page.run.plan
page.require(plan.targets, NEEDS_HIERARCHY)

# %%
counts = {}
for name, target in product(("s2v2v", "s2f2v"), plan.targets):
    models = [run.accuracy("gabornet-control", target=target)]
    for area in plan.below(target):
        accuracy = run.accuracy(name, source=area, target=target)
        models.append(accuracy.rename(f"{accuracy.name} from {area}").fillna(0))
    counts[name, target] = best_counts_by_area(models, run.threshold).iloc[0]

# %%
titles = [f"{target}: {wins.sum():,.0f} voxels" for (_, target), wins in counts.items()]
figure, axes = panels(titles, columns=len(plan.targets))
for ax, ((name, _), wins) in zip(axes, counts.items(), strict=True):
    tints = np.linspace(1, 0.3, max(3, len(plan.targets)))[: len(wins) - 1]
    shade = colour(VARIANTS[name].title)
    colours = [colour("GaborNet-VE control"), *((shade, tint) for tint in tints)]
    ax.set_axis_off()
    if wins.any():
        shares = [f"{share:.0%}" if share else "" for share in wins / wins.sum()]
        wedges = ax.pie(wins, labels=shares, colors=colours, startangle=90)[0]
        for wedge, label in zip(wedges, wins.index, strict=True):
            wedge.set_label(label)
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "xiao-fig-5",
    "The share of voxels that each model encodes best, for the first seed. S2V2V-EM is above and S2F2V-EM below.",
)

# %% [markdown]
# ## What chance would give
#
# The contest is uneven, since $k$ hierarchical models face one control. If all were equally good and their
# errors independent, the hierarchical side would still win $k / (k + 1)$ of the voxels: 67% with two sources and
# 75% with three. That is the mark to beat, not 50%.

# %% tags=["remove-input"]
page.claim("xiao-best-encoded")
page.claim("xiao-not-v2")
page.numbers("xiao_3_3_best_source")

# %% [markdown]
# ## Is it the hierarchy that helps?
#
# A hierarchical model could win for two other reasons. The paper has no control for either, so there is no verdict.
#
# - It trains for longer, and its readout sits on a frozen core. To keep those two things and take the hierarchy away,
#   we use the *target as its own source*. If that does as well, the lower area added nothing.
# - The two-layer control may be a weak one, at least as we have read the paper. So the hierarchical models must also
#   beat the *original* GaborNet-VE, with its one dense layer.

# %% tags=["remove-input"]
page.claim("xiao-fair-control")
