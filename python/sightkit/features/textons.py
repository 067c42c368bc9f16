"""Filter responses as local features. Their visual words are textons."""

from collections.abc import Sequence

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_number, check_whole
from sightkit._base.estimators import Estimator
from sightkit.features.local import LocalFeatures
from sightkit.io.images import ImageSource, read_image

_WEBER_UNIT = 2.0  # Grey levels.
_TONE_UNIT = 64.0


class Textons(Estimator):
    """Responses to a bank of Gaussian derivatives, as float32 descriptors.

    Each scale gives the smoothed brightness, five first and second derivatives, and with `color`
    two smoothed opponent colours. The derivatives at a point are scaled to the logarithm of their
    length, so that strong edges do not take all the words (Malik, Belongie, Leung and Shi 2001).

    Parameters
    ----------
    scales : sequence of float
        Standard deviations, from 0.5 to 256 pixels.
    step : int
        Pixels from one descriptor to the next.
    color : bool
    """

    def __init__(
        self, scales: Sequence[float] = (1, 2, 4), step: int = 2, *, color: bool = False
    ) -> None:
        self.scales = scales
        self.step = step
        self.color = color

    def extract(self, image: ImageSource) -> LocalFeatures:
        """The filters' responses at every `step` pixels."""
        pixels, step = read_image(image), check_whole(self.step, "step", 1)
        scales = np.array([check_number(s, "each of scales", 0.5) for s in np.ravel(self.scales)])
        if not len(scales):
            raise ValueError("scales must hold at least one scale")
        compression = _native.core.Compression(_WEBER_UNIT, _TONE_UNIT)
        responses = _native.core.filter_bank(pixels, scales, step, bool(self.color), compression)
        x, y = (np.arange(step // 2 + 0.5, side, step) for side in pixels.shape[1::-1])
        xy = np.empty((len(y), len(x), 2), np.float32)
        xy[..., 0], xy[..., 1] = x, y[:, None]
        return LocalFeatures(responses, xy.reshape(-1, 2), (pixels.shape[1], pixels.shape[0]))
