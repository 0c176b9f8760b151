# %% [markdown]
# # 2.5 Evaluation
#
# **What does "Top-300 accuracy" measure?** As in {doc}`Zhang's paper <zhang_2_5_tests>`, a voxel's accuracy
# is the correlation of its measured and predicted test responses,
#
# $$ \rho = \frac{\mathrm{Cov}(\gamma, \hat\gamma)}{\sqrt{\mathrm{Var}(\gamma)\,\mathrm{Var}(\hat\gamma)}}, \tag{1} $$
#
# and 0.27 counts as significant. Since many voxels are noise, an area is summarised by its best:
#
# $$ \text{Top-300} = \frac{1}{300} \sum_{k=1}^{300} \rho_{(k)}, \qquad \rho_{(1)} \ge \rho_{(2)} \ge \dots $$
#
# In an area with fewer than 900 voxels we take the best third.
#
# The voxels are ranked by the very accuracies that are then averaged, so lucky ones rise to the top. Even
# pure noise scores above zero: this is the *noise floor*. Ranking the voxels on validation images removes
# the luck, at the price of a noisier ranking.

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

from vimenc_core.analysis import published
from vimenc_core.analysis.accuracy import by_area, top_mean
from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.nulls import noise_floor
from vimenc_core.figures.training import plot_lines
from vimenc_core.profiles import top_count
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
accuracy = run.accuracy("gabornet-control", "held-out")
validation = by_area(run.per_voxel("gabornet-control", "validation_accuracy", "held-out"))
rows = {
    area: {
        "voxels averaged": top_count(len(r)),
        "Top-300": top_mean(r),
        "ranked on validation": top_mean(r, ranked_by=validation[area]),
        "noise floor": noise_floor(len(r), len(run.data.test_images)),
    }
    for area, r in by_area(accuracy).items()
}
table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("area")

# %%
figure = plot_lines(table.iloc[:, 1:].T, "Area", "r")
page.figure(
    figure,
    "noise-floor",
    "The GaborNet-VE control under two rankings, with the noise floor.",
    "held-out",
)
page.table(table, "noise-floor-table", "The same values.", protocol="held-out")

# %%
page.say(
    "For the paper's 928 voxels of LO and 120 test images the floor is {floor:.3f}, beside its published "
    "{paper} for this model.",
    floor=noise_floor(928, 120),
    paper=published.TOP_300["s2v2v"]["LO"]["LO"],
)

# %% [markdown]
# ## The advantage
#
# Models are compared by the percentage of voxels that each predicts better, with the same coin-toss test
# as Zhang's. But this paper counts only the voxels that *both* models predict. Fewer voxels need a larger
# advantage, so we again derive the threshold from the count, where the paper uses 53%.

# %%
summary = compare(
    run.accuracy("gabornet-control"), run.accuracy("cnn-em"), run.threshold, test_on="both"
).summary
page.table(
    summary.iloc[:, 2:],
    "xiao-advantage",
    "The test applied to the two controls: GaborNet-VE over CNN-EM.",
)
