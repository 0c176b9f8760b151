# %% [markdown]
# # 3.4 The mapping or the loss?
#
# **DNN-TL changes two things at once. Which of them matters?** We train it again with every $\mu_v$ fixed
# at 1, which leaves the non-linear mapping and removes the dynamic loss. The gain over the linear model
# then splits in two:
#
# $$ C_\text{tl} - C_\text{li} = \underbrace{(C_\text{fixed} - C_\text{li})}_\text{mapping}
# + \underbrace{(C_\text{tl} - C_\text{fixed})}_\text{dynamic loss}. $$
#
# The paper credits the mapping for the gain in V3, V4 and LO, and the dynamic loss with a moderate effect.
# Its figure gives each voxel to the model that predicts it best.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
from vimenc_core.analysis import published, zhang
from vimenc_core.analysis.accuracy import best_model_shares
from vimenc_core.figures.rankings import plot_shares
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
controls = [run.accuracy("gwp"), run.accuracy("dnn-linear")]
dynamic, fixed = run.accuracy("dnn-tl"), run.accuracy("dnn-tl-static")
contests = {
    "Without the dynamic loss": [fixed],
    "With the dynamic loss": [dynamic],
    "All four": [fixed, dynamic],
}
shares = {
    title: best_model_shares([*controls, *models], run.threshold)
    for title, models in contests.items()
}
page.figure(
    plot_shares(shares),
    "zhang-fig-6",
    "The share of significant voxels that each model predicts best.",
)

# %% [markdown]
# A share counts wins and ignores their size, and two nearly equal models split theirs by chance. The
# differences in accuracy say more.

# %%
page.table(
    zhang.gains(run),
    "mapping-and-loss",
    "Mean gain in r, over voxels that any of the three models predicts.",
)

# %%
page.say(
    "The mapping gains more than the dynamic loss gains or loses in **{areas}**. In the paper that holds for {paper}.",
    areas=zhang.mapping_matters_more(run),
    paper=published.MAPPING_MATTERS,
)
