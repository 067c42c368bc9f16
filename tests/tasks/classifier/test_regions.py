import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.linear_model import RidgeClassifier

from sightkit import DeepFeatures, ImageClassifier, crop_regions
from sightkit.tasks.classifier import regions
from tests.pictures import picture, textures

IMAGES, CODES = textures(3, 12, (48, 48))
LABELS = np.array(["bars", "ground", "slant"])[CODES]
SCENE = np.hstack(textures(3, 1, (48, 48), seed=1)[0])
THIRDS = [[0, 0, 48, 48], [48, 0, 96, 48], [96, 0, 144, 48]]
OUTSIDE = [144, 0, 200, 48]


@pytest.fixture(scope="module")
def model():
    return ImageClassifier("hog").fit(IMAGES, LABELS)


def test_crops_are_rounded_clipped_copies_in_order():
    image = picture(0, 30, 40, color=True)
    boxes = [[[1.4, 2.6, 10.5, 20], [-5, -5, 99, 7]], [], [39.9, 5, 39.9, 5.1]]
    crops = crop_regions([image, image, SCENE], boxes)
    for crop, expected in zip(
        crops, [image[3:20, 1:11], image[:7], SCENE[5:6, 40:41]], strict=True
    ):
        assert_array_equal(crop, expected)
        assert crop.flags.owndata
    assert crop_regions([image], [[0, 0, 40, 20]], max_side=10)[0].shape == (5, 10, 3)


def test_a_crop_outside_its_image_is_counted_and_keeps_its_place():
    with pytest.warns(UserWarning, match=r"2 of the boxes .* boxes\[1\], box 1"):
        crops = crop_regions([SCENE, SCENE], [[], [THIRDS[0], OUTSIDE, [-9, -9, -1, -1]]])
    assert [crop.shape for crop in crops] == [(48, 48), (48, 1), (1, 1)]


@pytest.mark.parametrize("at_once", [1, 4, 1024])
def test_scores_are_those_of_the_crops(model, monkeypatch, on_threads, at_once):
    monkeypatch.setattr(regions, "_CROPS_AT_ONCE", at_once)
    images = [SCENE, SCENE[::-1], SCENE, 255 - SCENE, SCENE[:, ::-1]]
    boxes = [THIRDS, THIRDS[:1], [], THIRDS[1:], []]
    for scores in on_threads(lambda: model.score_regions(images, boxes)):
        assert [part.shape for part in scores] == [(len(part), 3) for part in boxes]
        assert_allclose(np.vstack(scores), model.predict_proba(crop_regions(images, boxes)), 1e-4)


@given(st.lists(st.tuples(*[st.floats(-200, 200)] * 2, *[st.floats(0, 300)] * 2), max_size=5))
def test_any_box_has_probabilities_or_is_outside(model, places):
    boxes = [(x, y, x + width, y + height) for x, y, width, height in places]
    inside = [x0 < 144 and y0 < 48 and x1 > 0 and y1 > 0 for x0, y0, x1, y1 in boxes]
    assert_allclose(model.score_regions([SCENE], [boxes])[0].sum(axis=1), inside, atol=1e-6)


def test_predictions_are_suppressed_and_clipped_without_background(model):
    boxes = [[-3, -3, 48, 60], [0, 0, 48, 48], *THIRDS[1:], OUTSIDE]
    found, none = model.predict_regions([SCENE, SCENE], [boxes, []], background="ground")
    assert dict(zip(found.labels, found.boxes.tolist(), strict=True)) == {
        "bars": THIRDS[0],
        "slant": THIRDS[2],
    }
    assert found.scores[0] >= found.scores[1] > 0.5
    assert none.boxes.shape == (0, 4)
    assert len(model.predict_regions([SCENE], [boxes])[0]) == 3
    assert len(model.predict_regions([SCENE], [boxes], min_score=None)[0]) == 3 * 3
    assert len(model.predict_regions([SCENE], [boxes], max_overlap=1)[0]) == 4


def test_a_box_gets_each_of_its_tags():
    tags = [[label, "object"] if label != "ground" else [] for label in LABELS]
    (found,) = ImageClassifier("hog").fit(IMAGES, tags).predict_regions([SCENE], [THIRDS[:2]])
    assert sorted(found.labels) == ["bars", "object"]


def test_default_features_take_tiny_and_thin_boxes():
    images, labels = textures(2, 4, (64, 64))
    boxes = [[5, 5, 5, 5], [0, 0, 144, 1], [3, 0, 5, 48]]
    (scores,) = ImageClassifier().fit(images, labels).score_regions([SCENE], [boxes])
    assert_allclose(scores.sum(axis=1), 1, atol=1e-6)


@pytest.mark.filterwarnings("default")
def test_deep_features():
    pytest.importorskip("transformers")
    model = ImageClassifier(DeepFeatures(size=56)).fit(IMAGES, LABELS)
    (scores,) = model.score_regions([SCENE], [THIRDS])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


def test_each_file_is_decoded_once_and_memory_is_bounded(model, tmp_path, monkeypatch):
    Image.fromarray(np.tile(SCENE, (20, 7))).save(tmp_path / "large.bmp")  # 1 MB.
    opened, open_image = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(1) or open_image(*a, **k))
    monkeypatch.setattr(regions, "_BYTES_AT_ONCE", 1 << 21)
    monkeypatch.setattr(regions._native.core, "num_threads", lambda: 2)
    boxes = [[[1, 1, 1000, 900]] * 40] + [THIRDS] * 39
    tracemalloc.start()
    model.score_regions([tmp_path / "large.bmp"] * 40, boxes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(opened) == 40
    assert peak < 15e6  # The images together are 39 MB, and the first one's crops 36 MB.


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        (THIRDS, {}, "for each of the 1 images, but it has 3"),
        ([[THIRDS[0], [9, 9, 3, 3]]], {}, r"boxes\[0\] \(scene.png\), box 1"),
        ([THIRDS], {"background": "sky"}, "background must be one of"),
        ([THIRDS], {"min_score": "high"}, "min_score"),
        ([THIRDS], {"max_overlap": -1}, "max_overlap"),
    ],
)
def test_bad_arguments_are_named_before_any_file_is_read(model, boxes, options, message):
    with pytest.raises(ValueError, match=message):
        model.predict_regions(["scene.png"], boxes, **options)


def test_it_takes_a_fitted_classifier_with_probabilities():
    assert not hasattr(ImageClassifier(classifier=RidgeClassifier()), "score_regions")
    with pytest.raises(ValueError, match="not fitted"):
        ImageClassifier().score_regions([SCENE], [THIRDS])
