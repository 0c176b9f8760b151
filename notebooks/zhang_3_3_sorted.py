# %% [markdown]
# # 3.3 Voxels sorted by accuracy
#
# **Does a model predict more voxels, or the same voxels better?** Sort each model's significant voxels so
# that $C_{(1)} \ge C_{(2)} \ge \dots$, and plot $C_{(k)}$ against $k$. A curve that reaches further right
# covers more voxels; one that starts higher does better on the best. The $k$-th voxel of one curve need not
# be the $k$-th of another.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
from vimenc_core.analysis import published, zhang
from vimenc_core.analysis.accuracy import per_area, percent_above
from vimenc_core.figures.rankings import plot_sorted
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
accuracies = [run.accuracy(name) for name in zhang.MODELS]
page.figure(
    plot_sorted(accuracies, run.threshold),
    "zhang-fig-5",
    "Significant voxels in descending order of accuracy.",
)

# %% [markdown]
# ## How many voxels
#
# Choosing the best of eight layers on the test images lifts some noise voxels over the threshold, so the
# table has DNN-TL under both protocols.

# %%
both = [
    run.accuracy("dnn-tl", p).rename(f"DNN-TL, {p}") for p in ("held-out", "test-selected")
]
shares = per_area([*accuracies[1:], *both], lambda r: percent_above(r, run.threshold))
shares["DNN-TL, published (S1)"] = shares.index.map(published.PERCENT_SIGNIFICANT).astype(
    float
)
page.table(shares, "significant-voxels", "Percent of voxels above the threshold.", digits=1)

# %%
page.say(
    "Selection on the test images moves DNN-TL's share by {change:+.1f} points on average.",
    change=(shares["DNN-TL, test-selected"] - shares["DNN-TL, held-out"]).mean(),
)

# %% [markdown]
# ## The best voxels
#
# The paper notes that in V1, V2 and V3 the linear model wins at the top of the curves. It suggests that a
# few voxels there are close to linear in the features, so that extra layers only overfit.

# %%
top = zhang.top_voxels(run)
page.table(
    top,
    "top-voxels",
    "Mean accuracy of each model's best 50 voxels, or its best third in a small area.",
)

# %%
page.say(
    "Here DNN-linear's best voxels beat DNN-TL's in **{areas}**.",
    areas=list(top.index[top["DNN-linear"] > top["DNN-TL"]]),
)
