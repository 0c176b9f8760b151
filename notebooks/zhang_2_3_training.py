# %% [markdown]
# # 2.3 Training DNN-TL
#
# **How can one network serve thousands of voxels when most of them are noise?** For each voxel $v$, the loss
# $J$ rewards the correlation $C_v$ between its measured and predicted responses, weighted by $\mu_v$. It
# penalises the weights $W$ of both dense layers by $\lambda$:
#
# $$ J = -\sum_v \mu_v \, C_v + \lambda \lVert W \rVert_2^2. \qquad (1) $$
#
# The paper sets 120 of its 1,750 training images aside for validation. All $\mu_v$ start at 1, and after
# each epoch they follow the voxel's correlation on those images:
#
# $$ \mu_v = \begin{cases} 0 & C_v < 0 \\ C_v / 0.27 & 0 \le C_v < 0.27 \\ 1 & C_v \ge 0.27. \end{cases} \qquad (2) $$
#
# A voxel that the network cannot predict thus loses its say. This is the *dynamic loss*.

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
learning_rate = 0.1
penalty = 0.003

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from vimenc_core import extract_features
from vimenc_core.analysis.accuracy import per_area
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.figures.charts import plot_lines
from vimenc_core.figures.style import add_legend, colour, panels, shades
from vimenc_core.models.dnn_tl import glorot
from vimenc_core.publish.page import open_page
from vimenc_core.runs.plan import SWEEP
from vimenc_core.solvers.descent import Heads

page = open_page(globals())
run = page.run

# %% [markdown]
# ## Train a small network
#
# We take 300 images, one layer's features, and the 20 voxels that the stored fit predicts best on its
# validation images. Every fifth image is set aside to validate.

# %%
details = run.details("dnn-tl", "held-out")
voxels = pd.Series(details["layer_scores"].max(axis=0)).dropna().nlargest(20).index
maps = extract_features(run.data.train_images[:300], run.settings.backbone, profile="quick")
features = torch.tensor(list(maps.values())[len(maps) // 4]).flatten(1).double()
features = apply_scaling(features, fit_scaling(features))
responses = torch.tensor(run.data.train_responses[:300, voxels]).double()
held = torch.arange(len(features)) % 5 == 0
x, y, x_held, y_held = features[~held], responses[~held], features[held], responses[held]

# %% [markdown]
# Here are the network and Eq. 1.

# %%
start_1, start_2 = glorot(x.shape[1], 64, 0).double(), glorot(64, y.shape[1], 1).double()
w1, w2, b1 = (w.clone().requires_grad_() for w in (start_1, start_2, 0 * start_1[0]))


def predict(x):
    return torch.relu(x @ w1 + b1) @ w2


def correlation(a, b):
    return torch.cosine_similarity(a - a.mean(0), b - b.mean(0), dim=0)


def loss(x, y, mu):
    size = w1.square().sum() + w2.square().sum()
    return -(mu * correlation(predict(x), y)).sum() + penalty * size


# %% [markdown]
# Training is plain gradient descent on batches of about 32 images. The paper has a `learning_rate` of 0.1 and
# a `penalty` $\lambda$ of 0.003; both are parameters of this notebook. After each epoch comes Eq. 2.

# %%
batches = torch.arange(len(x)).tensor_split(max(1, len(x) // 32))
descent = torch.optim.SGD([w1, w2, b1], learning_rate)
mus = [torch.ones(y.shape[1]).double()]
curve = [correlation(predict(x_held), y_held).mean().item()]
for _ in range(10):
    for rows in batches:
        descent.zero_grad()
        loss(x[rows], y[rows], mus[-1]).backward()
        descent.step()
    r = correlation(predict(x_held), y_held).detach()
    mus.append((r / 0.27).clamp(0, 1))
    curve.append(r.mean().item())

# %%
figure, (left, right) = panels(["Training", "Eq. 2 after the last epoch"])
left.plot(curve, "o-", color=colour("DNN-TL"))
left.set(xlabel="Epoch", ylabel="Mean validation r")
right.plot([-0.4, 0, 0.27, 1], [0, 0, 1, 1], color="0.7", label="Eq. 2")
right.plot(r, mus[-1], "o", color=colour("DNN-TL"), label="a voxel")
right.set(xlabel="Validation r", ylabel="Weight μ")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "voxel-weights",
    "The small network as it trains, and the weights that its voxels earn.",
    "held-out",
)

# %% [markdown]
# ## The same descent, without the large matrix
#
# At full size $W_1$ has up to 66 million weights. But with the training features as the rows of $X$, every
# gradient of $W_1$ is a sum of those rows, and the penalty only shrinks it. So at every step
#
# $$ W_1 = c\,(W_0 + X^\top A), $$
#
# $$ X W_1 = c\,(X W_0 + X X^\top A), $$
#
# where $W_0$ is the start, $c$ is a number, and the matrix $A$ has one row per *image*. The book's fits train
# $A$. We give that faster code the same batches, and compare.

# %%
fast = Heads(  # The first axis is for several networks at once. We have one.
    first=torch.zeros(1, len(x), 64).double(),  # A
    first_bias=torch.zeros(1, 1, 64).double(),
    second=start_2[None].clone(),
    shrink=torch.ones(1, 1, 1).double(),  # c
)
initial, gram = (x @ start_1)[None], (x @ x.T)[None]
settings = {"in_samples": True, "rate": learning_rate, "penalty": penalty}
for mu in mus[:-1]:
    fast.descend(initial, gram, y, mu[None], list(batches), **settings)
predicted = fast.predict((x_held @ start_1)[None], (x_held @ x.T)[None])[0]
gap = ((predicted - predict(x_held)).norm() / predicted.norm()).item()

# %% tags=["remove-input"]
page.say("The relative difference between their predictions is {gap:.0e}.", gap=gap)

# %% [markdown]
# ## The fit to every voxel
#
# The paper trains until the loss converges. We keep each network's best epoch on the validation images.

# %%
networks = sorted(details["networks"], key=lambda n: list(run.data.counts).index(n["area"]))
depths = details["layers"]
figure, axes = panels([network["area"] for network in networks], share_y=True)
for ax, network in zip(axes, networks, strict=True):
    ax.set_prop_cycle(color=shades(len(depths)))
    for layer, curve in zip(depths, network["history"].T, strict=True):
        epochs = np.arange(len(curve)) + 1
        ax.plot(epochs, curve, "o-", label=layer, markevery=[curve.argmax()], markersize=3)
    ax.set_xlabel("Epoch")
    ax.locator_params(axis="x", integer=True, nbins=5)
axes[0].set_ylabel("Mean validation r")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure,
    "dnn-tl-training",
    "Validation accuracy at each depth. The dot marks the epoch that is kept.",
    "held-out",
)
page.say(
    "{train:,} images trained these networks and {validation} validated them. The median network is kept at "
    "epoch {median:.0f} of at most {most}.",
    train=len(run.data.train_images) - details["n_validation"],
    validation=details["n_validation"],
    median=1 + np.median([network["history"].argmax(axis=0) for network in networks]),
    most=run.sizes.tl_epochs,
)

# %% [markdown]
# ## Does $\lambda$ matter?
#
# The paper tried five values, and reports that none changes its main conclusions.

# %%
accuracies = [run.accuracy(name).rename(value) for value, name in SWEEP.items()]
figure, (ax,) = panels([""])
plot_lines(per_area(accuracies, np.mean), ax).set(xlabel="λ", ylabel="Mean test r")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(figure, "lambda-sweep", "Accuracy at each weight penalty.")
page.claim("zhang-lambda")

# %% [markdown]
# ## Try it
#
# - Set `learning_rate` to 0.01 in the parameters, and run the notebook again. At which epoch does overfitting begin now? The
#   stored networks are refitted with it too.
# - Replace Eq. 2 by `mus.append(mus[-1])`. Why does that matter so little for these 20 voxels?
