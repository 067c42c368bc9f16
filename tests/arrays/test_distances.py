import numpy as np
import pytest
import scipy.spatial.distance
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import pairwise_distances
from tests.matrices import DTYPES, METRICS, SEEDS, SHAPES, layouts, matrix
from tests.reference import distance

COUNTS = st.sampled_from([1, 3, 6, 13, 70])


@pytest.mark.usefixtures("every_level")
@settings(max_examples=200)
@given(SEEDS, COUNTS, COUNTS, st.sampled_from([1, 3, 8, 33, 700]), DTYPES, DTYPES, SHAPES, METRICS)
def test_agrees_with_numpy(seed, count, other_count, width, dtype, other_dtype, shape, metric):
    generator, (name, options) = np.random.default_rng(seed), metric
    X = matrix(generator, count, width, dtype, shape)
    Y = matrix(generator, other_count, width, other_dtype, shape)
    found, truth = (
        pairwise_distances(X, Y, name, **options),
        distance.distances(X, Y, name, **options),
    )
    share = 1e-5 if found.dtype == np.float32 else 1e-12
    # These three subtract rounded values, so their error is a share of those.
    mass = max(X.sum(axis=1, dtype=float).max(), Y.sum(axis=1, dtype=float).max())
    size = {"cosine": 1, "intersection": mass, "hellinger": np.sqrt(mass)}.get(name, 0)
    assert_allclose(found, truth, rtol=share, atol=share * size)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, COUNTS, COUNTS, st.integers(1, 70))
def test_counts_bits(seed, count, other_count, width):
    X, Y = (
        matrix(np.random.default_rng([seed, n]), n, width, np.uint8) for n in (count, other_count)
    )
    assert_array_equal(
        pairwise_distances(X, Y, "hamming_bits"), distance.distances(X, Y, "hamming_bits")
    )


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("width", [32_768, 40_000])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "inner_product"])
def test_bytes_are_exact_at_the_extremes(metric, width):
    X = np.repeat(np.array([[0], [255], [1], [128]], np.uint8), width, axis=1)
    assert_array_equal(pairwise_distances(X, metric=metric), distance.distances(X, X, metric))


@pytest.mark.parametrize("metric", ["euclidean", "l1", "chebyshev", "cosine"])
def test_one_matrix_agrees_with_scikit_learn(metric, on_threads):
    X = np.random.default_rng(0).normal(size=(2500, 20)).astype(np.float32)
    first, *others = on_threads(lambda: pairwise_distances(X, metric=metric))
    assert first.dtype == np.float32
    assert_allclose(
        first, sklearn.metrics.pairwise_distances(X, metric=metric), rtol=1e-5, atol=1e-6
    )
    assert not first.diagonal().any()
    assert all(np.array_equal(first, other) for other in [first.T, *others])


@pytest.mark.parametrize("p", [1, 2, 2.5, 7, np.inf])
def test_minkowski_agrees_with_scipy(p):
    X = np.random.default_rng(0).normal(size=(20, 300))
    assert_allclose(
        pairwise_distances(X, X, "minkowski", p=p),
        scipy.spatial.distance.cdist(X, X, "minkowski", p=p),
    )


def test_a_large_power_does_not_overflow():
    assert_allclose(
        pairwise_distances([[0, 0]], [[1e5, 1], [1e-5, 0]], "minkowski", p=500), [[1e5, 1e-5]]
    )


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int32, np.int64, np.float16])
def test_other_types_lose_nothing(dtype):
    top = min(np.iinfo(dtype).max, 2**53 - 1) if np.dtype(dtype).kind in "iu" else 1
    assert pairwise_distances(np.array([[top], [top - 1]], dtype))[0, 1] == 1


def test_any_layout_gives_the_same():
    values = matrix(np.random.default_rng(0), 20, 9, np.float64)
    for rows in layouts(values):
        assert_array_equal(pairwise_distances(rows, values), pairwise_distances(values))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "chi2"}, "Negative values .* Y has -1 at row 0, column 0"),
        ({"metric": "intersection"}, "Negative values"),
        ({"metric": "hamming_bits"}, "needs uint8 rows"),
        ({"metric": "minkowski", "p": 0.5}, "p must be"),
        ({"metric": "mahalanobis"}, "metric must be one of"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(np.eye(2), -np.eye(2), **options)
