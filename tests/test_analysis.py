import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import baselines
from vimenc_core.analysis.accuracy import best_model_shares, percent_above, top_mean
from vimenc_core.analysis.comparison import compare
from vimenc_core.analysis.identification import identify, percent_identified
from vimenc_core.analysis.nulls import noise_floor, null_threshold, permuted_correlations
from vimenc_core.analysis.uncertainty import discoveries, mean_intervals, resampled_accuracy
from vimenc_core.correlation import best_candidate, correlate, critical_r


def series(values, name="model"):
    return pd.Series(
        values, pd.MultiIndex.from_product([["V1"], range(len(values))], names=["area", "voxel"]), name=name
    )


@given(st.integers(0, 10**6), st.integers(3, 50), st.floats(0.01, 1e3), st.floats(-1e3, 1e3))
def test_correlation_is_scipys_in_any_units(seed, n, scale, offset):
    x, y = np.random.default_rng(seed).standard_normal((2, n, 4))
    np.testing.assert_allclose(correlate(scale * x + offset, y), stats.pearsonr(x, y).statistic, atol=1e-6)


def test_a_constant_voxel_is_left_out_of_counts():
    x = np.random.default_rng(0).standard_normal((9, 3))
    r = correlate(x * [1, 1, 0], x * [1, 0, 1])
    np.testing.assert_allclose(r, [1, np.nan, 0])
    assert percent_above(series(r), 0.27) == 50


def test_permutations_give_the_exact_threshold_and_scipys():
    x, y = np.random.default_rng(0).standard_normal((2, 120, 300))
    assert critical_r(120) == pytest.approx(0.279, abs=0.001)
    assert null_threshold(permuted_correlations(x, y)) == pytest.approx(0.279, abs=0.006)
    assert permuted_correlations(x, y).std() == pytest.approx(baselines.permutation_null(x, y, 200).std(), rel=0.02)


def test_the_noise_floor_is_what_noise_scores():
    x, y = np.random.default_rng(0).standard_normal((2, 120, 928))
    assert noise_floor(928, 120) == pytest.approx(top_mean(series(correlate(x, y))), abs=0.01)


def test_each_paper_tests_its_own_set_of_voxels():
    first, second = series([0.5, 0.5, 0.3, 0.5, 0.2], "a"), series([0.4, 0.6, 0.4, 0.1, 0.1], "b")
    zhang, xiao = (compare(first, second, 0.27, rule).summary.loc["V1"] for rule in ("either", "both"))
    assert (zhang["voxels tested"], zhang["advantage (%)"]) == (4, 50)
    assert zhang["better among those (%)"] == xiao["advantage (%)"] == pytest.approx(100 / 3)


@pytest.mark.parametrize(("n_better", "wins", "losses"), [(590, ["V1"], []), (550, [], []), (480, [], ["V1"])])
def test_the_advantage_test_is_a_sign_test(n_better, wins, losses):
    comparison = compare(
        series(np.where(np.arange(1070) < n_better, 0.6, 0.4), "a"), series(np.full(1070, 0.5), "b"), 0.27
    )
    assert comparison.summary["needed (%)"]["V1"] == pytest.approx(53, abs=0.3)
    assert comparison.summary["p"]["V1"] == pytest.approx(stats.binomtest(n_better, 1070).pvalue, abs=0.04)
    assert (comparison.wins, comparison.losses) == (wins, losses)


def test_shares_count_significant_voxels_and_split_ties():
    shares = best_model_shares([series([0.5, 0.4, 0.2], "a"), series([0.3, 0.4, 0.25], "b")], 0.27)
    assert shares.loc["V1"].tolist() == [75, 25]


def test_candidates_are_chosen_per_voxel_or_per_group():
    scores = np.array([[0.9, 0.1, 0.1], [0.2, 0.3, 0.3]])
    assert best_candidate(scores).tolist() == [0, 1, 1]
    assert best_candidate(scores, np.array(["a", "a", "b"])).tolist() == [0, 0, 1]


def test_intervals_match_scipys_bootstrap_however_many_copies_of_a_voxel():
    x, noise = np.random.default_rng(0).standard_normal((2, 120, 1))
    expected = stats.bootstrap(
        (x[:, 0], (x + noise)[:, 0]), lambda a, b, axis: stats.pearsonr(a, b, axis=axis).statistic,
        paired=True, method="percentile", n_resamples=2000,
    ).confidence_interval  # fmt: skip
    predicted, measured = np.tile(x, 50), np.tile(x + noise, 50)
    found = mean_intervals(series(correlate(predicted, measured)), resampled_accuracy(predicted, measured))
    np.testing.assert_allclose(found.loc["V1", ["low", "high"]], expected, atol=0.02)


def test_false_discoveries_are_held_to_their_rate():
    x, y = np.random.default_rng(0).standard_normal((2, 120, 5000))
    y[:, :1000] += 0.6 * x[:, :1000]
    found = discoveries(series(correlate(x, y)), 120).to_numpy()
    assert found[:1000].mean() > 0.95 and 0.02 < found[1000:].sum() / found.sum() < 0.06


def test_identification_ranks_voxels_without_the_image_in_question():
    x, noise = np.random.default_rng(0).standard_normal((2, 30, 400))
    similarity = identify(x, noise, 20)
    best = np.argsort(-correlate(np.delete(x, 4, 0), np.delete(noise, 4, 0)))[:20]
    np.testing.assert_allclose(similarity[4], np.corrcoef(noise[4, best], x[:, best])[0, 1:], atol=1e-9)
    assert percent_identified(similarity) < 15
    assert percent_identified(identify(x, x + 0.3 * noise, 20)) == 100
