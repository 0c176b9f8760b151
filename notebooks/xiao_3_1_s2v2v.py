# %% [markdown]
# # 3.1 S2V2V-EM against the controls
#
# **Do a lower area's predicted voxels predict a higher area better than a model trained on it directly?** The
# paper says yes for V4 and LO, from every source, and no for V2.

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
# Each row of the paper's table is a {doc}`Top-300 accuracy <xiao_2_5_evaluation>`. Where source and target are
# the same, the model is the GaborNet-VE control.

# %%
selected, held_out = page.evidence("test-selected"), page.evidence("held-out")
rows = {}
for target in plan.targets:
    for source in [*plan.below(target), target]:
        model = (CONTROL, target) if source == target else ("s2v2v", target, source)
        rows[source, target] = {
            "published": TOP_300["s2v2v"].get(target, {}).get(source),
            "test-selected": top_mean(selected.accuracy(*model)).mean(),
            "held-out": top_mean(held_out.accuracy(*model)).mean(),
            "noise floor": noise_floor(plan.counts[target], len(run.data.test_images)),
        }
table = pd.DataFrame(rows).T.astype(float).rename_axis(["source", "target"])

# %% tags=["remove-input"]
caption = "Top-300 accuracy of S2V2V-EM and GaborNet-VE. Published values are for S1, and ours are means over seeds."
if table[["test-selected", "held-out"]].isna().any(axis=None):
    caption += (
        " A cell of ours is empty where the source had no significant voxel to pass on."
    )
page.table(table, "xiao-table-1", caption, digits=4, protocol="both")

# %% [markdown]
# ## Voxel by voxel
#
# Each high area takes its best source: by Top-300 accuracy on the validation images under the held-out protocol,
# and on the test images under the paper's. The histograms count the voxels that both models predict.

# %%
targets = plan.high_targets or plan.targets
best = {area: page.evidence().best_sources("s2v2v", area)[0] for area in targets}
ours = pd.concat(run.accuracy("s2v2v", source=best[area], target=area) for area in targets)
against_control = compare(ours, run.accuracy(CONTROL), run.threshold, among="both")
against_cnn_em = compare(ours, run.accuracy("cnn-em"), run.threshold, among="both")
figure = plot_comparison(against_control, against_cnn_em)

# %% tags=["remove-input"]
paths = ", ".join(f"{source} → {target}" for target, source in best.items())
page.figure(
    figure,
    "xiao-fig-3",
    f"S2V2V-EM against GaborNet-VE (A, B) and CNN-EM (C, D), for the first seed. The paths are {paths}.",
)
page.claim("xiao-s2v2v")
page.numbers("xiao_3_1_s2v2v")
