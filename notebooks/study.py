# %% [markdown]
# # The study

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
import numpy as np
import pandas as pd

from vimenc_core.analysis.estimates import average, interval_table
from vimenc_core.claims.judging import CLAIMS
from vimenc_core.claims.scorecard import scorecard_table
from vimenc_core.figures.charts import plot_intervals_by_area
from vimenc_core.publish.markup import counted, label, link, to_csv, with_unit
from vimenc_core.publish.page import open_page
from vimenc_core.publish.verdicts import badge, conclusions_table, left_out_table
from vimenc_core.runs.plan import COMPARED, RECOMMENDED, VARIANTS

page = open_page(globals(), all_subjects=True)
runs, first = page.runs, page.run
page.entitle(f"{first.data.name}: predicting responses to images")

# %% tags=["remove-input"]
fitted = {
    fit.name for run in runs for fit in run.everything() if not fit.areas and not fit.noise
}
complete = "beyond" in first.settings.parts
names = [name for name in COMPARED if name in fitted or complete]
names += ["ridge"] if "ridge" in fitted and not complete else []
areas = list(dict.fromkeys(area for run in runs for area in run.data.counts))
groups = {area: [run.data.areas == area for run in runs] for area in areas}
if len(areas) > 1:
    groups = {"all areas": [np.ones(len(run.data.areas), bool) for run in runs], **groups}
overall = next(iter(groups))
for region in dict.fromkeys(region for run in runs for region in run.data.regions):
    groups.setdefault(region, [run.data.regions.get(region, False) for run in runs])


def members(group):
    masks = [run.data.usable & mask for run, mask in zip(runs, groups[group], strict=True)]
    return [(run, mask) for run, mask in zip(runs, masks, strict=True) if mask.any()]


def pooled(name, group):
    means = [run.mean_accuracy(name, m, protocol="held-out") for run, m in members(group)]
    return average(means)


def ceiling(group):
    if any(run.data.ceiling is None for run in runs):
        return np.nan
    return np.mean([np.nanmean(run.data.ceiling[mask]) for run, mask in members(group)])


page.say(
    "This book fits *encoding models*, which predict the response of each voxel from the image that was shown. "
    "The study has {sizes}.",
    sizes=[
        f"{counted(int(run.data.usable.sum()), page.unit)} with {len(run.data.train_images):,} training and "
        f"{len(run.data.test_images):,} test images"
        + (f" for {run.data.subject}" if len(runs) > 1 else "")
        for run in runs
    ],
)

# %% [markdown]
# ## How well the responses are predicted

# %% tags=["remove-input"]
scores = {name: pooled(name, overall) for name in names}
ranked = sorted(scores, key=lambda name: -scores[name].value)
limit = ceiling(overall)
if not ranked:
    page.say("This run's parts fit no model to all the voxels.")
else:
    if np.isnan(limit):
        of_limit = "The study has no repeats that would give a noise ceiling."
    elif limit <= 0.05:
        of_limit = "The repeats show almost no response that depends on the image."
    else:
        of_limit = "Noise allows at most {limit:.3f}, the *noise ceiling*, so it reaches {share:.0%} of what is possible."
    best, (low, high) = ranked[0], scores[ranked[0]].interval()
    page.say(
        "The best model here is **{best}**. On test images that it never saw, its predictions correlate with the "
        "measured responses at a mean of **r = {r:.3f}** (95% interval {low:.3f} to {high:.3f}){pooled}. "
        + of_limit,
        best=VARIANTS[best].title,
        r=scores[best].value,
        low=low,
        high=high,
        pooled=f", with the {len(runs)} subjects weighted equally" if len(runs) > 1 else "",
        limit=limit,
        share=scores[best].value / max(limit, 0.05),
    )

# %% tags=["remove-input"]
# The best of several models is a little lucky, so it must beat chance clearly.
if ranked and scores[best].interval(0.999)[0] <= 0:
    page.say("**No model does clearly better than chance**, so we recommend none.")
elif ranked and not complete:
    page.say(
        "This run fits only the models of its parts, so it recommends none. "
        f"`vimenc fit --model {RECOMMENDED}` fits the one that is usually the most accurate."
    )
elif ranked:
    leads = {VARIANTS[name].title: scores[best] - scores[name] for name in ranked[1:]}
    level = [title for title, lead in leads.items() if lead.interval()[0] <= 0]
    margin = "It beats each other model beyond the error."
    if level:
        margin = "Its lead over {level} is within the error."
    page.say(
        f"{margin} **We recommend it.** `vimenc fit --model {best}` fits it alone at full size, and saves it.",
        level=level,
    )
if RECOMMENDED in names and first.settings.profile_name != "paper":
    page.say(
        "This book's models are reduced for speed, so they may score less than at full size."
    )

# %% tags=["remove-input"]
if ranked:
    shown = [group for group in groups if group == overall or group in areas]
    means = {
        (VARIANTS[n].title, group): pooled(n, group) for n in ranked for group in shown
    }
    marks = None if np.isnan(limit) else {group: ceiling(group) for group in shown}
    table = interval_table(means, ["model", "area"])
    figure = plot_intervals_by_area(table, "Mean r", marks)
    caption = "Each model's mean accuracy, with 95% intervals."
    if marks:
        caption += " Dashed lines are the noise ceiling."
    page.figure(figure, "study-accuracy", caption, "held-out")

# %% tags=["remove-input"]
present = [group for group in groups if members(group)]
if ranked and len(present) > 1:
    means = {(group,): pooled(best, group) for group in present}
    table = interval_table(means, ["area or region"])
    sizes = [sum(int(mask.sum()) for _, mask in members(group)) for group in present]
    table.insert(0, "voxels", sizes)
    if marks:
        table["ceiling"] = [ceiling(group) for group in present]
    caption = f"The mean accuracy of {VARIANTS[best].title}."
    page.table(table, "study-areas", caption, protocol="held-out")

# %% [markdown]
# | Model | What it is |
# |---|---|
# | RF-kernel | Kernel regression on a pretrained network's features, seen through each voxel's receptive field |
# | fwRF | Ridge regression on such features, pooled under one receptive field |
# | CNN-EM, Ridge | Ridge regression on one layer of a pretrained network, chosen for each area or for each voxel |
# | DNN-TL | Two trained layers on top of a pretrained network |
# | DNN-linear, GWP | Sparse regression on a pretrained network, and on Gabor wavelets |
# | GaborNet-VE | A small network trained from scratch |
# | S2V2V-EM, S2F2V-EM | A GaborNet-VE of a lower area, whose predictions or features are read out for a higher one |
#
# ## Which of the papers' conclusions carry over
#
# {cite:t}`zhang2019` and {cite:t}`xiao2022` compared most of these models on the vim-1 data set. A conclusion *holds*
# here if a 95% interval lies on its side, in those of its areas that the study has. An area of another name counts
# as a high one. This says nothing of whether the papers reproduce on their own data; see {doc}`/book/judging`.

# %% tags=["remove-input"]
judged = [page.scorecard.judge(name) for name in CLAIMS]
asked = [j for j in judged if j.claim.kind != "number"]
if tested := [j for j in asked if j.finding.word != "not tested"]:
    table = conclusions_table(tested, left_out).drop(columns="reproduces?")
    for run in runs if len(runs) > 1 else []:
        own, who = (
            [page.scorecard.judge(j.claim.id, only=run).finding.word for j in tested],
            run.data.subject,
        )
        table[f"in {who}"] = [
            link(word, label(who, j.claim.id))
            if who in j.subjects and word != "not tested"
            else badge("not tested")
            for j, word in zip(tested, own, strict=True)
        ]
    caption = "Findings on this study" + (
        ", pooled over its subjects and then for each." if len(runs) > 1 else "."
    )
    page.table(table, "conclusions", caption, protocol="held-out")
if untested := [
    (j.claim.statement, with_unit(j.finding.reason, page.unit))
    for j in asked
    if j.finding.word == "not tested"
]:
    table = pd.DataFrame(untested, columns=["conclusion", "reason"])
    page.table(table, "not-tested", "Conclusions that this run cannot test.", folded=True)
card = scorecard_table(judged).assign(**{"made with": page.made_with("both")})
page.download(to_csv(card), "scorecard.csv", "The whole scorecard")
if left_out:
    page.table(
        left_out_table(left_out),
        "left-out",
        "Chapters that this data cannot support, which are left out.",
    )
