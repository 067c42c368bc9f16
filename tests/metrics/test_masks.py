from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, jaccard_score, recall_score

from sightkit import Detections, metrics
from tests.matrices import SEEDS


@given(SEEDS)
def test_pixel_scores_equal_scikit_learns(seed):
    generator, shapes = np.random.default_rng(seed), [(9, 4), (3, 12)]
    truth = [generator.choice([0, 2, 254, 255], shape) for shape in shapes]
    found = [generator.choice([0, 2, 5], shape) for shape in shapes]
    true, guessed = (np.concatenate(maps, axis=None) for maps in (truth, found))
    true, guessed = true[true != 255], guessed[true != 255]
    assert metrics.pixel_accuracy(truth, found) == np.mean(true == guessed)
    recall = recall_score(true, guessed, labels=np.unique(true), average="macro")
    assert_allclose(metrics.class_accuracy(truth, iter(found)), recall)
    assert_allclose(metrics.mean_iou(truth, found), jaccard_score(true, guessed, average="macro"))
    scores = metrics.score_segmentation(truth, found)
    assert_array_equal(scores.confusion, confusion_matrix(true, guessed))


def test_a_single_map_and_a_prediction_of_void():
    scores = metrics.score_segmentation([[1, 1], [2, 255]], [[1, 255], [2, 0]])
    assert (scores.classes.tolist(), scores.ious.tolist()) == ([1, 2], [0.5, 1])


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        ([[1, 2]], [[1]], "shape"),
        ([[[1]]] * 2, [[[1]]], "image 1 lacks"),
        ([[255]], [[1]], "no true pixel"),
        ([], [], "no true pixel"),
        ([[1]], [[0.5]], "fractions"),
        ([[300]], [[1]], "0 to 254"),
    ],
)
def test_bad_label_maps(truth, found, message):
    with pytest.raises(ValueError, match=message):
        metrics.score_segmentation(truth, found)


def rectangles(generator, count):
    corners = 12 * generator.integers(0, 3, (count, 2))
    boxes = np.hstack([corners, corners + 12 * generator.integers(2, 10, (count, 2))])
    masks = np.zeros((count, 132, 133), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
        mask[y0:y1, x0:x1] = True
    return boxes.astype(float), masks, generator.choice(["a", "b"], count)


@given(SEEDS, st.sampled_from(["voc07", "voc12", "coco"]))
def test_filled_boxes_score_as_boxes_do(seed, protocol):
    generator, found = np.random.default_rng(seed), []
    boxes, masks, labels = zip(*(rectangles(generator, n) for n in (4, 0, 3, 2)), strict=True)
    for count in (9, 2, 0, 6):
        own, filled, names = rectangles(generator, count)
        found.append(Detections(own, generator.random(count), names, masks=filled))
    options = {"protocol": protocol, "crowd": [generator.random(len(b)) < 0.2 for b in boxes]}
    expected = metrics.score_detections(found, boxes, labels, **options).figures
    figures = metrics.score_masks(found, masks, labels, **options).figures
    assert figures == pytest.approx(expected, nan_ok=True)


def test_void_pixels_count_for_neither_side_and_bad_masks_are_refused():
    truth, box = np.array([[[1, 0, 0, 0]]], bool), np.array([[0.0, 0, 4, 1]])
    found = Detections(box, np.ones(1), np.zeros(1), masks=np.ones_like(truth))
    assert metrics.score_masks([found], [truth])["AP50"] == 0
    assert metrics.score_masks([found], [truth], void=[~truth[0]])["AP50"] == pytest.approx(1)
    with pytest.raises(ValueError, match="differ in shape"):
        metrics.score_masks([found], [truth[..., 1:]])
    with pytest.raises(ValueError, match="have no masks"):
        metrics.score_masks([replace(found, masks=None)], [truth])
