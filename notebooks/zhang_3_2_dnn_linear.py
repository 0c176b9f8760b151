# %% [markdown]
# # 3.2 DNN-TL against DNN-linear
#
# **With the features held the same, does the non-linear mapping help?** This is the paper's central
# comparison. It reports an advantage for DNN-TL in V3, V4 and LO, and no difference in V1 and V2.
#
# The figure reads like that of {doc}`section 3.1 <zhang_3_1_gwp>`, with DNN-linear in blue and the
# differences $C_\text{tl} - C_\text{li}$ in row B.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
from vimenc_core.analysis import published, zhang
from vimenc_core.analysis.comparison import compare
from vimenc_core.figures.comparison import plot_comparison
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
comparison = compare(run.accuracy("dnn-tl"), run.accuracy("dnn-linear"), run.threshold)
page.figure(
    plot_comparison(comparison),
    "zhang-fig-4",
    "Prediction accuracy of DNN-TL and DNN-linear, voxel by voxel.",
)
page.table(
    comparison.summary, "dnn-tl-against-dnn-linear", "How often DNN-TL beats DNN-linear."
)

# %%
page.say(
    "Against DNN-linear, DNN-TL wins significantly in **{wins}** and loses in {losses}; the paper has it win in "
    "{paper}. Held out, it wins in {fair}, and test-selected in {selected}.",
    wins=comparison.wins,
    losses=comparison.losses,
    paper=published.WINS["dnn-linear"],
    fair=zhang.against(run, "dnn-linear", "held-out").wins,
    selected=zhang.against(run, "dnn-linear", "test-selected").wins,
)

# %% [markdown]
# ## What else differs
#
# The two models differ in more than linearity. ROMP picks a few features for each voxel and does not
# shrink their weights, whereas DNN-TL uses every feature, shrinks them all and stops early. Either
# difference could explain an advantage. {doc}`beyond_fair_tests` separates them with a linear model that
# also shrinks.
