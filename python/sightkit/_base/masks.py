"""Label maps, which hold a class number for each pixel, and the masks of single objects."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

LabelMap: TypeAlias = NDArray[np.uint8]
Masks: TypeAlias = NDArray[np.bool_]

VOID = 255  # A pixel without a label.


def check_label_map(values: Any, name: str) -> LabelMap:
    labels = np.asarray(values)
    if labels.shape[2:] == (1,):
        labels = labels[:, :, 0]
    if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biuf":
        found = repr(values) if labels.ndim == 0 else f"{labels.shape} of {labels.dtype}"
        raise ValueError(f"{name} must be an H×W array of class numbers, not {found}")
    if labels.dtype.kind == "b":
        return np.asarray(labels != 0, np.uint8)  # Pillow's true is a byte of 255.
    if labels.dtype != np.uint8:
        low, high = labels.min(), labels.max()
        if not 0 <= low <= high <= VOID:
            raise ValueError(
                f"{name} has values from {low} to {high}; classes run from 0 to 254, "
                'and 255 means "ignore"'
            )
        if labels.dtype.kind == "f" and (labels % 1).any():
            raise ValueError(f"{name} has fractions, as if antialiased; classes are whole numbers")
    return labels.astype(np.uint8, copy=False)


def check_object_masks(values: Any, name: str) -> Masks:
    """The masks of one image's objects, as n × H × W. There may be none."""
    try:
        masks = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must all have the size of their image") from None
    if masks.ndim in (1, 3) and len(masks) == 0:
        return np.empty((0, 0, 0), bool)
    if masks.ndim != 3 or masks.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of objects × H × W, not {masks.shape}")
    if masks.dtype != bool:
        for number, mask in enumerate(masks):
            if ((mask != 0) & (mask != mask.max(initial=0))).any() or (mask % 1).any():
                raise ValueError(
                    f"{name}, object {number}: it has values between off and on, as if antialiased"
                )
    return masks.astype(bool, copy=False)
