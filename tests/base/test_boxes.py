import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightkit import Detections
from sightkit._base.boxes import box_iou, check_boxes, suppress, suppressors
from tests.reference import scanning


@given(st.integers(0, 10**6), st.integers(0, 300), st.floats(0, 1), st.floats(0, 1))
def test_suppression_is_the_plain_greedy_one(every_level, seed, count, max_overlap, max_cover):
    generator = np.random.default_rng(seed)
    corners = generator.integers(-50, generator.choice([0, 400]), (count, 2))
    sides = generator.integers(0, 30, (count, 2)) * generator.choice([1, 1, 1, 9], (count, 1))
    boxes = np.hstack([corners, corners + sides]).astype(float)
    scores, labels = generator.integers(0, 20, count) / 20, generator.integers(0, 2, count)
    arguments = boxes, scores, labels, max_overlap, max_cover
    assert suppressors(*arguments).tolist() == scanning.suppressors(*arguments).tolist()


def test_suppression_keeps_the_best_first():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [50, 0, 60, 10], [2, 2, 4, 4]], float)
    scores = np.array([0.5, 0.6, 0.9, 0.1])
    assert suppress(boxes, scores).tolist() == [2, 1, 3]
    assert suppress(boxes, scores, max_cover=0.9).tolist() == [2, 1]


def test_overlap():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 5, 5]], float)
    assert box_iou(boxes, boxes).tolist() == [[1, 1 / 3, 0], [1 / 3, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[0, 0, 1, 1], [5, 5, 2, 9]], "box 1: .* inverted"),
        ([[0, 0, np.nan, 1]], "not finite"),
        ([[0, 0, 1]], "n × 4"),
        (["a", "b"], "four numbers"),
    ],
)
def test_bad_boxes(boxes, message):
    with pytest.raises(ValueError, match=message):
        check_boxes(boxes, "boxes")


def test_detections_are_picked_together():
    found = Detections(np.eye(4), np.arange(4.0), np.array(list("abcd")), np.arange(4) + 10)
    picked = found[found.scores > 1]
    assert (len(picked), picked.labels.tolist(), picked.exemplars.tolist()) == (
        2,
        ["c", "d"],
        [12, 13],
    )
    assert found[1].boxes.tolist() == [[0, 1, 0, 0]]
