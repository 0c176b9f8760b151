# %% [markdown]
# # Several sources at once
#
# **Does a target gain from hearing all the lower areas together?** {cite:t}`xiao2022` name this as their next
# step in section 4.4, and give no result. We try two ways.
#
# - **All lower areas.** The sources' representations $h$ stand side by side, under one readout $g$. For V4 the
#   prediction for an image $s$ is $g\big([\,h_\text{V1}(s),\; h_\text{V2}(s)\,]\big)$.
# - **One network for all areas.** A single source is trained on every area of the hierarchy, the target included.
#   If this does best, what helps is more data, not its direction.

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
from vimenc_core.analysis.estimates import interval_table
from vimenc_core.figures.charts import plot_intervals_by_area
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import NEEDS_HIERARCHY, VARIANTS

page = open_page(globals())
run, plan = page.run, page.run.plan
page.require(plan.high_targets, NEEDS_HIERARCHY)

# %% [markdown]
# Each is set against the same readout on the lowest area alone.

# %%
gains = {}
for name in ("s2v2v", "s2f2v"):
    for target in plan.high_targets:
        own = {"name": name, "protocol": "held-out", "target": target}
        ways = {"one network for all areas": {"joint": True}}
        if len(plan.below(target)) > 1:
            ways["all lower areas"] = {"source": plan.below(target)}
        for way, which in ways.items():
            gain = run.mean_accuracy(**own, **which) - run.mean_accuracy(**own)
            gains[f"{VARIANTS[name].title}, {way}", target] = gain
table = interval_table(gains, ["model", "area"])
figure = plot_intervals_by_area(table, "Gain in mean r")

# %% tags=["remove-input"]
caption = f"The held-out gain over {plan.levels[0]} as the only source, with 95% intervals."
page.figure(figure, "several-sources", caption, "held-out")
page.table(
    table, "several-sources-table", "The gains as a table.", 4, "held-out", folded=True
)
above, below = (table["low"] > 0).sum(), (table["high"] < 0).sum()
page.say(
    "There is a clear gain in {above} of these {n} comparisons, and a clear loss in {below}."
    if above or below
    else "None of these comparisons shows a clear gain or loss.",
    n=table["mean"].count(),
    above=above or "none",
    below=below or "none",
)
