"""Each claim on planted effects, on both sides, and the rules that turn evidence into answers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.worlds import opposite, scaled, world
from vimenc_core.analysis.estimates import Estimate
from vimenc_core.claims import published
from vimenc_core.claims.checks import Check, Contrast
from vimenc_core.claims.evidence import BEST, Evidence, Result
from vimenc_core.claims.judging import CLAIMS, finding, verdict

COUNTS = dict.fromkeys(["V1", "V2", "V3", "V4", "LO"], 700)
CONCLUSIONS = [name for name, claim in CLAIMS.items() if claim.kind == "conclusion"]
PATHS = [
    (target, source) for target, cells in published.TOP_300["s2v2v"].items() for source in cells if source != target
]


def effects():
    """Large effects in the papers' directions."""
    planted = {}
    for area, gwp, linear in zip(COUNTS, (0.87, 0.75, 0.6, 0.5, 0.4), (1, 1, 0.85, 0.85, 0.85), strict=True):
        planted |= {("gwp", area, None): gwp, ("dnn-linear", area, None): linear}
        planted |= {("cnn-em", area, None): 0.9, ("gabornet", area, None): 0.8}
    for target, source in PATHS:
        planted |= {("s2v2v", target, source): 1.12, ("s2f2v", target, source): 1.27}
        planted |= {(name, "V2", "V1"): 0.8 for name in ("s2v2v", "s2f2v")}
    return {key: partial(scaled, factor, 0) for key, factor in planted.items()}


def exactly(accuracies, n_voxels=100, levels=("V1", "V2", "V4", "LO"), areas=COUNTS):
    """Evidence in which `accuracies(name, area, source)` gives each seed's and voxel's test correlation."""
    noise = np.random.default_rng(0).standard_normal((2, 120, n_voxels))
    noise -= noise.mean(axis=1, keepdims=True)
    measured = noise[0] / np.linalg.norm(noise[0], axis=0)
    other = noise[1] - measured * (measured * noise[1]).sum(axis=0)
    other /= np.linalg.norm(other, axis=0)

    def fetch(name, protocol, area, source):
        r = np.atleast_2d(accuracies(name, area, source)) * np.ones((1 if "gwp" in name else 3, n_voxels))
        return Result(r[:, None] * measured + np.sqrt(1 - r**2)[:, None] * other, r)

    return Evidence(dict.fromkeys(areas, measured), list(levels), fetch, lambda _: np.ones(n_voxels, bool))


def winning(share, n_voxels=100):
    """Accuracies that beat 0.5 in exactly this share of the voxels."""
    return np.where(np.arange(n_voxels) < round(share * n_voxels), 0.6, 0.4)


def answers(name, evidence):
    return verdict(CLAIMS[name], evidence).word, finding(CLAIMS[name], [evidence]).word


@pytest.fixture(scope="module")
def worlds():
    return [world(0, planted, counts=COUNTS, jitter=0.1) for planted in (effects(), opposite(effects()), {})]


@pytest.mark.parametrize("name", sorted(set(CONCLUSIONS) - {"zhang-beats-linear", "zhang-top-voxels"}))
def test_a_conclusion_follows_the_planted_effects(name, worlds):
    as_published, reversed_, equal = (answers(name, evidence) for evidence in worlds)
    assert as_published == ("reproduced", "holds")
    assert reversed_ == ("not reproduced", "fails")
    assert equal[1] != "holds"


@pytest.mark.parametrize(
    ("in_v1", "expected"),
    [
        (0.5, ("reproduced", "holds")),
        (0.42, ("inconclusive", "fails")),
        (0.2, ("not reproduced", "fails")),
        (0.8, ("not reproduced", "fails")),
    ],
)
def test_losing_or_winning_in_v1_is_not_no_difference(in_v1, expected):
    share = {"V1": in_v1, "V2": 0.5}
    evidence = exactly(lambda name, area, _: winning(share.get(area, 0.9), 400) if name == "dnn-tl" else 0.5, 400)
    assert answers("zhang-beats-linear", evidence) == expected


@pytest.mark.parametrize(("top", "expected"), [(0.9, ("reproduced", "holds")), (0.7, ("not reproduced", "fails"))])
def test_the_top_voxels(top, expected):
    best = np.arange(100) < 40
    evidence = exactly(lambda name, *_: np.where(best, 0.8 if name == "dnn-tl" else top, 0.3))
    assert answers("zhang-top-voxels", evidence) == expected


@pytest.mark.parametrize("name", [name for name, claim in CLAIMS.items() if claim.kind == "number"])
@pytest.mark.parametrize("off", [False, True])
def test_a_number_is_held_to_its_tolerance(name, off):
    def accuracies(result, area, source):
        n = np.arange(1000)
        if "significant" in name:
            return np.where(n < 10 * (published.PERCENT_SIGNIFICANT[area] + (3.5 if off else 2.5)), 0.5, 0.1)
        if name.startswith("zhang"):
            return (
                winning((published.BETTER_THAN_GWP[area] - (5.5 if off else 4.5)) / 100, 1000)
                if result == "dnn-tl"
                else 0.5
            )
        if "advantage" in name or "share" in name:
            share = (0.74, 0.76) if "share" in name else (0.76, 0.74) if result == "s2v2v" else (0.71, 0.73)
            return winning(share[not off], 1000) if source else 0.5
        return published.TOP_300[result if source else "s2v2v"][area][source or area] + (0.021 if off else 0.019)

    assert verdict(CLAIMS[name], exactly(accuracies, 1000)).word == ("not reproduced" if off else "reproduced")


def test_zhangs_advantage_counts_voxels_that_only_one_model_predicts():
    evidence = exactly(lambda name, *_: 0.5 if name == "dnn-tl" else 0.1)
    assert verdict(CLAIMS["zhang-advantage-lo"], evidence).word == "reproduced"


@pytest.mark.parametrize("name", CLAIMS)
def test_models_that_predict_nothing_earn_nothing(name):
    word, found = answers(name, exactly(lambda *_: 0.0))
    assert word != "reproduced" and found != "holds"


def test_cells_in_the_opposite_order_do_not_pass():
    evidence = exactly(lambda name, area, source: 0.36 if source else 0.37)
    for name in ("s2v2v", "s2f2v"):
        assert verdict(CLAIMS[f"xiao-{name}"], evidence).word == "not reproduced"
        assert {verdict(CLAIMS[f"xiao-{name}-{source}-v4"], evidence).word for source in ("v1", "v2")} == {
            "inconclusive"
        }


def test_62_percent_of_70_voxels_is_xiaos_result():
    evidence = exactly(lambda name, area, source: winning(0.62, 70) if source else 0.5, 70)
    assert (
        verdict(CLAIMS["xiao-s2v2v"], evidence).word
        == verdict(CLAIMS["xiao-s2v2v-advantage-lo"], evidence).word
        == "reproduced"
    )


def test_most_voxels_is_not_enough_against_three_sources():
    evidence = exactly(lambda name, area, source: winning(0.7) if source else 0.5)
    answer = verdict(CLAIMS["xiao-best-encoded"], evidence)
    assert answer.word == "not reproduced" and "in LO" in answer.reason


def test_too_few_voxels_or_a_missing_result_is_not_tested():
    few = exactly(lambda name, area, source: np.where(np.arange(100) < 6, 0.4 if source else 0.5, 0.0))
    missing = exactly(lambda name, area, source: np.nan if source else 0.5)
    assert verdict(CLAIMS["xiao-beats-cnn-em"], few).word == "not tested"
    assert answers("xiao-s2v2v", missing) == ("not tested", "not tested")


def test_seeds_that_disagree_are_inconclusive():
    evidence = exactly(lambda name, *_: np.stack([winning(s) for s in (0.9, 0.9, 0.3)]) if name == "dnn-tl" else 0.5)
    assert answers("zhang-beats-gwp", evidence) == ("inconclusive", "inconclusive")


@pytest.mark.parametrize("name", ["xiao-features", "zhang-grows"])
def test_a_difference_between_percentages_of_a_few_voxels_refutes_nothing(name):
    def accuracies(model, area, source):
        r = (
            0.7
            if model == "s2v2v" or (model, area) == ("dnn-tl", "V1")
            else 0.3
            if model in ("s2f2v", "dnn-tl")
            else 0.5
        )
        return np.where(np.arange(100) < 3, r, 0.1)

    assert verdict(CLAIMS[name], exactly(accuracies)).word == "not tested"


def test_stopping_rules_that_disagree_are_inconclusive():
    evidence = exactly(lambda name, *_: {"gwp": 0.3, "gwp-stop-1": 0.7}.get(name, 0.5))
    assert answers("zhang-beats-gwp", evidence) == ("inconclusive", "inconclusive")
    assert "stopping rule" in verdict(CLAIMS["zhang-beats-gwp"], evidence).reason


def test_one_seed_gives_no_verdict_unless_nothing_depends_on_it():
    evidence = world(0, effects(), 1, COUNTS, jitter=0.1)
    assert verdict(CLAIMS["zhang-beats-gwp"], evidence).word == "inconclusive"
    assert verdict(CLAIMS["zhang-linear-beats-gwp"], evidence).word == "reproduced"


def test_many_seeds_outvote_a_stray_one():
    assert Check("", np.array([60.0, 61, 52]), 53).outcome()[0] == "open"
    assert Check("", np.array([60.0, 61, 52, 59, 62, 60, 58, 61]), 53).outcome()[0] == "agrees"
    assert Check("", np.full(3, 53.0), 53).outcome()[0] == "disagrees"


def test_three_scattered_seeds_on_the_wrong_side_refute_nothing():
    assert Check("", np.array([52.0, 44, 49]), 53).outcome() == ("open", "Not as published, but too close to refute")
    assert Check("", np.array([48.0, 47, 49]), 53).outcome()[0] == "disagrees"


def test_a_result_on_the_papers_threshold_is_seldom_refuted():
    draws = np.random.default_rng(0).normal(53, 3, (1000, 3))
    assert sum(Check("", seeds, 53).outcome()[0] == "disagrees" for seeds in draws) < 40


def test_the_verdict_reads_test_selected_results_and_the_finding_held_out_ones():
    better, worse = (exactly(lambda name, *_, r=r: r if name == "dnn-tl" else 0.5) for r in (0.7, 0.3))
    mixed = replace(better, fetch=lambda name, p, *rest: (worse if p == "held-out" else better).fetch(name, p, *rest))
    assert answers("zhang-beats-gwp", mixed) == ("reproduced", "fails")


def test_the_best_source_is_chosen_on_validation_images_when_held_out():
    plain = exactly(lambda name, area, source: {"V1": 0.4, "V2": 0.6}[source])
    evidence = replace(plain, fetch=lambda *key: plain.fetch(*key)._replace(validation=-plain.fetch(*key).validation))
    chosen = [replace(evidence, protocol=p).accuracy("s2f2v", "V4", BEST).mean() for p in ("held-out", "test-selected")]
    assert chosen == pytest.approx([0.4, 0.6])


def test_a_finding_is_about_the_voxels_that_respond_in_training():
    evidence = exactly(lambda *_: np.where(np.arange(100) < 20, 0.6, 0.1))
    means = [
        replace(evidence, responsive=lambda _, n=n: np.arange(100) < n, _kept={}).mean("gwp", "V1").value
        for n in (20, 3)
    ]
    assert means == pytest.approx([0.6, 0.2])


def test_one_of_many_intervals_must_be_clearly_below_zero_to_refute():
    difference = Estimate(np.array([-2.2]), {}, {"model": 1.0})
    contrast = Contrast("", difference, (Estimate(np.array([9.0]), {}, {"model": 1.0}),))
    assert [contrast._replace(n_rivals=n).outcome()[0] for n in (1, 5)] == ["disagrees", "open"]


def test_a_one_area_study_tests_the_first_three_conclusions():
    evidence = exactly(
        lambda name, *_: 0.7 if "tl" in name else 0.5 if "linear" in name else 0.3, levels=(), areas=["all"]
    )
    found = {name: finding(CLAIMS[name], [evidence]).word for name in CONCLUSIONS}
    assert [found[name] for name in CONCLUSIONS[:3]] == ["holds"] * 3
    assert {word for name, word in found.items() if name.startswith(("xiao", "zhang-grows", "zhang-top"))} == {
        "not tested"
    }


@pytest.mark.parametrize(("own_source", "expected"), [(0.4, "holds"), (0.8, "fails")])
def test_the_fair_controls(own_source, expected):
    evidence = exactly(lambda name, area, source: own_source if source in (area, None) and name != "dnn-tl" else 0.6)
    assert answers("zhang-fair-control", evidence) == answers("xiao-fair-control", evidence) == ("not tested", expected)


def test_two_trainings_of_one_model_seldom_differ():
    intervals = []
    for seed in range(40):
        evidence = world(seed, {}, 1, {"V4": 300})
        intervals.append((evidence.mean("gabornet", "V4") - evidence.mean("gabornet-control", "V4")).interval())
    assert sum(low > 0 or high < 0 for low, high in intervals) <= 4
