# %% [markdown]
# # 2.4 The control models
#
# **What does DNN-TL have to beat?** Two models that are linear in their features and fitted voxel by
# voxel: one on Gabor wavelets, after {cite:t}`kay2008`, and one on the same network as DNN-TL, after
# {cite:t}`guclu2015`.
#
# ## GWP: the Gabor wavelet pyramid
#
# A Gabor wavelet is a grating under a Gaussian window, much like a V1 receptive field. At $f$ cycles per
# image, wavelets sit on an $f \times f$ grid at eight orientations. Each has an even and an odd phase, and
# the feature is their joint amplitude, which ignores where exactly the stripes fall:
#
# $$ \phi(s) = \sqrt{(g_\text{even}^\top s)^2 + (g_\text{odd}^\top s)^2}. $$

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
import numpy as np
import pandas as pd

from vimenc_core.analysis.accuracy import per_area
from vimenc_core.analysis.fields import preferred_layers
from vimenc_core.features.wavelets import wavelet_table
from vimenc_core.figures.pictures import plot_pyramid, plot_supports
from vimenc_core.profiles import sparsity_for
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
levels = run.sizes.pyramid_levels
page.figure(plot_pyramid(levels), "pyramid", "One wavelet of each frequency.")

# %% [markdown]
# ## ROMP: choosing a few features
#
# There are more features than images, so least squares alone has no unique answer. Regularised orthogonal
# matching pursuit {cite:p}`needell2009` builds a small set of features in rounds. With sparsity $k$:
#
# 1. Take the $k$ features whose correlation $u_j$ with the residual is largest in size.
# 2. Among them, keep the group $J$ with the most energy $\sum_{j \in J} u_j^2$ in which
#    $|u_i| \le 2\,|u_j|$ for every pair.
# 3. Refit least squares on all the features kept so far. Stop once there are $2k$.
#
# Step 2 sets it apart from ordinary matching pursuit, which adds one feature per round.

# %%
gwp = run.details("gwp")
kept = np.count_nonzero(gwp["weights"], axis=1)

# %%
page.say(
    "The pyramid has {n:,} features here and 10,921 at the paper's size. With sparsity {k}, against the "
    "paper's 100, a voxel keeps {low} to {high} of them.",
    n=len(wavelet_table(levels)["frequency"]),
    k=sparsity_for(len(run.data.train_images), run.sizes.sparsity),
    low=kept.min(),
    high=kept.max(),
)

# %%
supports, planted = {}, {}
for area, voxel in run.accuracy("gwp").fillna(0).groupby("area", sort=False).idxmax()[:5]:
    title, row = f"{area}, voxel {run.data.voxels[voxel]}", run.data.usable[:voxel].sum()
    supports[title] = gwp["support"][row], gwp["weights"][row]
    if run.data.truth:
        planted[title] = tuple(run.data.truth[item][voxel] for item in ("x", "y", "radius"))
caption = "The wavelets of each area's best voxel. Red bars have positive weights and blue bars negative."
caption += " The green circle is the planted field." if planted else ""
page.figure(plot_supports(supports, levels, planted), "gwp-wavelets", caption)

# %% [markdown]
# ## DNN-linear: the same solver on a network's layers
#
# ROMP is run on each of the eight layers, and each voxel takes its best. Under the held-out protocol,
# "best" is judged on validation images. The paper gives no numbers for the controls alone; they appear in
# the comparisons of section 3.

# %%
shares = preferred_layers(run, "dnn-linear")
page.table(
    shares,
    "dnn-linear-layers",
    "The layers that DNN-linear's significant voxels use, in percent.",
    digits=0,
)

# %%
means = per_area([run.accuracy("gwp"), run.accuracy("dnn-linear")], pd.Series.mean)
page.table(means, "control-accuracy", "Mean test accuracy over all usable voxels.")

# %%
page.say(
    "Of the two controls, GWP has the higher mean in {areas}.",
    areas=list(means.index[means["GWP"] > means["DNN-linear"]]),
)
