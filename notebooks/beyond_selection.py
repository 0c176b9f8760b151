# %% [markdown]
# # How much can selection explain?
#
# **What would the papers' figures be if the voxels held no signal?** Both papers keep the best of several layers
# or epochs. If that choice is made on the test images, the best of several tries at nothing still looks like
# something.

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
from scipy.stats import beta, false_discovery_control

from vimenc_core.analysis.accuracy import per_area
from vimenc_core.correlation import correlate, top_mean
from vimenc_core.figures.style import INK, PALE, add_legend, colour, panels
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import COMPARED

page = open_page(globals())
run = page.run

# %%
n_tries, n_images = 8, 120
rng = np.random.default_rng(0)
tries = rng.normal(size=(n_tries, n_images, 500))
responses = rng.normal(size=(n_images, 500))
best_of_tries = correlate(tries, responses).max(axis=0).mean()

# %% tags=["remove-input"]
page.say(
    "With {n} images, the best of {m} random predictions has a mean accuracy of {r:.2f}.",
    n=n_images,
    m=n_tries,
    r=best_of_tries,
)

# %% [markdown]
# ## The real models on pure noise
#
# Real layers are not independent tries, so we measure the effect. One area's responses are replaced by Gaussian
# noise, and run through the same fits and the same selection. A hierarchical model keeps its real source.

# %%
on_noise = [
    [run.accuracy(name, p, noise=True).dropna() for p in ("held-out", "test-selected")]
    for name in run.plan.on_noise
]
on_noise = [pair for pair in on_noise if all(map(len, pair))]
titles = [fair.name for fair, _ in on_noise]
figure, axes = panels(titles, height=2.1, columns=3, share_y=True)
bins = np.linspace(-1, 1, 21) * min(1, 1.6 * run.threshold)
for ax, (fair, selected) in zip(axes, on_noise, strict=True):
    ax.hist(fair, bins, color=PALE, label="held-out")
    ax.hist(selected, bins, histtype="step", color=INK, label="test-selected")
    ax.set_xlabel("r of noise voxels")
    ax.title.set_bbox({"facecolor": colour(fair.name), "alpha": 0.25, "linewidth": 0})
axes[0].set_ylabel("Voxels")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure, "noise-voxels", "The accuracy of pure-noise voxels under each protocol.", "both"
)

# %% [markdown]
# A layer is chosen for each voxel, but an epoch for a whole area at once, which leaves less room for luck. The
# table has the two summaries that the papers use. They are floors, not amounts to subtract: selection adds less
# to a voxel with real signal.

# %%
rows = [
    (r.name, p, r.mean(), top_mean(r), (r > run.threshold).sum())
    for pair in on_noise
    for p, r in zip(("held-out", "test-selected"), pair, strict=True)
]
columns = ["model", "protocol", "mean r", "Top-300", "significant"]
floors = pd.DataFrame(rows, columns=columns)

# %% tags=["remove-input"]
caption = f"What pure noise scores in {len(on_noise[0][0]):,} voxels."
page.table(floors, "selection-floor", caption, protocol="both")
page.say(
    "For scale, Zhang reports 19 to 40% of each area as significant, and Xiao a Top-300 of 0.22 to 0.27 in LO. "
    "The floors depend on the numbers of voxels and images, so they match the papers' only on vim-1."
)

# %% [markdown]
# ## False discoveries
#
# A fixed threshold lets one noise voxel in a thousand through, however many are tested. The procedure of
# {cite:t}`benjamini1995` bounds the expected *share* of false discoveries, here at 5%. Its $p$-values hold only
# for held-out predictions.


# %%
def discoveries(accuracy):
    shape = len(run.data.test_images) / 2 - 1  # A chance r is a beta variable from -1 to 1.
    p = beta.sf((accuracy + 1) / 2, shape, shape)
    return pd.Series(false_discovery_control(p) <= 0.05, accuracy.index, name=accuracy.name)


accuracies = [run.accuracy(name, "held-out").dropna() for name in COMPARED]
passed = per_area(map(discoveries, accuracies), sum)
passed.insert(0, "of voxels", pd.Series(run.data.counts))

# %% tags=["remove-input"]
page.table(
    passed, "fdr", "Voxels that pass at a false discovery rate of 5%.", protocol="held-out"
)

# %% [markdown]
# ## Try it
#
# - Set `n_tries` to 50, the number of Xiao's epochs. How large must `n_images` be for the effect to fall below 0.05?
