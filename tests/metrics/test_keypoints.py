import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sightkit.metrics import pck, pck_per_joint

NAN = [np.nan, np.nan]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 5), st.floats(0, 1))
def test_equals_a_plain_count(seed, count, joints, threshold):
    generator = np.random.default_rng(seed)
    truth, found = generator.normal(size=(2, count, joints, 2))
    truth[generator.random((count, joints)) < 0.3] = np.nan
    before, verdicts = truth.copy(), [[] for _ in range(joints)]
    for true, guess in zip(truth, found, strict=True):
        known = [j for j in range(joints) if not math.isnan(true[j, 0])]
        for j in known:
            side = np.ptp(true[known], axis=0).max()
            verdicts[j].append(math.dist(true[j], guess[j]) <= threshold * side)
    every = [verdict for some in verdicts for verdict in some]
    shares = [np.mean(some) if some else np.nan for some in [every, *verdicts]]
    assert_allclose([pck(truth, found, threshold), *pck_per_joint(truth, found, threshold)], shares)
    assert_allclose(truth, before)


def test_the_limit_is_included_and_no_answer_is_wrong():
    truth = [[0, 0], [20, 50], [10, 10], NAN]
    found = [[3, 4], [20, 55.1], NAN, [0, 0]]
    assert_allclose(pck_per_joint(truth, found), [1, 0, 0, np.nan])
    assert pck(truth, found) == 1 / 3


@pytest.mark.parametrize(("truth", "found"), [((2, 3, 2), (1, 3, 2)), ((2, 3, 3), (2, 3, 3))])
def test_shapes_must_agree(truth, found):
    with pytest.raises(ValueError, match="n × joints × 2"):
        pck(np.zeros(truth), np.zeros(found))
