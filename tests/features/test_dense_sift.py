import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sightkit import DenseSIFT
from tests.matrices import SEEDS
from tests.pictures import texture
from tests.reference import features, vlfeat

PICTURE = texture(np.random.default_rng(0), 120, 150, angle=0.5)


def cosines(a, b):
    a, b = a.astype(float), b.astype(float)
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.usefixtures("every_level")
@given(
    SEEDS,
    st.sampled_from([28, 41, 64, 300]),
    st.integers(28, 70),
    st.integers(1, 13),
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.booleans(),
)
def test_agrees_with_numpy(seed, height, width, step, sizes, root):
    image = texture(np.random.default_rng(seed), height, width)
    found = DenseSIFT(step, sizes, root=root, min_contrast=0).extract(image)
    margins = [3 * (max(sizes) - size) // 2 for size in sizes]
    parts = [
        features.dense_sift(image, step, s, root, m) for s, m in zip(sizes, margins, strict=True)
    ]
    descriptors, xy, _ = map(np.concatenate, zip(*parts, strict=True))
    assert_array_equal(found.xy, xy)
    assert_allclose(found.descriptors, descriptors, atol=1.5 if root else 0.51)
    assert found.image_size == (width, height)


@pytest.mark.parametrize(("step", "size"), [(4, 4), (3, 8)])
def test_agrees_with_vlfeat(step, size):
    theirs, xy = vlfeat.dense_sift(PICTURE, step, size)
    ours = DenseSIFT(step, size, root=False).extract(PICTURE)
    assert_array_equal(ours.xy, xy)
    assert cosines(ours.descriptors, theirs).min() > 0.999


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("shape", [(1, 1), (12, 300), (300, 12), (60, 60)])
def test_a_flat_or_tiny_image_has_no_features(shape):
    found = DenseSIFT().extract(np.full(shape, 77, np.uint8))
    assert (found.descriptors.shape, found.xy.shape) == ((0, 128), (0, 2))


def test_faint_noise_is_not_magnified():
    image = PICTURE.copy()
    image[:, :75] = 100 + (np.random.default_rng(0).random((120, 75)) < 0.05)
    found = DenseSIFT().extract(image)
    assert not found.descriptors[found.xy[:, 0] < 60].any()
    assert_allclose(np.linalg.norm(found.descriptors[found.xy[:, 0] > 80], axis=1), 512, atol=3)


@pytest.mark.parametrize("degrees", [0, 20, 45, 180])
def test_nearly_equal_ramps_are_nearly_equal(degrees):
    y, x = np.mgrid[-15:15, -15:15]
    angles = np.radians([degrees - 0.1, degrees + 0.1])
    a, b = (DenseSIFT().extract(0.5 + (x * np.cos(t) + y * np.sin(t)) / 45) for t in angles)
    assert cosines(a.descriptors, b.descriptors).min() > 0.97


def test_grey_stored_as_colour_is_the_same():
    grey, colour = (DenseSIFT().extract(image) for image in (PICTURE, np.dstack([PICTURE] * 3)))
    assert_array_equal(grey.descriptors, colour.descriptors)


def test_twelve_bits_in_sixteen_are_as_good_as_eight(tmp_path):
    Image.fromarray(PICTURE.astype(np.uint16) * 16).save(tmp_path / "camera.tif")
    deep, plain = (DenseSIFT().extract(image) for image in (tmp_path / "camera.tif", PICTURE))
    assert cosines(deep.descriptors, plain.descriptors).min() > 0.995


@pytest.mark.parametrize(
    "options", [{"step": 0}, {"bin_sizes": ()}, {"bin_sizes": (4, 2.5)}, {"min_contrast": -1}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DenseSIFT(**options).extract(PICTURE)
