import numpy as np
import pytest

from sightkit import BagOfWords, KeypointSIFT
from sightkit.encoders.word_examples import word_examples


def test_the_patch_of_a_keypoint_grows_with_its_scale():
    pytest.importorskip("cv2")
    y, x = np.ogrid[-100:100, -100:100]
    blobs = [np.exp(-(x**2 + y**2) / (2 * radius**2)) for radius in (4, 8)]
    encoder = BagOfWords(KeypointSIFT(upright=True), 1, random_state=0).fit(blobs)
    small, large = (own.boxes[0, 2] - own.boxes[0, 0] for own in word_examples(encoder, blobs))
    assert 4 * 8 < small < 4 * 16
    assert large == pytest.approx(2 * small, rel=0.1)
