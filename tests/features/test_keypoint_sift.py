import sys

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from sightkit import VLAD, BagOfWords, FisherVector, KeypointSIFT, load, match_images, save
from tests.programs import run_python
from tests.reference.retrieve import corner_error
from tests.views import OBLIQUE, SIZE, poster, view_of

DETECTORS = ["dog", "harris", "mser"]


def test_descriptors_are_opencvs():
    image = poster(0)
    image[0, :2] = 0, 255
    points, values = cv2.SIFT_create().detectAndCompute(image, None)
    plain, root = (KeypointSIFT(root=root).extract(image) for root in (False, True))
    order = np.argsort([-point.response for point in points], kind="stable")
    np.testing.assert_array_equal(plain.descriptors, values[order])
    expected = 512 * np.sqrt(values / values.sum(axis=1, keepdims=True))[order]
    assert root.descriptors.dtype == np.uint8
    np.testing.assert_allclose(root.descriptors, expected.clip(0, 255), atol=0.51)


def test_a_blob_is_found_where_it_lies_and_at_its_size():
    y, x = np.mgrid[:96, :128] + 0.5
    found = KeypointSIFT().extract(np.exp(-((x - 70) ** 2 + (y - 40) ** 2) / (2 * 6**2)))
    np.testing.assert_allclose(found.xy[0], [70, 40], atol=0.15)
    assert found.scales[0] == pytest.approx(6, rel=0.15)


@pytest.mark.parametrize("detector", DETECTORS)
def test_keypoints_survive_a_turn_and_a_zoom(detector):
    found = match_images(poster(0), view_of(poster(0)), features=KeypointSIFT(detector))
    assert corner_error(found.homography, OBLIQUE, SIZE) < 3


@pytest.mark.parametrize("detector", DETECTORS)
def test_limits(detector):
    found = KeypointSIFT(detector, max_features=20, upright=True).extract(poster(0))
    assert found.descriptors.shape == (20, 128)
    assert not found.angles.any()
    for shape in [(1, 1), (7, 300), (9, 9), (64, 64)]:
        empty = KeypointSIFT(detector).extract(np.full(shape, 90, np.uint8))
        assert (empty.descriptors.shape, empty.xy.shape) == ((0, 128), (0, 2))


def test_positions_are_in_the_upright_image_at_its_full_size(tmp_path):
    exif, large = Image.Exif(), Image.fromarray(poster(0)).resize((960, 720))
    exif[ExifTags.Base.Orientation] = 6
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", exif=exif)
    for image in (tmp_path / "a.jpg", large):
        found = KeypointSIFT(max_side=300).extract(image)
        assert found.image_size == (960, 720)
        assert (
            corner_error(match_images(poster(0), found).homography, np.diag([3, 3, 1]), SIZE) < 1.5
        )


def test_a_dark_photograph_keeps_its_keypoints():
    assert len(KeypointSIFT().extract(poster(0) // 4)) > 0.8 * len(
        KeypointSIFT().extract(poster(0))
    )


@pytest.mark.parametrize("kind", [BagOfWords, VLAD, FisherVector])
def test_as_the_features_of_an_encoder(kind, tmp_path):
    images = [poster(seed, (160, 120)) for seed in range(4)]
    size = (
        {"n_components": 4}
        if kind is FisherVector
        else {"n_words": 100 if kind is BagOfWords else 4}
    )
    save(kind(KeypointSIFT(), random_state=0, **size).fit(images), tmp_path / "m")
    encoder = load(tmp_path / "m")
    turned = encoder.transform([*map(np.rot90, images), np.zeros((20, 20), np.uint8)])
    assert np.isfinite(turned).all()
    assert (turned[:4] @ encoder.transform(images).T).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_bad_settings_and_a_missing_extra_are_named(monkeypatch):
    for name, value in [
        ("detector", "orb"),
        ("max_features", 0),
        ("contrast", -1),
        ("max_side", 0),
    ]:
        with pytest.raises(ValueError, match=name):
            KeypointSIFT(**{name: value}).extract(poster(0))
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match="'opencv' extra"):
        KeypointSIFT().extract(poster(0))


def test_in_a_forked_child():
    result = run_python("""
        import multiprocessing, numpy as np, sightkit
        def count(_):
            noise = np.random.default_rng(0).random((200, 200))
            return len(sightkit.KeypointSIFT().extract(noise))
        before = count(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(count, [0]) == [before], before > 0)
    """)
    assert result.stdout.split() == ["True", "True"]
