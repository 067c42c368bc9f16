import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.exceptions import NotFittedError

import sightkit
from sightkit import VLAD, BagOfWords, DenseSIFT, Segmenter, Textons, datasets, metrics
from sightkit.features.regions import Regions
from sightkit.tasks.segment.smoothing import smooth
from sightkit.tasks.segment.tiles import cut
from tests.pictures import patchwork, picture, scribbled

pytest.importorskip("skimage")

IMAGE, MASK = patchwork(100)


@pytest.fixture(scope="module")
def model():
    """Class 0 is in every image, and 7 in half of them."""
    images, masks = map(list, zip(*(patchwork(n, 96, 128 + n) for n in range(12)), strict=True))
    for mask in masks[::2]:
        mask[mask == 7] = 255
    return Segmenter().fit(images, masks, names={0: "grass", 3: "brick", 7: "water"})


def test_it_labels_new_images(model):
    (labels,) = model.predict([IMAGE])
    assert (labels.dtype, model.classes_.tolist()) == (np.uint8, [0, 3, 7])
    assert model.prior_ is not None
    assert model.score([IMAGE], [MASK]) == np.mean(labels == MASK) > 0.9


def test_probabilities_agree_with_labels(model):
    (chances,) = model.predict_proba([IMAGE])
    assert (chances.shape, chances.dtype) == ((*MASK.shape, 3), np.float32)
    assert_allclose(chances.sum(axis=2), 1, atol=1e-5)
    assert_array_equal(model.classes_[chances.argmax(axis=2)], model.predict([IMAGE])[0])


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 2), (5, 5, 4), (700, 3, 3), (400, 900)])
def test_a_result_has_the_size_of_any_image(model, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for labels in model.predict([noise, np.zeros(shape, np.uint8)]):
        assert labels.shape == shape[:2]
        assert np.isin(labels, model.classes_).all()


@pytest.mark.parametrize("color", [False, True])
def test_scribbles_on_one_image_are_enough(color):
    image, truth = patchwork(0, 192, 256, 64, color)
    labels = Segmenter().fit([image], [scribbled(truth)]).predict([image])
    assert metrics.pixel_accuracy([truth], labels) > 0.93


def test_a_single_pixel_teaches_its_class():
    image, strokes = np.repeat(np.uint8([[20] * 40 + [200] * 40]), 60, 0), np.full((60, 80), 255)
    strokes[30, [10, 70]] = 1, 2
    assert_array_equal(Segmenter().fit([image], [strokes]).predict([image])[0], 1 + (image > 99))


def test_tiles_and_threads_leave_no_trace(on_threads):
    image, truth = patchwork(0, 300, 420, 70)

    def run():
        model = Segmenter(region_size=4).fit([image], [scribbled(truth, 50)])
        return model.predict_proba([IMAGE, image, IMAGE])[1], model.predict_proba([image])[0]

    first, *others = (chances for pair in on_threads(run) for chances in pair)
    assert all(np.array_equal(first, other) for other in others)
    assert np.mean(np.array([0, 3, 7])[first.argmax(axis=2)] == truth) > 0.95


@given(st.integers(1, 500), st.integers(1, 500), st.integers(2, 8))
def test_the_cores_of_the_tiles_cover_the_image_once(height, width, size):
    image = np.arange(height * width).reshape(height, width)
    covered = np.zeros_like(image)
    for tile in cut(image, None, size):
        covered[tile.core_in_image] += 1
        assert_array_equal(tile.pixels[tile.core], image[tile.core_in_image])
    assert (covered == 1).all()


def test_smoothing_stops_at_an_edge():
    numbers = np.kron(np.arange(9).reshape(3, 3), np.ones((4, 4))).astype(np.int32)
    scores = np.float32([[2, 0]] * 4 + [[0, 1]] + [[2, 0]] * 4)
    for contrast, label in [(0, 0), (200, 1)]:
        regions = Regions.of(np.uint8(contrast * (numbers == 4)), numbers)
        assert smooth(regions, scores, 1)[4].argmax() == label


@pytest.mark.parametrize(
    "features",
    [
        Textons(),
        BagOfWords(DenseSIFT(), 16, weighting="tfidf"),
        [VLAD(DenseSIFT(), 4), BagOfWords(Textons(), 16, coding="llc")],
    ],
)
def test_other_features(features, tmp_path):
    sightkit.save(Segmenter(features).fit([IMAGE], [MASK]), tmp_path / "m")
    image, truth = patchwork(1)
    assert sightkit.load(tmp_path / "m").score([image], [truth]) > 0.85


def test_a_networks_patches():
    torch = pytest.importorskip("torch")
    patches = sightkit.DeepPatches(torch.nn.AvgPool2d(4), 64)
    model, (image, truth) = Segmenter(patches).fit([IMAGE], [MASK]), patchwork(1)
    assert model.features_.axes_[0].shape == (3, 3)
    assert model.score([image], [truth]) > 0.85


def test_colour_coded_files(tmp_path):
    colors = {(9, 9, 9): 0, (200, 0, 0): 3, (0, 0, 200): 7}
    Image.fromarray(np.uint8(list(colors))[MASK // 3]).save(path := tmp_path / "mask.png")
    assert Segmenter().fit([IMAGE], [path], colors=colors).score([IMAGE], [path]) > 0.9


def test_copies_predict_the_same(model, tmp_path):
    sightkit.save(model, path := tmp_path / "m")
    expected = model.predict_proba([IMAGE])
    for other in (
        *(sightkit.load(path, mmap=m) for m in (0, 1)),
        pickle.loads(pickle.dumps(model)),
    ):
        assert_array_equal(other.predict_proba([IMAGE]), expected)
        assert other.names_ == model.names_


@pytest.mark.parametrize(
    ("part", "name", "change"),
    [
        ("", "classes_", lambda own: own[:2]),
        ("", "gains_", lambda own: own[1:]),
        ("", "centre_", lambda own: own * np.nan),
        ("", "region_size_", lambda own: own + 1),
        ("", "max_side_", lambda _: -1),
        ("", "colors_", lambda _: {1: 2}),
        ("", "classifier_", lambda _: None),
        ("features_", "axes_", lambda own: own[1:]),
        ("features_", "axes_", lambda own: [axes[1:] for axes in own]),
        ("features_", "axes_", lambda own: [axes[:, 1:] for axes in own]),
        ("features_", "parts_", lambda own: own[::-1]),
        ("prior_", "coef_", lambda own: own[:, 1:]),
        ("classifier_", "support_vectors_", lambda own: own[:, 1:]),
        ("classifier_", "dual_coef_", lambda own: own[:, 1:]),
        ("classifier_", "intercept_", lambda own: own[1:]),
    ],
)
def test_a_model_whose_arrays_disagree_is_refused(model, part, name, change, tmp_path):
    model = copy.deepcopy(model)
    owner = getattr(model, part) if part else model
    setattr(owner, name, change(getattr(owner, name)))
    sightkit.save(model, tmp_path / "m")
    with pytest.raises(ValueError, match="is damaged"):
        sightkit.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("masks", "options", "message"),
    [
        (MASK, {}, "put a single one in a list"),
        ([MASK, MASK], {}, "one mask for each of the 1 images"),
        ([MASK[1:]], {}, "mask 0 is 128 × 95 pixels, but image 0 is 128 × 96"),
        ([MASK / 2], {}, "fractions"),
        ([MASK - 1.0], {}, "from -1.0"),
        ([0 * MASK + 255], {}, "no pixel has a label"),
        ([255 * (MASK > 0)], {}, "only the class 0"),
        ([MASK], {"names": "abc"}, "names must be a list"),
        ([MASK], {"names": {"grass": 0}}, "a class in names"),
        ([MASK], {"colors": {0: (1, 2, 3)}}, "colors must be a dict from"),
    ],
)
def test_bad_masks(masks, options, message):
    model = Segmenter()
    with pytest.raises(ValueError, match=message):
        model.fit([IMAGE], masks, **options)
    with pytest.raises(NotFittedError):
        model.predict([IMAGE])


@pytest.mark.parametrize(
    "options",
    [
        {"features": "sift"},
        {"features": 3},
        {"features": BagOfWords(DenseSIFT(), levels=1)},
        {"region_size": 1},
        {"max_side": 0},
        {"smoothing": -1},
        {"C": 0},
    ],
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Segmenter(**options).fit([IMAGE], [MASK])


def test_images_too_small_for_texture_are_learned_by_tone():
    image = picture(0, 3, 40) // 8 + np.uint8([0] * 20 + [200] * 20)
    assert Segmenter().fit([image], [image > 99]).score([image], [image > 99]) > 0.9


def test_msrc21(real_data):
    train, val = (datasets.load_masks(real_data("msrc21"), split) for split in ("train", "val"))
    scores = Segmenter().fit(**train.for_training()).evaluate(val.images, val.masks)
    assert scores.pixel_accuracy > 0.78
    assert scores.class_accuracy > 0.68


def test_a_longer_crop_keeps_the_magnification_and_a_resized_one_the_frame():
    crops = [patchwork(n, 96, 400) for n in range(10)]
    model = Segmenter().fit(*zip(*crops, strict=True))
    assert (model.max_side_, model.usual_shape_) == (320, (96, 400))
    image, mask = patchwork(99, 96, 1600)
    assert model.score([image], [mask]) > 0.85
    enlarged = [part.repeat(3, 0).repeat(3, 1) for part in patchwork(98, 96, 400)]
    assert model.score(*zip(enlarged, strict=True)) > 0.85
