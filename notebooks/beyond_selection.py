# %% [markdown]
# # How much can selection explain?
#
# **What would the papers' figures be if the voxels held no signal?** The best of $m$ independent tries on
# $n$ test images has an expected correlation of roughly
#
# $$ \mathbb{E}\big[\max_j C_j\big] \approx \frac{1}{\sqrt{n - 1}} \; \Phi^{-1}\!\left(\frac{m - 0.375}{m + 0.25}\right), $$
#
# where $\Phi$ is the normal distribution function: about 0.13 for eight layers and 120 images. Real layers
# are not independent, so we measure the effect. One area's responses are replaced by Gaussian noise and run
# through the same fits and the same selection. The hierarchical models keep their real source.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
hierarchy = None

# %%
from vimenc_core.analysis import fair
from vimenc_core.analysis.accuracy import per_area, percent_above
from vimenc_core.analysis.uncertainty import discoveries
from vimenc_core.figures.distributions import plot_noise
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import COMPARED

page = open_page(globals())
run = page.run

# %%
held_out, selected = (fair.noise_accuracies(run, p) for p in ("held-out", "test-selected"))
caption = "The accuracy of pure-noise voxels under each protocol."
page.figure(plot_noise(held_out, selected, run.threshold), "noise-voxels", caption, "both")

# %%
page.say(
    "On {n:,} noise voxels, selection moves the mean accuracy by {shifts}. A layer is chosen for each voxel, but "
    "an epoch for a whole area at once, which leaves less room for luck.",
    n=len(held_out[0]),
    shifts=[
        f"{b.mean() - a.mean():+.3f} for {a.name}"
        for a, b in zip(held_out, selected, strict=True)
        if a.notna().any()
    ],
)

# %% [markdown]
# ## Beside the published figures
#
# The last column says how much of each published level noise alone reaches when choices are made on the
# test images. It is a floor, not a share to subtract: selection adds less to a voxel with real signal. The
# noise has this run's numbers of voxels and images, so it matches the papers' only on vim-1.

# %%
page.table(
    fair.explained_by_selection(run),
    "selection-floor",
    "Published levels and what noise scores.",
    protocol="both",
)

# %% [markdown]
# ## False discoveries
#
# A fixed threshold lets one noise voxel in a thousand through, however many are tested. The procedure of
# {cite:t}`benjamini1995` bounds the expected *share* of false discoveries. It sorts the $V$ voxels' $p$-values
# and keeps the first $k$, for the largest $k$ with $p_{(k)} \le 0.05\,k / V$. The $p$-values hold only for
# held-out predictions.

# %%
accuracies = [run.accuracy(name, "held-out") for name in COMPARED]
passed = per_area(
    [discoveries(r, len(run.data.test_images)) for r in accuracies],
    lambda found: 100 * found.mean(),
)
page.table(
    passed,
    "fdr",
    "Percent of voxels that pass at a false discovery rate of 5%.",
    digits=1,
    protocol="held-out",
)

# %%
page.say(
    "For DNN-TL, {fdr:.1f}% of all voxels pass, and {fixed:.1f}% pass the fixed threshold.",
    fdr=100
    * discoveries(run.accuracy("dnn-tl", "held-out"), len(run.data.test_images)).mean(),
    fixed=percent_above(run.accuracy("dnn-tl", "held-out"), run.threshold),
)
