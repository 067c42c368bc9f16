import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sightkit.io.images import resized
from tests.matrices import SEEDS
from tests.pictures import picture
from tests.reference import features

SIZES = st.tuples(st.integers(1, 90), st.integers(1, 90))


@pytest.mark.usefixtures("every_level")
@given(SEEDS, SIZES, SIZES, st.booleans())
def test_resizing_agrees_with_numpy(seed, shape, size, color):
    image = np.random.default_rng(seed).integers(0, 256, shape + (3,) * color, np.uint8)
    assert_allclose(resized([image], size, color)[0], features.resize(image, *size), atol=0.501)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("size", [(700, 500), (16, 16), (333, 20), (1001, 777)])
@pytest.mark.parametrize(("mode", "color"), [("L", False), ("RGB", True)])
def test_resizing_agrees_with_pillow(size, mode, color):
    images = [picture(0, 500, 700, color=True) // 2 + 64, picture(1, 37, 41) // 2 + 64]
    for image, ours in zip(images, resized(images, size, color), strict=True):
        theirs = Image.fromarray(image).resize(size, Image.Resampling.BICUBIC).convert(mode)
        assert_allclose(ours, np.int16(theirs), atol=1)


def test_grey_is_pillows():
    image = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)
    assert_array_equal(resized([image], (60, 50), False)[0], Image.fromarray(image).convert("L"))
