# %% [markdown]
# # 3.4 The mapping or the loss?
#
# **DNN-TL changes two things at once. Which of them matters?** We train it again with every voxel's weight
# $\mu_v$ fixed at 1, which leaves the non-linear mapping and removes the dynamic loss. The paper credits the
# mapping for the gain in V3, V4 and LO, and the dynamic loss with a moderate effect. Its figure gives each
# voxel to the model that predicts it best.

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
from vimenc_core.analysis.accuracy import best_counts_by_area, side_by_side
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
gwp, linear = run.accuracy("gwp"), run.accuracy("dnn-linear")
dynamic, fixed = run.accuracy("dnn-tl"), run.accuracy("dnn-tl-static")
contests = {
    "Without the dynamic loss": [fixed],
    "With it": [dynamic],
    "All four": [fixed, dynamic],
}

figure, axes = panels(list(contests), height=3.2, share_y=True)
for ax, models in zip(axes, contests.values(), strict=True):
    counts = best_counts_by_area([gwp, linear, *models], run.threshold)
    totals = counts.sum(axis=1)
    shares = 100 * counts.div(totals, axis=0).fillna(0)
    labels = [f"{area}\n{total:,.0f}" for area, total in totals.items()]
    for name, share in shares.items():
        below = shares.cumsum(axis=1)[name] - share
        ax.bar(labels, share, bottom=below, color=colour(name), label=name)
axes[0].set(ylabel="Voxels best predicted (%)", ylim=(0, 100))
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "zhang-fig-6",
    "The share of significant voxels that each model predicts best. Under each area is their count.",
)

# %% [markdown]
# A share counts wins and ignores their size, and two nearly equal models split theirs by chance. Differences in
# accuracy say more. The gain over DNN-linear splits into a step to the fixed loss, which is the mapping's, and a
# step from there to the dynamic loss.

# %%
means = side_by_side([linear, fixed, dynamic]).groupby("area", sort=False).mean()
gains = means.diff(axis=1).iloc[:, 1:]
gains.columns = ["non-linear mapping", "dynamic loss"]

# %% tags=["remove-input"]
page.table(
    gains,
    "mapping-and-loss",
    "The gain in mean accuracy from each step, for the first seed.",
)
page.claim("zhang-mapping")
