"""What every extractor of local features returns."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sightkit._base.rows import Floats, Rows, check_rows
from sightkit.io.images import ImageSource

NO_POSITIONS = np.empty((0, 2), np.float32)


@dataclass(frozen=True, eq=False)
class LocalFeatures:
    """The descriptors of one image.

    Attributes
    ----------
    descriptors : array, n × length
    xy : array, n × 2
        The centre of each patch. The first pixel covers [0, 1) × [0, 1).
    image_size : (width, height)
    scales : array of n, or None
        For keypoints, the standard deviation in pixels of the blur at which each was described.
    angles : array of n, or None
        For keypoints, the direction of each in radians, from the x axis towards the y axis.
    """

    descriptors: Rows
    xy: Floats
    image_size: tuple[float, float]
    scales: Floats | None = None
    angles: Floats | None = None

    def __len__(self) -> int:
        return len(self.descriptors)


class Extractor(Protocol):
    def extract(self, image: ImageSource) -> LocalFeatures: ...


def check_local(item: Any) -> LocalFeatures:
    """Local features or bare descriptors, checked for the core. Bare ones have no rows in `xy`."""
    is_placed = isinstance(item, LocalFeatures)
    given = item.descriptors if is_placed else item
    if given is None or np.size(given) == 0:  # OpenCV gives None.
        return LocalFeatures(np.empty((0, 0), np.uint8), NO_POSITIONS, (1, 1))
    descriptors = check_rows(given, "descriptors").rows
    if not is_placed:
        return LocalFeatures(descriptors, NO_POSITIONS, (1, 1))
    xy = check_rows(item.xy, "xy").rows.astype(np.float32, copy=False)
    if xy.shape != (len(descriptors), 2):
        raise ValueError(f"xy has shape {xy.shape} for {len(descriptors)} descriptors")
    return LocalFeatures(descriptors, xy, item.image_size, item.scales, item.angles)
