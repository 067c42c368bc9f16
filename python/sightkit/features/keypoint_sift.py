"""SIFT at keypoints, by OpenCV."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit._base.checks import check_choice, check_number, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.extras import import_extra
from sightkit._base.rows import Floats
from sightkit.features import keypoints
from sightkit.features.base import LARGEST_SIDE, with_channels
from sightkit.features.local import LocalFeatures
from sightkit.io.images import ImageSource, Pixels, read_image
from sightkit.io.sizes import upright_size

_LENGTH = 512
_SMALLEST_SIDE = 8
_FAINTEST = 0.2  # An image that spans less of the grey levels than this is mostly noise.
# OpenCV counts from the first pixel's centre, and its doubled image is a quarter pixel off.
_DOG_SHIFT, _SHIFT = 0.25, 0.5


class KeypointSIFT(Estimator):
    """128-value SIFT descriptors as uint8, each with its position, scale and angle.

    It needs the `opencv` extra.

    Parameters
    ----------
    detector : "dog", "harris" or "mser"
        Blobs by the difference of Gaussians, corners at several scales, or stable regions.
    max_features : int or None
        Keep only this many, the strongest.
    max_side : int or None
        Shrink a larger image first. Positions and scales are still in the given image's pixels.
    root : bool
        RootSIFT: take square roots, so that Euclidean distance becomes Hellinger distance.
    upright : bool
        Give every keypoint the angle 0. That tells more apart, if no image is turned.
    contrast : float
        OpenCV's `contrastThreshold` for "dog", as a share of the range of grey levels that the
        image uses. A lower one gives more keypoints.
    """

    def __init__(
        self,
        detector: str = "dog",
        *,
        max_features: int | None = 4000,
        max_side: int | None = 1024,
        root: bool = True,
        upright: bool = False,
        contrast: float = 0.04,
    ) -> None:
        self.detector = detector
        self.max_features = max_features
        self.max_side = max_side
        self.root = root
        self.upright = upright
        self.contrast = contrast

    def extract(self, image: ImageSource) -> LocalFeatures:
        """A flat or tiny image has no features."""
        check_choice(self.detector, "detector", ["dog", *keypoints.DETECTORS])
        most = 0 if self.max_features is None else check_whole(self.max_features, "max_features", 1)
        contrast = check_number(self.contrast, "contrast", 0)
        grey, size = _read_grey(image, self.max_side)
        frames, values = self._describe(grey, most, contrast)
        stretch = np.divide(size, grey.shape[::-1], dtype=np.float32)
        if self.root:
            values = np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1)) * _LENGTH
        return LocalFeatures(
            np.minimum(values + 0.5, 255).astype(np.uint8),
            frames[:, :2] * stretch,
            size,
            frames[:, 2] * (stretch.mean() / 2),
            np.radians(frames[:, 3]),
        )

    def _describe(self, grey: Pixels, most: int, contrast: float) -> tuple[Floats, Floats]:
        """Rows of x, y, diameter and degrees, and the descriptors."""
        cv2 = import_extra("cv2", "opencv")
        # Upright keypoints are thinned first, and counted afterwards.
        sift = cv2.SIFT_create(
            0 if self.upright else most, contrastThreshold=contrast * _range_used(grey)
        )
        is_dog = self.detector == "dog"
        points: Any = ()
        if min(grey.shape) < _SMALLEST_SIDE or grey.min() == grey.max():
            pass
        elif is_dog and not self.upright:
            points, values = sift.detectAndCompute(grey, None)
        else:
            if is_dog:
                points = keypoints.stood_up(sift.detect(grey))
            else:
                points = keypoints.detect(grey, self.detector, most, bool(self.upright))
            if points:
                points, values = sift.compute(grey, points)
        if not points:
            return np.empty((0, 4), np.float32), np.empty((0, 128), np.float32)
        frames = np.array([(*p.pt, p.size, p.angle, p.response) for p in points], np.float32)
        frames[:, :2] += _DOG_SHIFT if is_dog else _SHIFT
        order = np.argsort(-frames[:, 4], kind="stable")[: most or None]  # OpenCV keeps all ties.
        return frames[order, :4], values[order]


def _read_grey(image: ImageSource, max_side: int | None) -> tuple[Pixels, tuple[int, int]]:
    """With the size that the image had before it was shrunk."""
    if isinstance(image, str | os.PathLike):
        pixels = read_image(image, max_side)
        is_shrunk = max(pixels.shape[:2]) == max_side
        size = upright_size(image) if is_shrunk else (pixels.shape[1], pixels.shape[0])
    else:
        whole = with_channels(read_image(image), color=False)
        pixels, size = read_image(whole, max_side), (whole.shape[1], whole.shape[0])
    if pixels.shape[0] * pixels.shape[1] > LARGEST_SIDE**2 // 2:
        raise ValueError(
            f"SIFT on {size[0]}×{size[1]} pixels would need over 8 GB; give a smaller max_side"
        )
    return with_channels(pixels, color=False), size


def _range_used(grey: NDArray[np.uint8]) -> float:
    """So that a dark or hazy photograph has the keypoints of a clear one."""
    return max((int(grey.max()) - int(grey.min())) / 255, _FAINTEST)
