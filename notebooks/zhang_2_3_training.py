# %% [markdown]
# # 2.3 Training DNN-TL
#
# **How can one network serve thousands of voxels when most of them are noise?** The loss rewards the
# correlation $C_v$ between measured and predicted responses, weights each voxel by $\mu_v$, and penalises
# the weights $W$ of both dense layers:
#
# $$ J(\theta) = -\sum_v \mu_v \, C_v\big(r_m, r_p(\theta)\big) + \lambda \lVert W \rVert_2^2. \qquad (1) $$
#
# The paper sets 120 of its 1,750 training images aside for validation. All $\mu_v$ start at 1, and after
# each epoch they follow the voxel's correlation on those images:
#
# $$ \mu_v = \begin{cases} 0 & C_v < 0 \\ C_v / 0.27 & 0 \le C_v < 0.27 \\ 1 & C_v \ge 0.27. \end{cases} \qquad (2) $$
#
# A voxel that the network cannot predict thus loses its say. This is the *dynamic loss*. Training is plain
# gradient descent, with rate 0.1, batches of 32 and $\lambda = 0.003$.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None

# %%
import pandas as pd

from vimenc_core.analysis import zhang
from vimenc_core.analysis.accuracy import per_area
from vimenc_core.correlation import significance_threshold
from vimenc_core.figures.training import plot_depth_curves, plot_lines, plot_voxel_weights
from vimenc_core.publish.markup import in_words
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import SWEEP

page = open_page(globals())
run = page.run

# %%
details = run.details("dnn-tl")
figure = plot_voxel_weights(
    significance_threshold(details["n_validation"]), details["layer_scores"]
)
page.figure(
    figure,
    "voxel-weights",
    "Eq. 2, over the validation accuracies of all voxels at all depths.",
)

# %% [markdown]
# ## The same descent, without the large matrix
#
# With the training features as the rows of $X$, every gradient of $W_1$ is a sum of those rows, and the
# penalty only shrinks it. So at every step
#
# $$ W_1 = c\,(W_0 + X^\top A), \qquad X W_1 = c\,(X W_0 + K A), \qquad K = X X^\top, $$
#
# for a number $c$ and a matrix $A$ with one row per *image*. We train $A$. It is the same model step for
# step, which the test suite checks against ordinary training, and one $K$ serves every area and every
# $\lambda$.
#
# The paper trains until the loss converges. We keep each network's best epoch on the validation images.

# %%
figure = plot_depth_curves(details["networks"], details["layers"])
page.figure(
    figure,
    "dnn-tl-training",
    "Validation accuracy at each depth. The dot marks the epoch that is kept.",
    "held-out",
)

# %%
page.say(
    "{train:,} images trained these networks and {validation} validated them. The kept epochs run from {first} "
    "to {last}, of at most {most}.",
    train=len(run.data.train_images) - details["n_validation"],
    validation=details["n_validation"],
    first=min(network["history"].argmax(axis=0).min() for network in details["networks"])
    + 1,
    last=max(network["history"].argmax(axis=0).max() for network in details["networks"])
    + 1,
    most=run.sizes.tl_epochs,
)

# %% [markdown]
# ## Does $\lambda$ matter?
#
# The paper tried five values and reports that none changes its main conclusions. We train all the
# networks at each, and ask where DNN-TL significantly beats each control, by the test of
# {doc}`section 2.5 <zhang_2_5_tests>`.

# %%
means = per_area(
    (run.accuracy(name).rename(penalty) for penalty, name in SWEEP.items()), pd.Series.mean
)
page.figure(
    plot_lines(means, "λ", "Mean test r"),
    "lambda-sweep",
    "Accuracy at each weight penalty.",
)

# %%
found = zhang.sweep_conclusions(run)
table = (
    pd.DataFrame(found)
    .T.map(in_words)
    .set_axis(["beats GWP in", "beats DNN-linear in"], axis=1)
)
page.table(
    table.rename_axis("λ"),
    "lambda-conclusions",
    "The conclusions at each weight penalty.",
    digits=4,
)

# %%
page.say(
    "{same} of the {n} values give the conclusions of λ = 0.003; in the paper all do. No area's mean accuracy "
    "moves by more than {spread:.3f} across the sweep.",
    same=sum(conclusions == found[0.003] for conclusions in found.values()),
    n=len(found),
    spread=(means.max(axis=1) - means.min(axis=1)).max(),
)
