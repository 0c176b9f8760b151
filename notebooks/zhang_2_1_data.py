# %% [markdown]
# # 2.1 The data
#
# **What was shown, and what was measured?** In vim-1 {cite:p}`kay2008,naselaris2009` two people looked at
# grey photographs through a round aperture 20 degrees wide while a 4 T scanner imaged their occipital
# cortex. Each voxel's time course was reduced to one amplitude per picture. There are 1,750 training
# pictures, shown twice each, and 120 test pictures, shown 13 times each.
#
# An encoding model is a function $f_v$ for each voxel $v$, such that the response to an image $s$ is
#
# $$ y_v(s) = f_v(s) + \text{noise}. $$
#
# It is fitted to the training pictures and judged on the test pictures.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
import numpy as np

from vimenc_core.analysis.records import voxel_counts
from vimenc_core.data.vim1_facts import TERMS, USABLE_VOXELS
from vimenc_core.figures.distributions import plot_response_spread
from vimenc_core.figures.pictures import plot_images
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
page.say(
    "This run has {train:,} training and {test:,} test images of {height} × {width} pixels. {notes}\n\n{origin}",
    train=len(run.data.train_images),
    test=len(run.data.test_images),
    height=run.data.test_images.shape[1],
    width=run.data.test_images.shape[2],
    notes=" ".join(run.data.notes) or "The split is the data's own.",
    origin={
        "simulated": "No brain made these responses. The pictures are occluding shapes with the statistics of "
        "natural scenes, and each simulated voxel pools a cascade of filters under a Gaussian receptive field.",
        "study": "The images and responses are the user's own, read from a study folder.",
        "replica": "The files have vim-1's layout but not its checksums, so they may be simulated or altered.",
    }.get(run.data.kind, TERMS),
)

# %%
page.figure(plot_images(run.data.test_images), "stimuli", "The first test images.")

# %% [markdown]
# ## Voxels
#
# Retinotopic mapping assigns each voxel to an area: V1, V2, V3, V4 or the lateral occipital area, LO. Some
# voxels lack whole scanning runs. We keep such a voxel in its place as NaN and fit nothing to it. On
# vim-1 that rule leaves the counts that {cite:t}`xiao2022` report.

# %%
counts = voxel_counts(run.data)
counts["usable in vim-1's S1"] = counts.index.map(USABLE_VOXELS["S1"])
page.table(counts, "voxel-counts", "Voxels per area.", digits=0)

# %% [markdown]
# ## Noise
#
# Averaging $n$ repeats divides the noise variance by $n$. vim-1's training responses are z-scored and its
# test responses use the same scale, so a voxel with no signal has a test SD of $\sqrt{2/13} = 0.39$, and a
# larger one is a sign of signal. So on vim-1 a model should score lower on held-out *training* pictures than
# on the test pictures, without being any worse there.

# %%
page.figure(
    plot_response_spread(run.data),
    "response-spread",
    "The spread of each usable voxel's responses.",
)

# %%
page.say(
    "Here the median SD is {train:.2f} on training images and {test:.2f} on test images.",
    train=np.median(run.data.train_responses[:, run.data.usable].std(axis=0)),
    test=np.median(run.data.test_responses[:, run.data.usable].std(axis=0)),
)
