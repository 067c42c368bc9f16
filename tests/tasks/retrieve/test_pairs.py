from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given

from sightkit import LocalFeatures, match_images
from sightkit.tasks.retrieve.pairs import pair_descriptors
from tests.matrices import SEEDS
from tests.reference import retrieve as plain
from tests.views import OBLIQUE, SIZE, keypoints, poster, seen_again, some_of, view_of

MAPS = {
    "similarity": np.array([[-0.6, -0.5, 310], [0.5, -0.6, 110], [0, 0, 1]]),
    "affine": np.array([[0.9, 0.3, -10], [-0.1, 0.6, 50], [0, 0, 1]]),
    "homography": OBLIQUE,
}


@pytest.mark.parametrize("mutual", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_ratio_and_mutual_tests(every_level, mutual, dtype):
    a, b = (keypoints(seed, 150, 6).descriptors.astype(dtype) for seed in (0, 1))
    found, expected = pair_descriptors(a, b, 0.8, mutual), plain.pairs(a, b, 0.8, mutual)
    assert len(expected[0]) > 10
    assert sorted(zip(*found, strict=True)) == list(zip(*expected, strict=True))


@pytest.mark.parametrize("model", MAPS)
@pytest.mark.parametrize("has_frames", [True, False])
def test_each_map_is_found_among_outliers(every_level, model, has_frames):
    a = keypoints(0, 400)
    b = seen_again(a, MAPS[model], misplaced=0.75)
    found = match_images(a, b if has_frames else replace(b, scales=None), model=model)
    assert plain.corner_error(found.homography, MAPS[model], SIZE) < 0.7
    assert len(found.points) == found.inliers > 0.2 * len(b)
    off = plain.carried(MAPS[model], found.points[:, 0]) - found.points[:, 1]
    assert abs(off).max() < 2


@given(SEEDS)
def test_random_views_match_and_scrambled_ones_do_not(seed):
    generator = np.random.default_rng(seed)
    twist = generator.uniform(0.5, 1.5) * np.exp(1j * generator.uniform(0, 6.28))
    shift = (160 + 120j) * (1 - twist)
    matrix = np.array(
        [[twist.real, -twist.imag, shift.real], [twist.imag, twist.real, shift.imag], [0, 0, 1]]
    )
    matrix[2, :2] = generator.uniform(-4e-4, 4e-4, 2)
    a = keypoints(generator, 300)
    found = match_images(a, seen_again(a, matrix, generator, misplaced=0.5))
    assert plain.corner_error(found.homography, matrix, SIZE) < 2
    assert match_images(a, seen_again(a, matrix, generator, misplaced=1)).homography is None


def test_degenerate_fits_are_rejected(every_level):
    a = replace(keypoints(0), scales=None)
    line, spot = (replace(a, xy=a.xy * kept + 5) for kept in ([0.9, 0], [0, 0]))
    mirror, sliver = replace(a, xy=abs(a.xy - [320, 0])), replace(a, xy=a.xy * [1, 0.05])
    for first, second in [(line, line), (spot, spot), (a, spot), (a, mirror), (a, sliver)]:
        found = match_images(first, second)
        assert not found
        assert (found.homography, found.inliers, found.score) == (None, 0, 0)
    assert match_images(line, line, model="similarity")


def test_a_weak_match_is_given_only_on_request():
    few = some_of(keypoints(0), slice(6))
    assert not match_images(few, few)
    assert 0 < match_images(few, few, min_score=None).score < 0.5


def test_pictures(on_threads):
    found = on_threads(lambda: match_images(poster(0), view_of(poster(0))).homography)
    assert plain.corner_error(found[0], OBLIQUE, SIZE) < 1
    np.testing.assert_array_equal(found[1:], found[:2])
    assert not match_images(poster(0), poster(1))
    assert not match_images(poster(0), np.zeros((1, 1), np.uint8))


def test_the_outline_is_the_other_image_in_the_first():
    found = match_images(poster(0), poster(0)[60:200, 100:260])
    box = [*found.outline.min(axis=0), *found.outline.max(axis=0)]
    np.testing.assert_allclose(box, [100, 60, 260, 200], atol=0.5)


def test_bad_input_is_named():
    a = keypoints(0)
    for name, value in [("model", "rigid"), ("ratio", 2), ("tolerance", 3), ("min_score", 50)]:
        with pytest.raises(ValueError, match=name):
            match_images(a, a, **{name: value})
    for other, message in [
        (keypoints(0, length=8), "descriptors"),
        (replace(a, xy=a.xy * np.nan), "xy"),
        (replace(a, image_size=(240, 320)), "outside"),
        (replace(a, scales=-a.scales), "scales"),
        (LocalFeatures(a.descriptors, a.xy[:5], SIZE), "xy has shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            match_images(a, other)


@pytest.mark.parametrize("scene", ["boat", "graf"])
def test_oxford_affine_beside_opencv(real_data, scene):
    folder = real_data("oxford-affine") / scene
    first = plain.opencv_sift(cv2, folder / "img1.jpg")
    for number in (2, 3):
        truth, other = np.loadtxt(folder / f"H1to{number}p"), folder / f"img{number}.jpg"
        ours = match_images(folder / "img1.jpg", other).homography
        theirs = plain.opencv_homography(cv2, first, plain.opencv_sift(cv2, other))
        errors = [
            plain.corner_error(m, plain.on_pixel_edges(truth), (800, 640)) for m in (ours, theirs)
        ]
        assert errors[0] < min(3, errors[1] + 0.5)
