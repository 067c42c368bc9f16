"""What holds for every detector."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sightkit
from sightkit import datasets, metrics
from sightkit._base.boxes import box_iou
from tests.pictures import boxed_shapes, picture, shape

KINDS = ("cross", "flag")


@pytest.fixture(scope="module", params=["WindowDetector", "PartDetector", "ExemplarDetector"])
def kind(request):
    return getattr(sightkit, request.param)


@pytest.fixture(scope="module")
def detector(kind):
    return kind().fit(*boxed_shapes(16, KINDS))


def with_shape(kind, height, width, x, y, size=(150, 200)):
    """The shape may stick out of the image."""
    image = np.pad(picture(5, *size) // 2, 100)
    image[100 + y : 100 + y + height, 100 + x : 100 + x + width][shape(kind, height, width)] = 230
    return image[100:-100, 100:-100]


def test_the_default_cut_finds_each_object_once(every_level, detector):
    images, boxes, labels = boxed_shapes(8, KINDS, seed=1, sides=(45, 90))
    found = pickle.loads(pickle.dumps(detector)).predict(images)
    assert [sorted(own.labels) for own in found] == labels
    assert metrics.score_detections(found, boxes, labels)["AP"] > 0.6


def test_low_scorers_follow_the_same_detections(detector):
    images = boxed_shapes(3, KINDS, seed=2)[0]
    for few, many in zip(detector.predict(images), detector.predict(images, None), strict=True):
        assert np.array_equal(few.boxes, many[many.scores >= 0.5].boxes)
        assert (np.diff(many.scores) <= 0).all()
        assert 0 <= many.scores[-1] <= many.scores[0] <= 1


def test_mirror_images(kind, detector):
    image = with_shape("flag", 60, 60, 40, 50)[:, ::-1]
    found = detector.predict([image])[0]
    assert found.labels.tolist() == ["flag"]
    assert box_iou(found.boxes, np.array([[100, 50, 160, 110]])) > 0.7
    one_way = kind(mirror=False).fit(*boxed_shapes(16, KINDS))
    assert [len(own) for own in one_way.predict([image, image[:, ::-1]])] == [0, 1]


def test_mirror_may_be_changed_after_a_search(detector):
    images, changed = [with_shape("flag", 60, 60, 50, 40)[:, ::-1]], copy.deepcopy(detector)
    (before,) = changed.predict(images, None)
    (after,) = changed.set_params(mirror=False).predict(images, None)
    assert before.scores.tolist() != after.scores.tolist()


def test_an_object_at_the_border(detector):
    found = detector.predict([with_shape("cross", 60, 60, -10, 50)], None)[0]
    assert found.labels[0] == "cross"
    assert found.boxes.min() >= 0
    assert box_iou(found.boxes[:1], np.array([[0, 50, 50, 110]])) > 0.6


def test_min_size_may_be_lowered_after_the_fit(detector):
    image, lowered = with_shape("cross", 24, 24, 80, 60), pickle.loads(pickle.dumps(detector))
    assert not len(lowered.predict([image])[0])
    found = lowered.set_params(min_size=20).predict([image], None)[0]
    assert box_iou(found.boxes[:1], np.array([[80, 60, 104, 84]])) > 0.6


@pytest.mark.parametrize("size", [(1, 1), (193, 16), (2, 3000), (200, 200, 3)])
def test_tiny_and_flat_images_have_no_detections(detector, size):
    found = detector.predict([np.full(size, 100, np.uint8)])[0]
    assert found.boxes.shape == (0, 4)
    assert not len(found.labels)


def test_saving_and_loading(detector, tmp_path):
    images = boxed_shapes(2, KINDS, seed=3)[0]
    sightkit.save(detector, tmp_path / "model")
    for mmap in (False, True):
        again = sightkit.load(tmp_path / "model", mmap=mmap).predict(images, None)
        assert pickle.dumps(again) == pickle.dumps(detector.predict(images, None))


@pytest.mark.parametrize("name", ["sigmoids_", "template_classes_", "min_sizes_", "templates_"])
def test_a_model_whose_arrays_disagree_is_refused(detector, name, tmp_path):
    damaged = pickle.loads(pickle.dumps(detector))
    setattr(damaged, name, getattr(damaged, name)[1:])
    sightkit.save(damaged, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        sightkit.load(tmp_path / "model")


def test_the_same_bits_on_any_threads(kind, on_threads):
    images, boxes, _ = boxed_shapes(8)
    results = on_threads(lambda: kind().fit(images, boxes).predict(images[:1], None)[0])
    assert len({own.boxes.tobytes() + own.scores.tobytes() for own in results}) == 1


def test_crops_alone_are_refused(kind):
    crop = 230 * shape("ring", 40, 40).astype(np.uint8)
    with pytest.raises(ValueError, match="no background"):
        kind().fit([crop] * 3, [[0, 0, 40, 40]] * 3)


def test_one_box_is_enough(kind):
    images, boxes, _ = boxed_shapes(1, ["cross"])
    found = kind().fit(images, boxes).predict(images)[0]
    assert found.labels.tolist() == ["object"]
    assert box_iou(found.boxes, boxes[0]) > 0.7


def test_odd_boxes_are_counted_and_training_goes_on(kind):
    images, boxes, _ = boxed_shapes(10)
    odd = [[5, 5, 7, 7], [0, 9, 100, 10], [4, 4, 4, 60], [90, 130, 150, 190], [900, 0, 950, 50]]
    model = kind().fit([*images, picture(0, 140, 105)], [*boxes, odd])
    assert (model.n_boxes_, model.n_skipped_) == (10, 5)
    assert metrics.score_detections(model.predict(images), boxes)["AP50"] > 0.9


def test_a_class_without_a_usable_box_is_reported(kind):
    images, boxes, _ = boxed_shapes(4)
    with pytest.warns(UserWarning, match=r"never found: \[7\]"):
        model = kind().fit([*images, images[0]], [*boxes, [1, 1, 3, 3]], [3, 3, 3, 3, 7])
    assert model.predict(images[1:2])[0].labels.tolist() == [3]


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        ([[[0, 0, 40, 40]]], None, "boxes must have one entry for each of the 2 images"),
        ([[], []], None, "at least one box"),
        ([[], [[50, 50, 20, 20]]], None, r"boxes\[1\], box 0: .* inverted"),
        ([[], [[0, 0, 40, 40]]], [[], ["a", "b"]], "image 1 has 1 boxes but 2 labels"),
        ([[], [[0, 0, 40, 40]]], [[], [None]], "label 0 is missing"),
        ([[], [[0.1, 0.1, 0.5, 0.5]]], None, "no box is usable"),
    ],
)
def test_bad_training_data(detector, boxes, labels, message):
    model = clone(detector)
    with pytest.raises(ValueError, match=message):
        model.fit([picture(0, 90, 90)] * 2, boxes, labels)
    with pytest.raises(NotFittedError):
        model.predict([picture(0, 90, 90)])


def test_bad_arguments(kind, detector):
    with pytest.raises(ValueError, match="min_score"):
        detector.predict([picture(0, 9, 9)], 50)
    with pytest.raises(ValueError, match="min_size"):
        kind(min_size=0).fit(*boxed_shapes(1))


@pytest.mark.parametrize(("name", "least"), [("WindowDetector", 0.80), ("PartDetector", 0.87)])
def test_people(real_data, name, least):
    train, test = (datasets.load_boxes(real_data("inria-person"), s) for s in ("train", "test"))
    found = getattr(sightkit, name)().fit(**train.for_training()).predict(test.images, None)
    assert metrics.score_detections(found, test.boxes, protocol="voc12")["AP"] >= least
    cut = [own[own.scores >= 0.5] for own in found]
    curve = metrics.score_detections(cut, test.boxes, protocol="voc12").classes["object"]
    assert curve.precision[-1] > 0.85
    assert curve.recall[-1] > 0.7
