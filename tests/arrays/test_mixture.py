import numpy as np
import pytest
import sklearn.mixture
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from sightkit import GaussianMixture
from tests.matrices import DTYPES, SEEDS, blobs
from tests.reference import cluster


def start_from(X, count):
    return {
        "weights_init": np.full(count, 1 / count),
        "means_init": X[:count],
        "precisions_init": np.tile(1 / X.var(axis=0), (count, 1)),
    }


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.sampled_from([1, 3, 17, 40]), st.sampled_from([1, 5, 70]), DTYPES)
def test_follows_plain_em(seed, width, count, dtype):
    X = np.clip(blobs(700, width, 5, seed)[0] * 20 + 128, 0, 255).astype(dtype)
    plain, start = X.astype(float), start_from(X.astype(float), count)
    with pytest.warns(ConvergenceWarning):
        model = GaussianMixture(count, max_iter=3, tol=0, reg_covar=5, **start).fit(X)
    first = start["weights_init"], start["means_init"], 1 / start["precisions_init"]
    found, share = (
        (model.weights_, model.means_, model.covariances_),
        1e-8 if dtype == np.float64 else 2e-3,
    )
    for ours, expected in zip(
        found, cluster.expectation_maximisation(plain, first, 3, 5), strict=True
    ):
        assert_allclose(ours, expected, rtol=share)
    assert_allclose(model.predict_proba(X), cluster.posteriors(plain, *found), atol=share)


def test_agrees_with_scikit_learn():
    X, _ = blobs(3000, 6, 4)
    kinds = (GaussianMixture, sklearn.mixture.GaussianMixture)
    ours, theirs = (kind(5, covariance_type="diag", **start_from(X, 5)).fit(X) for kind in kinds)
    for name in ("weights_", "means_", "covariances_", "precisions_", "n_iter_", "lower_bound_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)
    for method in ("score_samples", "predict", "aic", "bic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X))
    assert GaussianMixture(4, random_state=0).fit(X).score(X) > theirs.score(X) - 0.02


@pytest.mark.usefixtures("every_level")
def test_narrow_components_far_from_each_other_in_float32():
    generator = np.random.default_rng(0)
    X = np.float32(
        np.repeat([[0, 0], [0.1, 0], [4000, 4000]], 500, 0) + generator.normal(0, 0.01, (1500, 2))
    )
    model = GaussianMixture(3, means_init=X[::500], reg_covar=1e-9).fit(X)
    assert_array_equal(model.predict(X), np.repeat([0, 1, 2], 500))
    assert_allclose(model.covariances_, 1e-4, rtol=0.25)


def test_more_components_than_a_block():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    model = GaussianMixture(1100, max_iter=0, reg_covar=0.01).fit(X)
    expected = cluster.posteriors(X[:50], model.weights_, model.means_, model.covariances_)
    assert_allclose(model.predict_proba(X[:50]), expected, atol=1e-9)


def test_too_few_distinct_points_give_no_nan():
    with pytest.warns(ConvergenceWarning, match="fewer distinct points"):
        model = GaussianMixture(5, random_state=0).fit(np.repeat(np.eye(2), 10, axis=0))
    assert np.isfinite(model.score_samples([[0, 0], [1, 0]])).all()


def test_the_same_bits_on_any_thread_count(on_threads):
    X, _ = blobs(60_000, 8, 6, dtype=np.float32)
    assert (
        len(set(on_threads(lambda: GaussianMixture(6, random_state=0).fit(X).means_.tobytes())))
        == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance_type": "full"}, "covariance_type must be one of 'diag'"),
        ({"n_components": 9}, "n_samples=4"),
        ({"n_components": 4, "reg_covar": 0}, "raise reg_covar"),
        ({"means_init": np.eye(2)}, "means_init has shape"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(np.eye(4))
