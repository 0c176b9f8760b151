# %% [markdown]
# # 2.5 Two permutation tests
#
# **When is a prediction better than chance, and one model better than another?** A voxel's *prediction
# accuracy* is the Pearson correlation between its measured responses $y$ and the predictions $\hat y$, over
# the test images:
#
# $$ C = \frac{\sum_i (y_i - \bar y)(\hat y_i - \bar{\hat y})}
# {\sqrt{\sum_i (y_i - \bar y)^2 \, \sum_i (\hat y_i - \bar{\hat y})^2}}. $$
#
# ## The threshold for one voxel
#
# Shuffling the test images breaks any link between the two. We shuffle 1,000 times and pool the voxels,
# whose null distributions are nearly alike. For Gaussian responses to $n$ images the answer is also known
# exactly, since $C \sqrt{(n-2)/(1-C^2)}$ follows Student's $t$ with $n - 2$ degrees of freedom.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
from vimenc_core.analysis import published, zhang
from vimenc_core.analysis.nulls import null_threshold, permuted_advantages
from vimenc_core.correlation import critical_r
from vimenc_core.figures.distributions import plot_advantage_nulls, plot_correlation_null
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
null = zhang.correlation_null(run)
figure = plot_correlation_null(null, run.accuracy("dnn-tl"), run.threshold)
page.figure(
    figure, "correlation-null", "Accuracies with the test images shuffled, and as they are."
)

# %%
page.say(
    "One shuffle in a thousand exceeds **{ours:.3f}**. The exact value for {n} images is {exact:.3f}, and the "
    "paper gives {paper} for its 120. The chapters use {used:.3f}, which {rate:.2f}% of the shuffles exceed.",
    ours=null_threshold(null),
    n=len(run.data.test_images),
    exact=critical_r(len(run.data.test_images)),
    paper=published.THRESHOLD,
    used=run.threshold,
    rate=100 * (null > run.threshold).mean(),
)

# %% [markdown]
# ## The threshold for an advantage
#
# A model's *advantage* is the percentage of voxels that it predicts better than another model, among
# those that at least one of the two predicts. If the models were equally good, swapping a voxel's two
# accuracies on the toss of a coin would change nothing. With $N$ voxels the advantage would then lie, 95
# times in 100, within
#
# $$ 50\% \pm 1.96 \cdot \frac{50\%}{\sqrt N}. $$
#
# The paper uses 53% throughout, which is right for about 1,070 voxels. We derive the threshold from each
# area's own count.

# %%
summary = zhang.against(run, "gwp").summary
nulls = {area: permuted_advantages(n) for area, n in summary["voxels tested"].items()}
figure = plot_advantage_nulls(nulls, summary["advantage (%)"])
page.figure(
    figure,
    "advantage-null",
    "The advantage of DNN-TL over GWP, against 1,000 random swaps.",
)
page.table(
    summary[["voxels tested", "needed (%)"]],
    "advantage-threshold",
    "The advantage needed for p < 0.05.",
)

# %%
page.say(
    "The advantage needed here is above the paper's {paper:.0f}% in {areas}. The test also takes voxels to be "
    "independent, though neighbours share noise; {{doc}}`beyond_fair_tests` gives intervals that do not.",
    paper=published.ADVANTAGE,
    areas=list(summary.index[summary["needed (%)"] > published.ADVANTAGE]),
)
