# %% [markdown]
# # Do two visual encoding papers reproduce?
#
# An *encoding model* predicts the brain's response to a picture. {cite:t}`zhang2019` argue that a
# non-linear mapping from a pretrained network's features predicts fMRI responses better than a linear
# one. {cite:t}`xiao2022` argue that a high visual area is predicted better by way of a lower one. Both
# use the vim-1 data set {cite:p}`kay2008,naselaris2009`, and we found no code for either.
#
# This book rebuilds their models, redraws each figure and table, and scores each claim. Every number of
# ours comes from the run that made this site. To make your own, see {doc}`/book/guide/start`.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
device = None
hierarchy = None
seeds = 1

# %%
from vimenc_core.analysis.scorecard import COMMAND, NOT_TESTED, scorecard
from vimenc_core.publish.markup import to_csv
from vimenc_core.publish.page import open_page
from vimenc_core.publish.scoresheet import for_page, with_links

page = open_page(globals(), all_subjects=True)

# %% [markdown]
# ## Verdict

# %%
card = with_links(scorecard(page.runs))
tested = card[card["verdict held-out"] != NOT_TESTED]

# %%
page.say(
    "**This run tests {n} of the {total} claims.** "
    + (
        "Of those, {fair} reproduce when all choices are made on training images, and {selected} when they "
        "are made on the test images. "
        if len(tested)
        else ""
    )
    + (
        f"A claim that it cannot test reads *not tested*, with the reason. To test them all, run:\n\n`{COMMAND}`"
        if len(tested) < len(card)
        else ""
    ),
    n=len(tested),
    total=len(card),
    fair=sum(tested["verdict held-out"] == "reproduced"),
    selected=sum(tested["verdict test-selected"] == "reproduced"),
)

# %% [markdown]
# ## How to read the tables
#
# Both papers keep "the best" layer, epoch or source voxels, mostly without saying on which images they
# judged. So each claim is measured under two protocols:
#
# - **held-out**: every choice is made on training images. These numbers are fair estimates.
# - **test-selected**: the choices are made on the test images, which flatters every model. It is a
#   possible reading of the papers, not an accusation.
#
# A claim gets a verdict only from vim-1 files that pass their checksums, with the `paper` profile and,
# where it matters, pretrained AlexNet. The tolerances were fixed before any run on vim-1. Each claim links
# to its chapter, and {doc}`/book/differences` lists the gaps in the papers that we had to fill.
#
# ## Zhang et al. 2019

# %%
page.table(*for_page(card, "Zhang 2019"), protocol="both")

# %% [markdown]
# ## Xiao et al. 2022

# %%
page.table(*for_page(card, "Xiao 2022"), protocol="both")

# %%
page.download(
    to_csv(card.assign(**{"made with": page.made_with("both")})),
    "scorecard.csv",
    "The whole scorecard",
)
