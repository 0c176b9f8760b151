# %% [markdown]
# # Index of the papers' figures and tables
#
# Our figures are drawn afresh from this run. They follow the panels, colours and annotations that the
# papers' captions describe.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
device = None
hierarchy = None

# %%
from vimenc_core.publish.page import open_page
from vimenc_core.publish.scoresheet import figure_index

page = open_page(globals(), all_subjects=True)

# %%
page.table(
    figure_index(page.runs),
    "figure-index",
    "Where each item is. Zhang's appendix repeats Fig. 3 to 5 for S2.",
)
