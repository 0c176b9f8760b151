import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import baselines
from vimenc_core import InputError, RompRegressor
from vimenc_core.solvers.romp import romp_path, solve_romp


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([1, 2]))
def test_agrees_with_the_plain_loop(seed, sparsity, stop_factor):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((60, 150)) * rng.uniform(0.1, 10, 150) + 3
    responses = features[:, :4] @ rng.lognormal(0, 2, (4, 5)) + rng.standard_normal((60, 5))
    expected = baselines.romp(features, responses, sparsity, stop_factor)
    found = RompRegressor(sparsity, stop_factor).fit(features, responses).coef_
    np.testing.assert_array_equal(found != 0, expected != 0)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


def test_agrees_with_the_plain_loop_on_supports_of_the_papers_size():
    rng = np.random.default_rng(0)
    features, responses = rng.standard_normal((400, 900)), rng.standard_normal((400, 3))
    found = RompRegressor(100).fit(features, responses).coef_
    assert (found != 0).sum(1).min() >= 200
    np.testing.assert_allclose(found, baselines.romp(features, responses, 100), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_recovers_planted_sparse_signals(dtype):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((300, 1000)).astype(dtype)
    planted = np.zeros((6, 1000))
    for row in planted:
        row[rng.choice(1000, 8, replace=False)] = rng.choice([-1, 1], 8) * rng.uniform(1, 3, 8)
    model = RompRegressor(8).fit(features, features @ planted.T + 100)
    np.testing.assert_allclose(model.coef_, planted, atol=1e-3)
    np.testing.assert_allclose(model.intercept_, 100, atol=1e-3)


def test_takes_whole_groups_where_omp_would_take_one_feature():
    rng = np.random.default_rng(0)
    model = RompRegressor(10).fit(rng.standard_normal((200, 2000)), rng.standard_normal((200, 20)))
    sizes = np.count_nonzero(model.coef_, axis=1)
    assert sizes.min() >= 20 and sizes.max() < 30


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_one_path_gives_both_stopping_rules(seed, sparsity):
    generator = torch.Generator().manual_seed(seed)
    features, noise = (torch.randn(shape, dtype=torch.float64, generator=generator) for shape in ((60, 150), (60, 9)))
    responses = features[:, :9] * torch.logspace(-1, 2, 9) + noise
    for stop, fit in zip((1, 2), romp_path(features, responses, sparsity, (1, 2)), strict=True):
        weights = baselines.romp(features.numpy(), responses.numpy(), sparsity, stop)
        expected = (features - features.mean(0)) @ torch.tensor(weights.T) + responses.mean(0)
        torch.testing.assert_close(fit.predict(features), expected)


def test_block_size_changes_nothing():
    features, responses = torch.randn(50, 200, dtype=torch.float64), torch.randn(50, 7, dtype=torch.float64)
    one, many = (solve_romp(features, responses, 4, block=block).predict(features) for block in (1, 7))
    torch.testing.assert_close(one, many)


def test_duplicate_and_constant_features_are_harmless():
    rng = np.random.default_rng(0)
    base = rng.standard_normal((80, 10)).astype(np.float32)
    features = np.hstack([base, base, np.full((80, 3), 0.1, np.float32)])
    model = RompRegressor(10).fit(features, base[:, 0] - base[:, 3])
    np.testing.assert_allclose(model.predict(features), base[:, 0] - base[:, 3], atol=1e-3)
    assert not model.coef_[20:].any()


def test_refuses_a_sparsity_of_zero():
    with pytest.raises(InputError, match="sparsity"):
        RompRegressor(0).fit(np.eye(5), np.arange(5.0))
