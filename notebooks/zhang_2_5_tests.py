# %% [markdown]
# # 2.5 Two permutation tests
#
# **When is a prediction better than chance, and one model better than another?** A voxel's *prediction
# accuracy* $C$ is the Pearson correlation, also written $r$, between its measured responses $y_i$ and the
# predictions $\hat y_i$ over the test images $i$. A bar marks a mean:
#
# $$ C = \frac{\sum_i (y_i - \bar y)(\hat y_i - \bar{\hat y})}
# {\sqrt{\sum_i (y_i - \bar y)^2 \, \sum_i (\hat y_i - \bar{\hat y})^2}}. $$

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
from scipy.stats import binom

from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.nulls import permuted_correlations
from vimenc_core.correlation import correlate, critical_r
from vimenc_core.figures.style import INK, PALE, add_legend, colour, panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %% [markdown]
# ## Shuffle for the null
#
# Shuffling the test images breaks any link between predictions and responses. What accuracies are left is
# what chance gives. We do it for a few voxels.

# %%
n_shuffles = 1000
accuracy = run.accuracy("dnn-tl").dropna()
voxels = accuracy.index.get_level_values("voxel")[:2000]
predicted = run.predictions("dnn-tl")[:, voxels]
measured = run.data.test_responses[:, voxels]

rng = np.random.default_rng(0)
orders = [rng.permutation(len(measured)) for _ in range(n_shuffles)]
by_hand = [correlate(predicted[:, :5], measured[order, :5]) for order in orders]

# %% [markdown]
# The book's own routine makes the same shuffles for all the voxels. Their null distributions are nearly alike,
# so we pool them.

# %%
null = permuted_correlations(predicted, measured, n_shuffles)
np.testing.assert_allclose(null[:, :5], by_hand, atol=1e-3)

figure, (ax,) = panels([""])
bins = np.linspace(min(-0.5, -run.threshold), 1, 61)
shuffled, real = (np.histogram(r, bins, density=True) for r in (null, accuracy))
ax.stairs(*shuffled, fill=True, color=PALE, label="shuffled")
ax.stairs(*real, color=colour("DNN-TL"), label="DNN-TL")
ax.axvline(run.threshold, color=INK, linestyle="--", label="threshold")
ax.set(xlabel="Prediction accuracy (r)", ylabel="Density")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure, "correlation-null", "Accuracies with the test images shuffled, and as they are."
)
page.say(
    "One shuffle in a thousand exceeds **{ours:.3f}**. For Gaussian responses to {n} images the exact value is "
    "{exact:.3f}. The paper gives 0.27 for its 120 images; that is arithmetic, true of any model, so the "
    "scorecard does not count it as a claim. The chapters use {used:.3f}.",
    ours=np.quantile(null, 0.999),
    n=len(measured),
    exact=critical_r(len(measured)),
    used=run.threshold,
)

# %% [markdown]
# ## The threshold for an advantage
#
# A model's *advantage* is the percentage of voxels that it predicts better than another model, among those
# that at least one of the two predicts significantly. The paper swaps each voxel's two accuracies on the toss
# of a coin to see what chance gives. With $N$ voxels, the number of wins is then binomial, so no simulation is
# needed.

# %%
summary = compare(run.accuracy("dnn-tl"), run.accuracy("gwp"), run.threshold).summary
figure, axes = panels(list(summary.index))
for ax, (wins, n) in zip(axes, summary[["wins", "of voxels"]].to_numpy(), strict=True):
    possible = np.arange(n + 1)
    ax.bar(possible, binom.pmf(possible, n, 0.5), 1, color=PALE, label="coin tosses")
    ax.axvline(wins, color=colour("DNN-TL"), label="DNN-TL against GWP")
    ax.set_xlabel(f"Wins, of {n:,}")
    ax.locator_params(axis="x", integer=True, nbins=3)
axes[0].set_ylabel("Probability")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure, "advantage-null", "How many voxels DNN-TL wins, and how many coin tosses would."
)
page.table(
    summary,
    "advantage-threshold",
    "The sign test. The advantage needed is the smallest with a two-sided p below 0.05.",
)

# %% [markdown]
# The paper uses 53% throughout, which is right for about 1,100 voxels. The test also takes voxels to be
# independent witnesses. They are not: they share the test images, their noise and one trained network, so even
# two training runs of one model often differ "significantly". The book's verdicts keep the paper's 53%, and its
# findings use {doc}`intervals </book/judging>` that do not assume independence.
#
# ## Try it
#
# - Set `n_shuffles` to 100. How far does the threshold move?
# - Keep only the first 30 test images of `predicted` and `measured`. What accuracy is significant now?
