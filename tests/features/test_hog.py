import numpy as np
import pytest
import skimage.data
import skimage.feature
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import HOG
from tests.matrices import SEEDS
from tests.pictures import picture, textures
from tests.reference import features

VARIANTS = ["dalal_triggs", "felzenszwalb", "pyramid"]
SIDES = st.integers(27, 70)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, SIDES, SIDES, st.booleans(), st.integers(1, 9), st.integers(2, 12), st.integers(1, 3))
def test_agrees_with_numpy(seed, height, width, color, cell, bins, size):
    image = picture(seed, height, width, color)
    blocks, cells, pyramid = (
        HOG(cell, bins, variant=v, block_size=size, levels=2).extract(image) for v in VARIANTS
    )
    assert_allclose(blocks, features.hog_blocks(image, cell, bins, size), atol=3e-4)
    assert_allclose(cells, features.hog_cells(image, cell, bins), atol=3e-4)
    assert_allclose(pyramid, features.hog_pyramid(image, cell, bins, 2), atol=3e-4)


def test_is_close_to_scikit_images_which_does_not_interpolate():
    image = skimage.data.camera()[::2, ::2]
    theirs, ours = skimage.feature.hog(image, cells_per_block=(2, 2)), HOG().extract(image).ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.7


@pytest.mark.parametrize("variant", VARIANTS)
def test_nearly_equal_ramps_are_nearly_equal(variant):
    y, x = np.mgrid[-16:16, -16:16]
    ramps = [0.5 + (x * np.cos(t) + y * np.sin(t)) / 42 for t in np.radians([19.9, 20.1])]
    a, b = HOG(variant=variant).fit_transform(ramps)
    assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.99


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (193, 7), (16, 193)])
def test_flat_and_tiny_images_give_zeros(variant, shape):
    image = np.full(shape, 9, np.uint8)
    assert not HOG(variant=variant).extract(image).any()
    assert not HOG(1, variant=variant).extract(image).any()
    assert_array_equal(HOG(variant=variant).fit_transform([image]).max(), 0)


def test_images_are_resized_to_the_usual_size():
    images = [*textures(1, 3, (128, 64))[0], picture(0, 50, 70, True)]
    model = HOG().fit(images)
    assert model.size_ == (64, 128)
    assert model.transform(images).shape == (4, 3780)
    assert_allclose(np.linalg.norm(model.transform(images), axis=1), 1, atol=0.02)
    assert HOG(variant="felzenszwalb").extract(images[0]).shape == (16, 8, 31)
