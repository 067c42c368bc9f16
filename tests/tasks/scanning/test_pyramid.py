import numpy as np
import pytest

from sightkit import _native
from sightkit.tasks.scanning.template import mirror
from tests.pictures import picture
from tests.reference.scanning import pyramid_level


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("size", [(97, 131), (16, 193), (1, 1)])
def test_levels_match_numpy(every_level, size, color):
    image = picture(0, *size, color)
    pyramid = _native.core.Pyramid(image, 2.9, 2, 3, 1, range(8))
    for level in range(8):
        expected = pyramid_level(image, 2.9 * 2 ** (level / 2), 3, 1)
        assert pyramid.cells(level).shape == expected.shape
        errors = np.abs(pyramid.cells(level) - expected)
        # Where two colours change equally, rounding chooses between them.
        assert np.quantile(errors, 0.99) < 0.6
        assert errors.mean() < 0.3


def test_a_flipped_image_has_mirrored_cells():
    image = picture(1, 60, 96)
    cells, flipped = (
        _native.core.Pyramid(np.ascontiguousarray(pixels), 6, 1, 2, 2, [0]).cells(0)
        for pixels in (image, image[:, ::-1])
    )
    assert np.abs(mirror(cells).astype(int) - flipped).max() <= 1


def test_a_flat_image_has_no_features():
    cells = _native.core.Pyramid(np.full((50, 50), 9, np.uint8), 7.3, 1, 0, 0, [0]).cells(0)
    assert not cells.any()


def test_a_huge_pyramid_is_refused():
    with pytest.raises(ValueError, match="too large"):
        _native.core.Pyramid(np.zeros((100, 100), np.uint8), 1e-3, 1, 0, 0, [0])
