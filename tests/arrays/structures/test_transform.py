import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import distance_transform
from tests.reference import structures as reference

# Sums of these are exact in float32, so ties are true ties.
AXES = st.tuples(st.sampled_from([0, 1 / 64, 0.25, 1, 8]), st.sampled_from([0, 0.5, -1, 6]))
SHAPES = st.sampled_from([(1, 1), (1, 200), (130, 3), (17, 90)]) | st.tuples(
    st.integers(1, 36), st.integers(1, 36)
)


@settings(max_examples=150)
@given(
    shape=SHAPES,
    x=AXES,
    y=AXES,
    reach=st.none() | st.integers(0, 40),
    spread=st.sampled_from([1, 4, 10_000]),
    forbidden=st.sampled_from([0, 0.3, 0.97, 1]),
    dtype=st.sampled_from([np.float32, np.float64]),
    seed=st.integers(0, 99),
)
def test_equals_exhaustive_search(every_level, shape, x, y, reach, spread, forbidden, dtype, seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(spread, size=shape).astype(dtype)
    scores[rng.random(shape) < forbidden] = -np.inf
    best, argmax = distance_transform(scores, x + y, max_displacement=reach)
    expected = reference.exhaustive_transform(scores, x + y, reach)
    assert best.dtype == dtype
    assert_array_equal(best, expected[0])
    assert_array_equal(argmax, expected[1])


@pytest.mark.parametrize("reach", [None, 150])
@pytest.mark.parametrize("x", [(0, 0), (0, 1 / 64), (1 / 1024, 0), (1 / 64, -1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_disagree(every_level, reach, x, dtype):
    """Each has a few spikes in places of its own, which leaves them to the envelopes."""
    rng = np.random.default_rng(0)
    scores = rng.choice([-np.inf, 0, 1, 2000], (4, 600), p=[0.5, 0.246, 0.25, 0.004]).astype(dtype)
    spring = (*x, 4096, 0)
    found = distance_transform(scores, spring, max_displacement=reach)
    for ours, expected in zip(
        found, reference.exhaustive_transform(scores, spring, reach), strict=True
    ):
        assert_array_equal(ours, expected)
    turned = distance_transform(scores.T, spring[2:] + spring[:2], max_displacement=reach)
    assert_array_equal(turned[0].T, found[0])


@pytest.mark.parametrize("method", reference.ROW_METHODS)
def test_equals_numpy_on_a_large_map(every_level, method):
    scores, spring = np.random.default_rng(0).normal(size=(150, 260)), (0.003, 0.1, 0.02, -0.3)
    expected = reference.separable_transform(scores, spring, method)
    best, argmax = distance_transform(scores, spring)
    assert_allclose(best, expected[0], atol=1e-12)
    assert_array_equal(argmax, expected[1])
    assert_allclose(distance_transform(np.float32(scores), spring)[0], best, atol=1e-5)


def test_a_stack_is_its_maps_on_any_threads(on_threads):
    rng = np.random.default_rng(0)
    scores, springs = rng.normal(size=(2, 3, 140, 300)), rng.random((2, 3, 4))
    before = scores.copy()
    for best, argmax in on_threads(lambda: distance_transform(scores, springs)):
        for at in np.ndindex(2, 3):
            alone = distance_transform(np.asfortranarray(scores[at]), springs[at])
            assert_array_equal(best[at], alone[0])
            assert_array_equal(argmax[at], alone[1])
    assert_array_equal(distance_transform(scores, springs[1, 2])[0][1, 2], best[1, 2])
    assert_array_equal(scores, before)


@pytest.mark.parametrize(
    ("scores", "spring", "message"),
    [
        ([[0, 0], [np.nan, 0]], (1, 0, 1, 0), "NaN in map 0 at x=0, y=1"),
        ([[[0]], [[np.inf]]], (1, 0, 1, 0), r"\+inf in map 1"),
        ([[0]], (1, 0, -1, 0), "at least 0"),
        ([[0]], (1, np.nan, 1, 0), "magnitude"),
        ([[0]], (1, 1), r"\(ax, bx, ay, by\)"),
        (np.zeros((3, 2, 2)), np.ones((2, 4)), "does not broadcast"),
        ([0, 1], (1, 0, 1, 0), "rows x columns"),
        (np.zeros((0, 3)), (1, 0, 1, 0), "not empty"),
        ([["a"]], (1, 0, 1, 0), "real numbers"),
        ([[0], [0, 1]], (1, 0, 1, 0), "differ in size"),
    ],
)
def test_bad_input_is_named(scores, spring, message):
    with pytest.raises(ValueError, match=message):
        distance_transform(scores, spring)
