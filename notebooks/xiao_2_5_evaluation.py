# %% [markdown]
# # 2.5 Top-300 accuracy
#
# **What does the paper's main number measure?** A voxel's accuracy is the correlation $\rho$ of its measured and
# predicted test responses, as in {doc}`Zhang's paper <zhang_2_5_tests>`. Since many voxels are noise, an area is
# summarised by its best. With the accuracies sorted so that $\rho_{(1)}$ is the highest,
#
# $$ \text{Top-300} = \frac{1}{300} \sum_{k=1}^{300} \rho_{(k)}. $$
#
# In an area with fewer than 900 voxels we take the best third.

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
import pandas as pd

from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.nulls import noise_floor
from vimenc_core.correlation import correlate, top_mean
from vimenc_core.figures.charts import plot_lines
from vimenc_core.figures.style import PALE, add_legend, panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import CONTROL, NEEDS_HIERARCHY
from vimenc_core.scaled_sizes import top_count

page = open_page(globals())
run = page.run
page.require(run.plan.targets, NEEDS_HIERARCHY)

# %% [markdown]
# ## What pure noise scores
#
# The voxels are ranked by the very accuracies that are then averaged, so lucky ones rise to the top. Here is an
# area of the size of the paper's LO, in which predictions and responses have nothing to do with each other.

# %%
n_images, n_voxels = 120, 928
predicted, measured = np.random.default_rng(0).standard_normal((2, n_images, n_voxels))
by_hand = np.sort(correlate(predicted, measured))[-top_count(n_voxels) :].mean()
expected = noise_floor(n_voxels, n_images)

# %% tags=["remove-input"]
page.say(
    "This noise has a Top-300 accuracy of **{ours:.3f}**. Its average over many draws, which we call the *noise "
    "floor*, is {floor:.3f}. The paper gives 0.2234 for the control in LO.",
    ours=by_hand,
    floor=expected,
)

# %% [markdown]
# ## The same for the fitted control
#
# Ranking the voxels on validation images removes the luck, at the price of a noisier ranking. Pure noise then
# scores zero, so the floor applies only to the paper's ranking.

# %%
rows = {}
for area in run.plan.targets:
    r = run.accuracy(CONTROL, "held-out", target=area)
    validation = run.per_voxel(CONTROL, "validation_accuracy", "held-out", target=area)
    rows[area] = {
        "Top-300": top_mean(r),
        "its noise floor": noise_floor(len(r), len(run.data.test_images)),
        "ranked on validation": top_mean(r, ranked_by=validation),
    }
figure, (ax,) = panels([""])
plot_lines(pd.DataFrame(rows), ax).set(xlabel="Area", ylabel="Mean r of the best voxels")
ax.axhline(0, color=PALE, linewidth=0.8)
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "noise-floor",
    "The GaborNet-VE control under two rankings, with the noise floor.",
    "held-out",
)

# %% [markdown]
# ## The advantage
#
# Models are also compared by the percentage of voxels that each predicts better, and 53% counts as
# significant. But this paper counts only the voxels that *both* models predict above the threshold. Those can be
# few, and with few voxels coin tosses reach 53% easily.

# %%
control, ridge = run.accuracy(CONTROL), run.accuracy("cnn-em")
summary = compare(control, ridge, run.threshold, among="both").summary

# %% tags=["remove-input"]
page.table(
    summary,
    "xiao-advantage",
    "The sign test on the two controls: how often GaborNet-VE beats CNN-EM. The advantage needed is the smallest with p below 0.05.",
)

# %% [markdown]
# ## Try it
#
# - Set `n_voxels` to 2,083, the size of V2. Why does the floor rise, though there is still no signal?
# - Set `n_images` to 1,000. How far does the floor fall?
