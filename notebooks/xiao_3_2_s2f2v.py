# %% [markdown]
# # 3.2 S2F2V-EM against the controls
#
# **Is it better to pass on features than predicted voxels?** The source's voxels are a linear function of its
# features, so the features hold all that the voxels do and more. They also give the readout many more weights to
# overfit with. The paper finds the same pattern as for {doc}`S2V2V-EM <xiao_3_1_s2v2v>`, with a larger share of
# voxels won.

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
import pandas as pd

from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.nulls import noise_floor
from vimenc_core.claims.published import TOP_300
from vimenc_core.correlation import top_mean
from vimenc_core.figures.comparison import plot_comparison
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import CONTROL, NEEDS_HIERARCHY

page = open_page(globals())
run, plan = page.run, page.run.plan
page.require(plan.targets, NEEDS_HIERARCHY)

# %% [markdown]
# The {doc}`Top-300 accuracies <xiao_2_5_evaluation>` are laid out as for S2V2V-EM, and the rows of the
# GaborNet-VE control, whose source is its target, are the same.

# %%
selected, held_out = page.evidence("test-selected"), page.evidence("held-out")
rows = {}
for target in plan.targets:
    for source in [*plan.below(target), target]:
        model = (CONTROL, target) if source == target else ("s2f2v", target, source)
        rows[source, target] = {
            "published": TOP_300["s2f2v"].get(target, {}).get(source),
            "test-selected": top_mean(selected.accuracy(*model)).mean(),
            "held-out": top_mean(held_out.accuracy(*model)).mean(),
            "noise floor": noise_floor(plan.counts[target], len(run.data.test_images)),
        }
table = pd.DataFrame(rows).T.astype(float).rename_axis(["source", "target"])

# %% tags=["remove-input"]
caption = "Top-300 accuracy of S2F2V-EM and GaborNet-VE. Published values are for S1, and ours are means over seeds."
if table[["test-selected", "held-out"]].isna().any(axis=None):
    caption += (
        " A cell of ours is empty where the source had no significant voxel to pass on."
    )
page.table(table, "xiao-table-2", caption, digits=4, protocol="both")

# %% [markdown]
# ## Voxel by voxel
#
# Each high area again takes its best source, which need not be the one that suited S2V2V-EM.

# %%
targets = plan.high_targets or plan.targets
best = {area: page.evidence().best_sources("s2f2v", area)[0] for area in targets}
ours = pd.concat(run.accuracy("s2f2v", source=best[area], target=area) for area in targets)
against_control = compare(ours, run.accuracy(CONTROL), run.threshold, among="both")
against_cnn_em = compare(ours, run.accuracy("cnn-em"), run.threshold, among="both")
figure = plot_comparison(against_control, against_cnn_em)

# %% tags=["remove-input"]
paths = ", ".join(f"{source} → {target}" for target, source in best.items())
page.figure(
    figure,
    "xiao-fig-4",
    f"S2F2V-EM against GaborNet-VE (A, B) and CNN-EM (C, D), for the first seed. The paths are {paths}.",
)
page.claim("xiao-s2f2v")
page.claim("xiao-beats-cnn-em")
page.claim("xiao-features")
page.numbers("xiao_3_2_s2f2v")
