import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import average_precision_score

from sightkit import Match
from sightkit.metrics import retrieval_average_precision, retrieval_mean_average_precision
from tests.matrices import SEEDS


@given(SEEDS)
def test_a_whole_ranking_scores_as_in_scikit_learn(seed):
    ranking = np.random.default_rng(seed).permutation(30)
    expected = average_precision_score(ranking < 7, -np.arange(30))
    assert retrieval_average_precision(ranking, range(7)) == pytest.approx(expected)


def test_missing_and_ignored_ids():
    ranking = [Match(name) for name in ("self", "a", "x", "b")]
    truth = {"relevant": ["a", "b", "c", "self"], "ignored": ["self"]}
    assert retrieval_average_precision(ranking, **truth) == pytest.approx((1 + 2 / 3) / 3)
    oxford = retrieval_average_precision(ranking, **truth, protocol="oxford")
    assert oxford == pytest.approx((1 + (1 / 2 + 2 / 3) / 2) / 3)


def test_the_mean_leaves_out_queries_without_an_answer():
    assert retrieval_mean_average_precision([[1, 2], [], [3]], [[2], [5], []]) == 0.25


@pytest.mark.parametrize(
    ("rankings", "relevant", "message"),
    [
        ([[1, 1]], [[1]], "twice"),
        ([["ab"]], ["ab"], "collection of ids"),
        ([[1]], [[1], [2]], "each of the 1 rankings"),
        ([[1]], [[]], "no query"),
    ],
)
def test_bad_input_is_named(rankings, relevant, message):
    with pytest.raises(ValueError, match=message):
        retrieval_mean_average_precision(rankings, relevant)
