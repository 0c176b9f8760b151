# %% [markdown]
# # 3.3 Voxels sorted by accuracy
#
# **Does a model predict more voxels, or the same voxels better?** Sort each model's significant voxels from
# best to worst. A curve that reaches further right covers more voxels, and one that starts higher does better
# on the best. The tenth voxel of one curve need not be the tenth of another.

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
import numpy as np

from vimenc_core.analysis.accuracy import by_area, per_area, side_by_side
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
accuracies = [run.accuracy(name) for name in ("dnn-tl", "dnn-linear", "gwp")]
areas = by_area(side_by_side(accuracies))
figure, axes = panels(list(areas), share_y=True)
for ax, table in zip(axes, areas.values(), strict=True):
    for name, r in table.items():
        ranked = np.sort(r[r > run.threshold])[::-1]
        ranks = np.arange(len(ranked)) + 1
        ax.plot(ranks, ranked, ".-", markersize=2, color=colour(name), label=name)
    ax.set(xlabel="Voxels", xlim=(0, None))
    ax.locator_params(axis="x", integer=True, nbins=3)
axes[0].set(ylabel="Prediction accuracy (r)", ylim=(run.threshold, 1))
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "zhang-fig-5",
    "Significant voxels in descending order of accuracy, for the first seed.",
)

# %% [markdown]
# ## How many voxels
#
# Choosing the best layer on the test images lifts some noise voxels over the threshold, so we count DNN-TL's
# under both protocols.

# %%
protocols = "held-out", "test-selected"
both = [run.accuracy("dnn-tl", p).rename(f"DNN-TL, {p}") for p in protocols]
counts = per_area([*both, *accuracies[1:]], lambda r: (r > run.threshold).sum())
counts.insert(0, "of voxels", run.data.counts)

# %% tags=["remove-input"]
page.table(counts, "significant-voxels", "Voxels above the threshold.")
page.numbers("zhang_3_3_sorted")
page.claim("zhang-linear-beats-gwp")

# %% [markdown]
# ## The best voxels
#
# The paper notes that in V1, V2 and V3 the linear model wins at the top of the curves. It suggests that a few
# voxels there are close to linear in the features, so that extra layers only overfit. It does not say how many
# voxels the top is, so the verdict gives it the better of 10 and 50.

# %% tags=["remove-input"]
page.claim("zhang-top-voxels")
