# %% [markdown]
# # Intervals that respect shared noise
#
# **How sure can we be that one model beats another?** Both papers count the voxels that each model wins, as if
# every voxel were a separate witness. But all voxels saw the same test images, and neighbours share noise. The
# independent witnesses are the *images*.
#
# The *jackknife* measures their luck. Leave out image $i$, and compute the difference $\Delta_i$ between two
# models' mean accuracies on the rest. Over $n$ images, with $\bar\Delta$ the mean of the $\Delta_i$, the standard
# error of the difference is
#
# $$ \mathrm{SE} = \sqrt{\frac{n - 1}{n} \sum_i (\Delta_i - \bar\Delta)^2}. $$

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
from scipy.stats import t

from vimenc_core.analysis.estimates import mean_accuracy
from vimenc_core.correlation import correlate
from vimenc_core.figures.charts import plot_intervals
from vimenc_core.figures.style import panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %% [markdown]
# ## Leave out each image
#
# We compare RF-kernel with CNN-EM on up to 200 voxels and 120 test images.

# %%
voxels = np.flatnonzero(np.ptp(run.data.test_responses[:120], axis=0) > 0)[:200]
first, second = (run.predictions(name)[:120, voxels] for name in ("rf-kernel", "cnn-em"))
measured = run.data.test_responses[:120, voxels]


def difference(rows):
    return correlate(first[rows], measured[rows]) - correlate(second[rows], measured[rows])


n = len(measured)
by_voxel = difference(np.arange(n))
without = np.array([np.nanmean(difference(np.arange(n) != i)) for i in range(n)])
reach = t.ppf(0.975, n - 1) * np.sqrt((n - 1) * without.var())

# %% [markdown]
# The book gets the same from a closed form, without a loop. Every interval on its pages is made this way.

# %%
estimate = mean_accuracy(first, measured) - mean_accuracy(second, measured)
gap = abs(estimate.interval()[1] - (by_voxel.mean() + reach))

# %% tags=["remove-input"]
page.say("The ends of the two intervals differ by {gap:.0e}.", gap=gap)

# %% [markdown]
# ## What counting voxels gets wrong
#
# Suppose that the scanner had recorded each voxel ten times over. We would have learned nothing new. An interval
# over voxels shrinks all the same, and one over images does not.

# %%
copies = 10
over_voxels = 1.96 * by_voxel.std() / np.sqrt(len(voxels))
*copied, copied_measured = (np.tile(values, copies) for values in (first, second, measured))
means = [mean_accuracy(predicted, copied_measured) for predicted in copied]
low, high = (means[0] - means[1]).interval()
reaches = {
    "over voxels": over_voxels,
    f"over voxels, {copies} copies": over_voxels / np.sqrt(copies),
    "over images": reach,
    f"over images, {copies} copies": (high - low) / 2,
}

# %%
mean, reaches = by_voxel.mean(), pd.Series(reaches)
figure, (ax,) = panels([""], height=2)
rows = pd.DataFrame({"mean": mean, "low": mean - reaches, "high": mean + reaches})
_ = plot_intervals(rows, ax).set_xlabel("RF-kernel's mean r minus CNN-EM's")

# %% tags=["remove-input"]
page.figure(
    figure,
    "voxels-or-images",
    "95% intervals for one difference, with voxels or images as the witnesses.",
)

# %% [markdown]
# A trained network brings a second kind of luck, that of its seed. {doc}`/book/judging` explains how the book's
# findings add it in, and tests them on simulated worlds.
#
# ## Try it
#
# - Use 30 test images in the place of 120. How much wider is the interval?
