"""Harris corners and MSER regions, as keypoints that OpenCV's SIFT can describe.

OpenCV finds both, but gives them no angle and no level of SIFT's pyramid, and corners no scale.
Without those, their descriptors would survive neither a turn nor a zoom.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sightkit._base.extras import import_extra
from sightkit._base.rows import Doubles
from sightkit.io.images import Pixels

_BASE_BLUR, _LAYERS = 1.6, 3  # SIFT's pyramid: its first blur, and its levels to an octave.
_SMALLEST_LEVEL = 24
_HARRIS_STEP, _HARRIS_QUALITY, _HARRIS_WINDOW = math.sqrt(2), 0.001, 5
_BLUR_PER_DIAMETER = 1 / 5  # A descriptor then covers 2.4 times a region's width.
_BINS, _REACH = 36, 7  # Of the histogram of directions, and its patch's radius in samples.


def _harris(cv2: Any, grey: Pixels) -> Doubles:
    found = [np.empty((0, 4))]
    shrink = 1.0
    while min(grey.shape) / shrink >= _SMALLEST_LEVEL:
        size = [round(side / shrink) for side in grey.shape[::-1]]
        level = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        corners, strengths = cv2.goodFeaturesToTrackWithQuality(
            cv2.GaussianBlur(level, (0, 0), 1),
            0,
            _HARRIS_QUALITY,
            _HARRIS_WINDOW,
            None,
            blockSize=_HARRIS_WINDOW,
            useHarrisDetector=True,
        )
        if corners is not None and len(corners):
            xy = (corners.reshape(-1, 2) + 0.5) * np.divide(grey.shape[::-1], size) - 0.5
            blurs = np.full(len(xy), _BASE_BLUR * shrink)
            found.append(np.column_stack([xy, blurs, strengths.ravel()]))
        shrink *= _HARRIS_STEP
    return np.concatenate(found)


def _mser(cv2: Any, grey: Pixels) -> Doubles:
    found = np.array([(*p.pt, p.size, p.size) for p in cv2.MSER_create().detect(grey)])
    found = found.reshape(-1, 4) * [1, 1, _BLUR_PER_DIAMETER, 1]
    found = found[found[:, 2] > 0]
    # A region is often stable at several thresholds, and one of those is enough.
    cells = np.column_stack([found[:, :2] / 2, _LAYERS * np.log2(found[:, 2])]).round()
    distinct: Doubles = found[np.unique(cells, axis=0, return_index=True)[1]]
    return distinct


# Each gives rows of x, y, blur and strength, from the first pixel's centre as OpenCV counts.
DETECTORS = {"harris": _harris, "mser": _mser}


def detect(grey: Pixels, detector: str, most: int, upright: bool) -> list[Any]:
    """OpenCV keypoints. `most` is 0 for all."""
    cv2 = import_extra("cv2", "opencv")
    found = DETECTORS[detector](cv2, grey)
    found = found[np.argsort(-found[:, 3], kind="stable")[: most or None]]
    octaves = int(math.log2(min(grey.shape))) - 2
    levels = np.rint(_LAYERS * np.log2(found[:, 2] / _BASE_BLUR)).clip(0, _LAYERS * octaves - 1)
    octave, layer = np.divmod(levels.astype(int), _LAYERS)
    angles = np.zeros(len(found)) if upright else _main_directions(cv2, grey, found, octave)
    rows = zip(found.tolist(), angles.tolist(), (octave | layer << 8).tolist(), strict=True)
    return [
        cv2.KeyPoint(x, y, 2 * blur, angle, strength, level)
        for (x, y, blur, strength), angle, level in rows
    ]


def stood_up(points: Sequence[Any]) -> list[Any]:
    """With the angle 0, and so without the copies that differed only by their angle."""
    distinct = list({(point.pt, point.size): point for point in points}.values())
    for point in distinct:
        point.angle = 0
    return distinct


def _main_directions(cv2: Any, grey: Pixels, found: Doubles, octaves: Any) -> Doubles:
    """In degrees, the peak of a histogram of the gradients around each point (Lowe 2004)."""
    from scipy.ndimage import gaussian_filter1d, map_coordinates

    steps = np.arange(-_REACH - 1, _REACH + 2) * (4.5 / _REACH)  # In units of the blur.
    offsets = np.stack(np.meshgrid(steps, steps, indexing="ij"))
    patches = np.empty((len(found), *offsets.shape[1:]), np.float32)
    level = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _BASE_BLUR)
    for octave in range(octaves.max(initial=0) + 1):
        x, y, blur, _ = found[octaves == octave].T[..., None, None] / 2**octave
        places = [y + blur * offsets[0], x + blur * offsets[1]]
        patches[octaves == octave] = map_coordinates(level, places, order=1, mode="nearest")
        level = cv2.GaussianBlur(level, (0, 0), _BASE_BLUR * math.sqrt(3))[::2, ::2]
    dx = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]
    dy = patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    weights = np.hypot(dx, dy) * np.exp(-(offsets[:, 1:-1, 1:-1] ** 2).sum(axis=0) / 4.5)
    rows = np.arange(len(found))
    bins = np.rint(np.arctan2(dy, dx) * (_BINS / math.tau)).astype(int) % _BINS
    places = (bins + _BINS * rows[:, None, None]).ravel()
    sums = np.bincount(places, weights.ravel(), _BINS * len(found)).reshape(-1, _BINS)
    sums = gaussian_filter1d(sums.astype(float), 1, mode="wrap")
    peaks = sums.argmax(axis=1)
    before, at, after = (sums[rows, (peaks + step) % _BINS] for step in (-1, 0, 1))
    between = (before - after) / np.minimum(2 * (before - 2 * at + after), -1e-9)
    degrees: Doubles = (peaks + between) * (360 / _BINS) % 360
    return degrees
