import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sightkit.metrics import score_segmentation
from sightkit.metrics.pixels import count_pixels
from tests.matrices import SEEDS


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.integers(1, 200), st.integers(1, 40))
def test_runs_of_any_length_are_counted(seed, length, run):
    generator = np.random.default_rng(seed)
    truth, found = (
        generator.choice(np.uint8([0, 7, 255]), length).repeat(own)[None, :length]
        for own in (run, run + 3)
    )
    expected = np.bincount(256 * truth[0].astype(int) + found[0], minlength=256**2)
    assert_array_equal(count_pixels((truth, found)), expected.reshape(256, 256)[:255])


def test_masks_that_would_be_misread_are_named():
    white = 255 * np.eye(9, dtype=np.uint8)
    with pytest.warns(UserWarning, match="mask > 0"):
        score_segmentation(white, 0 * white)
    with pytest.raises(ValueError, match="colour-coded"):
        score_segmentation(*[np.dstack([white] * 3)] * 2)
