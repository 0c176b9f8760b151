# %% [markdown]
# # Do two visual encoding papers reproduce?
#
# An *encoding model* predicts how the brain responds to a picture. It is fitted to the responses of many
# *voxels*, the small volumes that an fMRI scanner measures, in a chain of visual areas that runs from V1 through
# V2, V3 and V4 to the lateral occipital area, LO. Two papers propose better models for the vim-1 data set
# {cite:p}`kay2008,naselaris2009`. We found no code for either, so this book rebuilds them and tests what they
# conclude.
#
# **{cite:t}`zhang2019` conclude that the last step of such a model should not be linear.** Their model,
# *DNN-TL*, trains two layers on top of a deep neural network that already recognises objects. They find it better
# than a linear fit to Gabor wavelets, *GWP*, and in the higher areas better than a linear fit to the same network,
# *DNN-linear*.
#
# **{cite:t}`xiao2022` conclude that a high area is predicted better by way of a low one.** They train a small
# network, *GaborNet-VE*, on a low area, and pass on either its predicted voxels, in *S2V2V-EM*, or its features, in
# *S2F2V-EM*. In V4 and LO they find both better than training GaborNet-VE there directly, and better than ridge
# regression on a pretrained network, *CNN-EM*.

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
parts = None
left_out = {}

# %% tags=["remove-input"]
import re
from collections import Counter

import pandas as pd

from vimenc_core.claims.judging import CLAIMS
from vimenc_core.claims.scorecard import scorecard_table
from vimenc_core.figures.charts import plot_intervals
from vimenc_core.figures.style import colour, panels
from vimenc_core.publish.markup import to_csv
from vimenc_core.publish.page import open_page
from vimenc_core.publish.verdicts import (
    NUMBERS,
    conclusions_table,
    left_out_table,
    numbers_table,
)

page = open_page(globals(), all_subjects=True)
judged = {name: page.scorecard.judge(name) for name in CLAIMS}


def of(kind, paper=""):
    return [
        j for name, j in judged.items() if j.claim.kind == kind and name.startswith(paper)
    ]


VERBS = {
    "reproduced": ("is reproduced", "are reproduced"),
    "holds": ("holds", "hold"),
    "not reproduced": ("is not reproduced", "are not reproduced"),
    "fails": ("fails", "fail"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "not tested": ("is not tested", "are not tested"),
}


def tally(answers):
    counts = Counter(answer.word for answer in answers)
    return [f"{n} {verbs[n > 1]}" for word, verbs in VERBS.items() if (n := counts[word])]


# %% [markdown]
# ## What this run finds

# %% tags=["remove-input"]
if any(j.verdict.word != "not tested" for j in judged.values()):
    page.say(
        "**By the papers' own procedure, of their {n} conclusions {verdicts}.** Of their {m} numbers, {numbers}.",
        n=len(of("conclusion")),
        verdicts=tally(j.verdict for j in of("conclusion")),
        m=len(of("number")),
        numbers=tally(j.verdict for j in of("number")),
    )
else:
    page.say(
        "**This run gives no verdict on the papers**, because it has {why}. For a verdict, run "
        "`vimenc book --data vim-1`.",
        why=page.run.departures()
        or ["left out the parts, or the subject, that a verdict is about"],
    )
page.say(
    "We also put the {n} conclusions to a stricter test. On {data}, {findings}.",
    n=len(of("conclusion")),
    data=page.run.data.label,
    findings=tally(j.finding for j in of("conclusion")),
)
if page.run.data.kind == "simulated":
    page.say("No brain made these responses, so that count says nothing about the papers.")

headlines = {
    "zhang-beats-gwp": ("DNN-TL", "GWP"),
    "zhang-beats-linear": ("DNN-TL", "DNN-linear"),
    "xiao-s2v2v": ("S2V2V-EM", "GaborNet-VE"),
    "xiao-s2f2v": ("S2F2V-EM", "GaborNet-VE"),
}
drawn = {name: next(iter(judged[name].finding.pieces.values()), []) for name in headlines}
if drawn := {name: contrasts for name, contrasts in drawn.items() if contrasts}:
    figure, axes = panels(
        [" minus ".join(headlines[name]) for name in drawn], height=2.1, columns=2
    )
    figure.set_figwidth(6.6)
    for ax, (name, contrasts) in zip(axes, drawn.items(), strict=True):
        names = [
            re.sub(r"in (.*), \S+( from .*)? against .*", r"\1\2", contrast.label)
            for contrast in contrasts
        ]
        rows = [
            (contrast.difference.value, *contrast.difference.interval())
            for contrast in contrasts
        ]
        plot_intervals(
            pd.DataFrame(rows, names, ["mean", "low", "high"]),
            ax,
            colour(headlines[name][0]),
        )
        ax.set_xlabel("Difference in mean r")
    caption = (
        f"The papers' main comparisons in {judged[next(iter(drawn))].subjects[0]}, on held-out images, with 95% "
        "intervals. Accuracy is the correlation r of predicted and measured responses. Right of zero, the paper's "
        "model is the better."
    )
    page.figure(figure, "main-comparisons", caption, "held-out")

# %% [markdown]
# Each conclusion is asked two questions, and links to its evidence.
#
# - **Does it reproduce?** The *verdict* follows the paper's own procedure, which picks layers and epochs on the
#   test images, and the paper's own criterion. It is given only on vim-1, at full size.
# - **Does it hold here?** The *finding* fits and picks on training images alone, and needs a 95% interval on the
#   paper's side of zero. It is given on any data, and speaks only of that data.
#
# Where random seeds, or two fair readings of a paper, give different answers, the answer is *inconclusive*.
# {doc}`/book/judging` has the rules, and tests them.
#
# ## Zhang et al. 2019
#
# A model's *advantage* is the share of voxels that it predicts better than another. DNN-TL's *dynamic loss* gives
# noisy voxels less weight in training. GWP and DNN-linear pick a few features by a method called *ROMP*. The paper
# sets its sparsity, *s*, but does not say whether it stops at *s* or at 2*s* features, so we try both.

# %% tags=["remove-input"]
rows = of("conclusion", "zhang") + of("control", "zhang")
caption = (
    "Zhang's conclusions. The last row is a harder test of ours, which is in no tally."
)
page.table(conclusions_table(rows, left_out), "conclusions-zhang", caption, protocol="both")

# %% [markdown]
# ## Xiao et al. 2022
#
# The low area is the *source*, and the high one the *target*. The *control* is GaborNet-VE with the same two last
# layers as the hierarchical models, S2V2V-EM and S2F2V-EM. *Top-300* is the mean accuracy of an area's 300 best
# voxels, or of its best third if it has fewer than 900.

# %% tags=["remove-input"]
rows = of("conclusion", "xiao") + of("control", "xiao")
caption = "Xiao's conclusions. The last row is a harder test of ours, which is in no tally."
page.table(conclusions_table(rows, left_out), "conclusions-xiao", caption, protocol="both")

# %% [markdown]
# ## The published numbers
#
# A number can miss its tolerance while the conclusion stands, so the two are counted apart.

# %% tags=["remove-input"]
for paper in ("zhang", "xiao"):
    table = numbers_table(of("number", paper), left_out)
    page.table(
        table,
        f"numbers-{paper}",
        f"{paper.title()} et al. {NUMBERS}",
        protocol="test-selected",
    )
card = scorecard_table(list(judged.values())).assign(
    **{"made with": page.made_with("both")}
)
page.download(to_csv(card), "scorecard.csv", "The whole scorecard")
if left_out:
    page.table(
        left_out_table(left_out), "left-out", "Chapters that this data cannot support."
    )
