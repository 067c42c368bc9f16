"""An image's local features in the form that matching takes, from whatever the user gave."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.boxes import check_boxes
from sightkit._base.rows import Doubles, Floats, Rows
from sightkit.features.keypoint_sift import KeypointSIFT
from sightkit.features.local import Extractor, LocalFeatures, check_local

Size = tuple[float, float]

UNPLACED = (0.0, 0.0)
_LARGEST_SIDE = 1e9


class Keypoints(NamedTuple):
    descriptors: Rows
    frames: Floats  # Rows of x, y, scale and angle. An unknown scale is 0.
    size: Size  # UNPLACED if the descriptors came without positions.

    def within(self, box: Doubles) -> "Keypoints":
        kept = is_within(self.frames, box)
        return Keypoints(self.descriptors[kept], self.frames[kept], self.size)


def is_within(points: Rows, box: Doubles) -> Any:
    return ((points[:, :2] >= box[:2]) & (points[:, :2] <= box[2:])).all(axis=1)


def check_box(box: ArrayLike) -> Doubles:
    if np.shape(box) != (4,):
        raise ValueError(f"box must be (x0, y0, x1, y1), not {box!r}")
    checked: Doubles = check_boxes(np.reshape(box, (1, 4)), "box")[0]
    return checked


def check_extractor(features: Any) -> Extractor | None:
    if isinstance(features, str) and features == "auto":
        return KeypointSIFT()
    if features is None or hasattr(features, "extract"):
        return features  # type: ignore[no-any-return]
    raise ValueError(
        f"features must be 'auto', an extractor such as KeypointSIFT(), or None, not {features!r}"
    )


def find_keypoints(extractor: Extractor | None, item: Any) -> Keypoints:
    """`item` is local features, or else an image, or without an extractor bare descriptors."""
    if not isinstance(item, LocalFeatures):
        if extractor is not None:
            item = extractor.extract(item)
        elif item is not None and np.ndim(item) != 2 and np.size(item):
            raise ValueError(
                "with features=None, each item must be LocalFeatures or a matrix of descriptors, "
                f"not this {type(item).__name__}"
            )
    local = check_local(item)
    frames = np.zeros((len(local), 4), np.float32)
    if len(local.xy) < len(local):
        return Keypoints(local.descriptors, frames, UNPLACED)
    sides = np.asarray(local.image_size, float)
    if sides.shape != (2,) or not 0 < sides.min() <= sides.max() < _LARGEST_SIDE:
        raise ValueError(f"image_size must be a width and a height, not {local.image_size!r}")
    frames[:, :2] = local.xy
    if len(local) and not (local.xy.min() >= -1 and (local.xy <= sides + 1).all()):
        raise ValueError(
            f"xy reaches from {local.xy.min(axis=0)} to {local.xy.max(axis=0)}, which is outside "
            f"image_size, a width and a height of {local.image_size!r}"
        )
    if local.scales is not None and local.angles is not None:
        if not np.shape(local.scales) == np.shape(local.angles) == (len(local),):
            raise ValueError(f"{len(local)} descriptors need as many scales and as many angles")
        frames[:, 2], frames[:, 3] = local.scales, local.angles
        if not (np.isfinite(frames).all() and frames[:, 2].min() > 0):
            raise ValueError("scales must be positive, and they and the angles finite")
    return Keypoints(local.descriptors, frames, (float(sides[0]), float(sides[1])))
