# %% [markdown]
# # 2.1 The data
#
# **What was shown, and what was measured?** An encoding model is a function $f_v$ for each voxel $v$, such
# that the response $y_v$ to an image $s$ is
#
# $$ y_v(s) = f_v(s) + \text{noise}. $$
#
# It is fitted to the training images and judged on the test images.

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

from vimenc_core.data.summary import voxel_counts
from vimenc_core.data.vim1_facts import TERMS, USABLE_VOXELS
from vimenc_core.figures.charts import plot_image
from vimenc_core.figures.style import GREY, INK, add_legend, panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %% tags=["remove-input"]
is_study = run.data.kind == "study"
if not is_study:
    page.say(
        "In vim-1 {{cite:p}}`kay2008,naselaris2009` two people looked at grey photographs through a round "
        "aperture 20 degrees wide, while a 4 T scanner imaged their occipital cortex. Each voxel's time course "
        "was reduced to one amplitude per picture. There are 1,750 training pictures, shown twice each, and 120 "
        "test pictures, shown 13 times each."
    )
page.say(
    "This run has {train:,} training and {test:,} test images of {width} × {height} pixels. {notes} {origin}",
    train=len(run.data.train_images),
    test=len(run.data.test_images),
    height=run.data.test_images.shape[1],
    width=run.data.test_images.shape[2],
    notes=" ".join(run.data.notes) or "The split is the data's own.",
    origin={
        "simulated": "No brain made these responses. The pictures are occluding shapes with the statistics of "
        "natural scenes, and each simulated voxel pools a cascade of filters under a Gaussian receptive field.",
        "study": "They were read from the study's folder.",
        "replica": "The files have vim-1's layout but not its checksums, so they may be simulated or altered.",
    }.get(run.data.kind, TERMS),
)
shown = run.data.test_images[:12]  # Few, since most sets of stimuli may not be passed on.
figure, axes = panels([""] * len(shown), height=1.5, columns=6)
for image, ax in zip(shown, axes, strict=True):
    plot_image(image, ax)
page.figure(figure, "stimuli", "The first test images.")

# %% [markdown]
# ## What can be fitted
#
# A column of the responses that is constant, or that lacks a response to some image, keeps its place as NaN.
# Nothing is fitted to it.

# %%
counts = voxel_counts(run.data)

# %% tags=["remove-input"]
caption = "Voxels per area."
if not is_study:
    counts["usable in vim-1's S1"] = counts.index.map(USABLE_VOXELS["S1"])
    caption += " LO is the lateral occipital area. On vim-1 our rule leaves the counts that Xiao reports."
page.table(counts, "voxel-counts", caption, digits=0)

# %% [markdown]
# ## Noise
#
# Averaging $n$ repeats divides the noise variance by $n$. So where the test images were repeated more often
# than the training images, their responses spread less, and a model scores higher on them than on training
# images that it has not seen.

# %%
figure, (ax,) = panels([""])
spreads = {
    "training images": run.data.train_responses[:, run.data.usable].std(axis=0),
    "test images": run.data.test_responses[:, run.data.usable].std(axis=0),
}
bins = np.linspace(0, 1.1 * max(values.max() for values in spreads.values()), 41)
for (label, values), shade in zip(spreads.items(), (GREY, INK), strict=True):
    ax.hist(values, bins, color=shade, label=label, histtype="step", fill=shade == GREY)
ax.set(xlabel="SD of a voxel's responses", ylabel="Voxels")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(figure, "response-spread", "The spread of each usable voxel's responses.")
page.say(
    "The median SD is {train:.2f} on training images and {test:.2f} on test images."
    + (
        ""
        if is_study
        else " In vim-1 the training responses are z-scored, and a voxel with no signal has a test SD of "
        "$\\sqrt{{2/13}} = 0.39$."
    ),
    train=np.median(spreads["training images"]),
    test=np.median(spreads["test images"]),
)
