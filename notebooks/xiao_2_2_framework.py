# %% [markdown]
# # 2.2 The hierarchical framework
#
# **Can a well-measured area teach a model about a poorly measured one?** A network trained from scratch
# on fMRI learns good features in V1 and V2, where many voxels respond reliably. In V4 and LO there is less
# signal to learn from. But those areas get their input from the lower ones.
#
# So {cite:t}`xiao2022` train in two stages. The first fits a network to a *source* area and freezes some
# representation $h(s)$ of it. The second fits a *hierarchical readout* $g$ to the *target* area:
#
# $$ \hat y_\text{target}(s) = g\big(h_\text{source}(s)\big). $$
#
# The model needs only the image at test time. No measured response of the source area enters a prediction.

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

from vimenc_core.figures.diagrams import plot_framework
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY

page = open_page(globals())
run = page.run

# %%
page.require(run.plan.targets, NEEDS_HIERARCHY, areas=list(run.plan.counts))

# %%
figure = plot_framework(run.plan.levels, run.plan.counts)
page.figure(
    figure,
    "xiao-fig-1",
    "The general model and the hierarchical one. Red passes on features and green predicted voxels.",
)

# %% [markdown]
# ## Sources and targets
#
# Information is passed only upwards, either to the next area or past it. The paper orders its areas V1,
# V2, V4, LO, which gives six pairs, and studies S1 alone.

# %%
pairs = pd.DataFrame(
    [
        (s, t, run.plan.counts[s], run.plan.counts[t])
        for t in run.plan.targets
        for s in run.plan.below(t)
    ],
    columns=["source", "target", "source voxels", "target voxels"],
)
page.table(pairs, "pairs", "The pairs that this run fits.")

# %%
page.say(
    "This run takes the order from low to high to be {levels}. The `--hierarchy` option sets another.",
    levels=" → ".join(run.plan.levels),
)
