import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given

from sightkit.metrics import average_precision, mean_average_precision, top_k_accuracy
from tests.matrices import SEEDS


@given(SEEDS)
def test_average_precision_is_the_area_under_the_envelope(seed):
    generator = np.random.default_rng(seed)
    truth, scores = np.append(generator.random(30) < 0.4, True), generator.integers(0, 12, 31)
    precision, recall, _ = sklearn.metrics.precision_recall_curve(truth, scores)
    best = np.maximum.accumulate(precision[:-1])
    assert average_precision(truth, scores) == pytest.approx(-np.diff(recall) @ best)
    points = [best[recall[:-1] >= level / 10 - 1e-12].max() for level in range(11)]
    assert average_precision(truth, scores, "voc07") == pytest.approx(np.mean(points))


def test_a_recall_of_exactly_three_tenths_counts():
    truth = [1] * 3 + [0] * 90 + [1] * 7
    assert average_precision(truth, -np.arange(100), "voc07") == pytest.approx((4 + 7 * 0.1) / 11)


def test_a_tag_that_nothing_has_is_left_out():
    assert np.isnan(average_precision([0, 0], [1, 2]))
    assert mean_average_precision([[1, 0, 0], [0, 0, 1]], [[2, 0, 2], [1, 0, 1]]) == 0.75


def test_top_k_accuracy():
    generator = np.random.default_rng(0)
    labels, scores = generator.integers(0, 6, 200), generator.random((200, 6))
    assert top_k_accuracy(labels, scores, 2) == sklearn.metrics.top_k_accuracy_score(
        labels, scores, k=2
    )
    assert top_k_accuracy(["a", "b", "new"], np.ones((3, 2)), 1, classes=["a", "b"]) == 1 / 3


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="label 3 is not among"):
        top_k_accuracy([1, 2, 3], np.eye(3))
    with pytest.raises(ValueError, match="only 0 and 1"):
        average_precision([-1, 1], [0, 1])
    with pytest.raises(ValueError, match="scores has shape"):
        top_k_accuracy([0], np.eye(2))
