"""A detector's training data."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.boxes import check_boxes
from sightkit._base.checks import check_names
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import check_images


class Scene(NamedTuple):
    """A training image."""

    image: Any
    boxes: Doubles  # Of its objects.
    classes: Ids
    ignored: Doubles  # Boxes that are neither an object nor background.


def check_scenes(
    images: Any, boxes: Any, labels: Any, ignore: Any
) -> tuple[NDArray[Any], list[Scene]]:
    """The classes, and the arguments of `fit` by image."""
    images = check_images(images)
    labels = ["object"] * len(images) if labels is None else labels
    ignore = [[]] * len(images) if ignore is None else ignore
    for name, values in (("boxes", boxes), ("labels", labels), ("ignore", ignore)):
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != len(images):
            raise ValueError(f"{name} must have one entry for each of the {len(images)} images")
    corners = [check_boxes(own, f"boxes[{i}]") for i, own in enumerate(boxes)]
    names: list[Any] = []
    for i, (own, given) in enumerate(zip(corners, labels, strict=True)):
        given = [given] * len(own) if np.ndim(given) == 0 else list(given)
        if len(given) != len(own):
            raise ValueError(f"image {i} has {len(own)} boxes but {len(given)} labels")
        names += given
    if not names:
        raise ValueError("a detector needs at least one box to learn from")
    check_names(names, "label")
    classes, codes = np.unique(names, return_inverse=True)
    each = np.split(codes, np.cumsum([len(own) for own in corners])[:-1])
    ignored = [check_boxes(own, f"ignore[{i}]") for i, own in enumerate(ignore)]
    return classes, list(map(Scene, images, corners, each, ignored))
