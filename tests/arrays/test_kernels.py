import numpy as np
import pytest
import sklearn.metrics.pairwise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import pairwise_kernels
from tests.matrices import DTYPES, KERNELS, SEEDS, matrix
from tests.reference import svm

COUNTS = st.sampled_from([1, 7, 100])


@pytest.mark.usefixtures("every_level")
@settings(max_examples=150)
@given(
    SEEDS,
    COUNTS,
    COUNTS,
    st.sampled_from([1, 9, 200, 1100]),
    DTYPES,
    DTYPES,
    st.sampled_from(["plain", "sparse"]),
    st.sampled_from(KERNELS),
)
def test_agrees_with_numpy(seed, count, other_count, width, dtype, other_dtype, shape, name):
    generator = np.random.default_rng(seed)
    X = matrix(generator, count, width, dtype, shape)
    Y = matrix(generator, other_count, width, other_dtype, shape)
    options = {"gamma": (1e-2 if name in ("laplacian", "chi2") else 1e-4) / width, "coef0": 0.5}
    found = pairwise_kernels(X, Y, name, **options)
    assert_allclose(
        found, svm.kernel(X, Y, name, **options), rtol=2e-5 if found.dtype == "f" else 1e-12
    )


@pytest.mark.parametrize(
    "name", ["linear", "polynomial", "sigmoid", "rbf", "laplacian", "chi2", "additive_chi2"]
)
def test_the_defaults_are_scikit_learns(name):
    X = matrix(np.random.default_rng(0), 30, 6, np.float64) / 255
    assert_allclose(
        pairwise_kernels(X, metric=name), sklearn.metrics.pairwise.pairwise_kernels(X, metric=name)
    )


@pytest.mark.parametrize("name", ["intersection", "chi2"])
def test_one_sparse_matrix_is_symmetric_and_exact_on_its_diagonal(name, on_threads):
    X = matrix(np.random.default_rng(0), 2300, 200, np.float32, "sparse")
    first, *others = on_threads(lambda: pairwise_kernels(X, metric=name, gamma=1e-3))
    assert all(np.array_equal(first, other) for other in [first.T, *others])
    assert_allclose(first[::50], svm.kernel(X[::50], X, name, 1e-3), rtol=1e-5)
    assert name != "chi2" or (first.diagonal() == 1).all()


def test_an_offset_changes_nothing():
    X = np.array([[2.0], [1], [0]])
    assert_array_equal(pairwise_kernels(X + 1e9, metric="rbf"), pairwise_kernels(X, metric="rbf"))


@pytest.mark.parametrize(
    "name", ["chi2", "additive_chi2", "intersection", "hellinger", "precomputed"]
)
def test_bad_input_is_named(name):
    with pytest.raises(ValueError, match=r"Negative values|metric must be one of"):
        pairwise_kernels(-np.eye(2), metric=name)
