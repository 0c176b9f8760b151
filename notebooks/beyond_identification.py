# %% [markdown]
# # Which image was seen?
#
# **Are the predictions good enough to read an image from the brain?** {cite:t}`kay2008` ran their encoding model
# backwards. Given the pattern $y$ that a test image evoked across voxels, they predicted the pattern $\hat y(s)$
# for every candidate image $s$, and picked the one that correlates best with $y$.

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

from vimenc_core.analysis.estimates import unit_columns
from vimenc_core.correlation import correlate
from vimenc_core.figures.style import add_legend, colour, panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import COMPARED, VARIANTS

page = open_page(globals())
run = page.run
usable = np.ptp(run.data.test_responses[:120], axis=0) > 0
page.require(usable.sum() > 2, "A pattern takes at least three usable voxels.")

# %% [markdown]
# Noise voxels would drown the pattern, so only the 500 best are used. They are ranked on all the *other* test
# images, so the image in question has no say. Like Kay, we choose among at most 120 images.

# %%
n_best = 500


def accuracy_without_each_image(predicted, measured):
    x, y = unit_columns(predicted), unit_columns(measured)
    own = len(x) / (len(x) - 1)  # A row's share of a centred sum of products.
    lengths = np.sqrt(((1 - own * x**2) * (1 - own * y**2)).clip(1e-12))
    return ((x * y).sum(axis=0) - own * x * y) / lengths


def count_identified(predicted, measured):
    ranked = np.argsort(-accuracy_without_each_image(predicted, measured))[:, :n_best]
    guesses = [
        np.argmax(unit_columns(measured[i, best]) @ unit_columns(predicted[:, best].T))
        for i, best in enumerate(ranked)
    ]
    return np.sum(guesses == np.arange(len(measured)))


# %% [markdown]
# Each voxel is first put on the scale of its training responses. We check the shortcut above on the first image.

# %%
mean, spread = run.data.train_responses.mean(axis=0), run.data.train_responses.std(axis=0)


def scaled(responses):
    return ((responses[:120] - mean) / spread)[:, usable].astype(float)


measured, predicted = scaled(run.data.test_responses), scaled(run.predictions("rf-kernel"))
shortcut = accuracy_without_each_image(predicted, measured)[0]
assert np.nanmedian(np.abs(shortcut - correlate(predicted[1:], measured[1:]))) < 1e-6

# %%
counts = [count_identified(scaled(run.predictions(name)), measured) for name in COMPARED]
found = pd.Series(counts, [VARIANTS[name].title for name in COMPARED])
figure, (ax,) = panels([""], height=2.8)
ax.bar_label(ax.barh(found.index, found, color=list(map(colour, found.index))), padding=2)
ax.axvline(1, color="black", linestyle="--", linewidth=1, label="guessing")
ax.set(xlabel=f"Images identified, of {len(measured)}", xlim=(0, 1.06 * len(measured)))
ax.invert_yaxis()
add_legend(figure)

# %% tags=["remove-input"]
page.figure(figure, "identification", "How many test images each model identifies.")
page.say(
    "The most, **{count} of {n}**, are identified by {best}. Among 120 images of vim-1, Kay and colleagues "
    "identified 92% for S1 and 72% for S2.",
    best=list(found.index[found == found.max()]),
    count=found.max(),
    n=len(measured),
)

# %% [markdown]
# ## Try it
#
# - Set `n_best` to 10, and then to all the voxels. Why is neither extreme the best?
