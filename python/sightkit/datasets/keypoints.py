"""COCO keypoints: x, y and a visibility for each point that a category names."""

import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sightkit._base.rows import Doubles
from sightkit.datasets.boxed import Id, as_id
from sightkit.datasets.coco import CocoFile, read_coco
from sightkit.datasets.parsing.entries import Entry, as_corners, as_flag, as_number
from sightkit.datasets.parsing.names import class_name


@dataclass(eq=False)
class KeypointImages:
    """One entry for each instance, so an image with several appears several times.

    Attributes
    ----------
    images : list of paths
    image_ids : list of int or str
    keypoints : array, n × parts × 2
        (x, y) as the file has them; NaN where a point is not labelled.
    boxes : array, n × 4
        (x0, y0, x1, y1): the file's, or else that around the keypoints.
    alone : array of bool
        Whether the image has no other instance, with keypoints or without.
    names : list of str, or None
    skeleton : list of pairs, or None
        Positions of keypoints, from 0.
    ignored : dict
        What was left out of each image.
    source : str
        Which part of which data set this is, if the reader had to choose.
    """

    images: list[Path]
    image_ids: list[Id]
    keypoints: Doubles
    boxes: Doubles
    alone: NDArray[np.bool_]
    names: list[str] | None = None
    skeleton: list[tuple[int, int]] | None = None
    ignored: dict[Path, str] = field(default_factory=dict)
    source: str = ""

    def __len__(self) -> int:
        return len(self.images)

    def take(self, positions: list[int]) -> Self:
        """Only the instances at these positions."""
        return replace(
            self,
            images=[self.images[i] for i in positions],
            image_ids=[self.image_ids[i] for i in positions],
            keypoints=self.keypoints[positions],
            boxes=self.boxes[positions],
            alone=self.alone[positions],
        )


def load_coco_keypoints(
    path: str | os.PathLike[str], images: str | os.PathLike[str] | None = None
) -> KeypointImages:
    """The instances in a COCO file. `images` is as for `load_coco`."""
    file = read_coco(Path(path), None if images is None else Path(images))
    reader, ignored, rows = _Instances(file), dict[Path, str](), []
    groups = file.grouped(reader.read)
    if reader.category is None:
        raise ValueError(f"{path} has no labelled keypoints, other than those of crowds")
    posed = reader.labels | {
        one["name"] for one in file.categories.values() if one.get("keypoints")
    }
    for key, objects in groups.items():
        instances, image = [one[1:] for one in objects if one[0] in posed], file.images[key]
        rows += [(image, key, *one, len(instances) == 1) for *one, fault in instances if not fault]
        if faults := sorted({fault for *_, fault in instances if fault}):
            ignored[image] = " and ".join(faults)
        elif not instances:
            ignored[image] = "no instance"
    paths, ids, points, boxes, alone = map(list, zip(*rows, strict=True))
    try:
        skeleton = _read_skeleton(reader.category.get("skeleton"), reader.count)
    except ValueError as error:
        raise ValueError(f"{path}, category {reader.category['name']!r}: {error}") from None
    arrays = np.array(points), np.array(boxes), np.array(alone)
    return KeypointImages(paths, ids, *arrays, reader.names, skeleton, ignored)


class _Instances:
    """The first instance with keypoints sets which ones all others must have."""

    def __init__(self, file: CocoFile) -> None:
        self._categories = file.categories
        self.category: Entry | None = None
        self.names: list[str] | None = None
        self.count = 0
        self.labels: set[str] = set()

    def read(self, entry: Entry) -> tuple[Any, Any, str]:
        """Its keypoints and its box, or else why it is left out."""
        if as_flag(entry.get("iscrowd"), "iscrowd"):
            return None, None, "crowds"
        points = _read_points(entry.get("keypoints") or [])
        if np.isnan(points).all():
            return None, None, "instances without keypoints"
        category = self._categories[as_id(entry["category_id"])]
        if category["name"] not in self.labels:
            self._admit(category, len(points))
        if len(points) != self.count:
            raise ValueError(
                f"it has {len(points)} keypoints, but {category['name']!r} has {self.count}"
            )
        box = as_corners(entry.get("bbox") or [0, 0, 0, 0])
        if box[:2] == box[2:]:
            box = [*np.nanmin(points, axis=0), *np.nanmax(points, axis=0)]
        return points, box, ""

    def _admit(self, category: Entry, count: int) -> None:
        listed = category.get("keypoints") or []
        if not isinstance(listed, list):
            raise ValueError(f"its category's 'keypoints' must be names, not {listed!r:.40}")
        names = [class_name(str(name)) for name in listed] or None
        if self.category is None:
            self.category, self.names, self.count = category, names, len(listed) or count
        elif names != self.names:
            raise ValueError(
                f"its category, {category['name']!r}, has other keypoints than "
                f"{self.category['name']!r}; give each of them a file of its own"
            )
        self.labels.add(category["name"])


def _read_points(values: Any) -> Doubles:
    if isinstance(values, list) and all(isinstance(v, list) and len(v) == 3 for v in values):
        values = [value for triple in values for value in triple]
    if not isinstance(values, list) or len(values) % 3:
        raise ValueError(
            f"'keypoints' must list x, y and a visibility for each point, not {values!r:.60}"
        )
    points: list[tuple[float, float]] = []
    for x, y, flag in zip(values[::3], values[1::3], values[2::3], strict=True):
        if not 0 <= (visibility := as_number(flag)) <= 2:
            raise ValueError(
                f"the visibility of its keypoint {len(points) + 1} must be 0, 1 or 2, not {flag}"
            )
        points.append((as_number(x), as_number(y)) if visibility else (math.nan, math.nan))
    return np.array(points)


def _read_skeleton(edges: Any, count: int) -> list[tuple[int, int]] | None:
    """COCO counts from 1. A tool that counts from 0 shows it by using 0."""
    if not edges:
        return None
    if not isinstance(edges, list) or not all(isinstance(e, list) and len(e) == 2 for e in edges):
        raise ValueError(f"'skeleton' must list pairs of numbers, not {edges!r:.60}")
    numbers = np.array([[as_number(end) for end in edge] for edge in edges])
    first = 0 if numbers.min() == 0 else 1
    for edge, is_known in zip(edges, np.isin(numbers - first, range(count)), strict=True):
        if not is_known.all():
            raise ValueError(
                f"the skeleton joins {edge}, but the keypoints are {first} to {count - 1 + first}"
            )
    return [(int(a), int(b)) for a, b in numbers - first]
