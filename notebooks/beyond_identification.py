# %% [markdown]
# # Which image was seen?
#
# **Are the predictions good enough to read an image from the brain?** {cite:t}`kay2008` ran their encoding
# model backwards. Given the pattern $y$ that a test image evoked across voxels, they predicted the pattern
# for every candidate image and picked the closest:
#
# $$ \hat s = \arg\max_s \; \mathrm{corr}\big(y, \hat y(s)\big). $$
#
# Noise voxels would drown the pattern, so only the 500 best are used. They are ranked on all the *other*
# test images, so the image in question has no say. We put each voxel on the scale of its training
# responses first.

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
from vimenc_core.analysis.identification import identify, percent_identified
from vimenc_core.figures.rankings import plot_bars
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import COMPARED, HIERARCHICAL, VARIANTS

page = open_page(globals())
run = page.run

# %%
page.require(run.data.usable.sum() > 2, "A pattern takes at least three usable voxels.")

# %%
mean, spread = run.data.train_responses.mean(axis=0), run.data.train_responses.std(axis=0)
rows = {}
for name in (*COMPARED, *HIERARCHICAL):
    similarity = identify(
        (run.predictions(name) - mean) / spread, (run.data.test_responses - mean) / spread
    )
    rows[VARIANTS[name].title] = percent_identified(similarity), run.accuracy(name).count()
table = pd.DataFrame.from_dict(
    rows, orient="index", columns=["identified (%)", "voxels to choose from"]
)

# %%
kay = published.IDENTIFIED.get(run.data.subject) if run.data.kind != "study" else None
caption = "Test images identified." + (
    " The dashed line is Kay's result on vim-1." if kay else ""
)
page.figure(plot_bars(table.dropna(), "Identified (%)", kay), "identification", caption)
page.table(
    table.rename_axis("model"),
    "identification-table",
    "The hierarchical models cover only their target areas.",
)

# %%
page.say(
    "{best} identifies **{percent:.0f}%** of the {n} images, where guessing gives {chance:.1f}%. Among 120 "
    "images of vim-1, Kay and colleagues identified {kay[S1]:.0f}% for S1 and {kay[S2]:.0f}% for S2.",
    best=table["identified (%)"].idxmax(),
    percent=table["identified (%)"].max(),
    n=len(run.data.test_images),
    chance=100 / len(run.data.test_images),
    kay=published.IDENTIFIED,
)
