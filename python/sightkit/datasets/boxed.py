"""What every reader of boxes returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import box_areas
from sightkit._base.rows import Doubles
from sightkit.datasets.parsing.names import clean_name

Id: TypeAlias = int | str

_PER_IMAGE = ("images", "image_ids", "boxes", "labels", "difficult", "crowd", "areas")


@dataclass(eq=False)
class BoxedImages:
    """Images, and the objects in each. Every list has one item for each image.

    Attributes
    ----------
    images : list of paths
    image_ids : list of int or str
        COCO's ids. Otherwise a file's name without its suffix, as a number if it is one.
    boxes : list of arrays, objects × 4
        (x0, y0, x1, y1) on pixel edges from 0, in the upright image.
    labels : list of lists of str
    difficult, crowd : lists of arrays of bool
        Such a box counts as neither an object nor background. A crowd's covers many objects.
    areas : list of arrays
        In pixels: of an object's outline where COCO gives it, and otherwise of its box.
    categories : dict
        The name of each category id.
    ignored : dict
        Why each other entry of the data set was left out.
    source : str
        Which part of which data set this is, if the reader had to choose.
    """

    images: list[Path] = field(default_factory=list)
    image_ids: list[Id] = field(default_factory=list)
    boxes: list[Doubles] = field(default_factory=list)
    labels: list[list[str]] = field(default_factory=list)
    difficult: list[NDArray[np.bool_]] = field(default_factory=list)
    crowd: list[NDArray[np.bool_]] = field(default_factory=list)
    areas: list[Doubles] = field(default_factory=list)
    categories: dict[Id, str] = field(default_factory=dict)
    ignored: dict[Path, str] = field(default_factory=dict)
    source: str = ""

    def __len__(self) -> int:
        return len(self.images)

    @property
    def category_ids(self) -> dict[str, Id]:
        """The id of each name."""
        return {name: number for number, name in self.categories.items()}

    def add(
        self,
        image: Path,
        boxes: ArrayLike,
        labels: Sequence[str],
        *,
        image_id: Id | None = None,
        difficult: ArrayLike = False,
        crowd: ArrayLike = False,
        areas: ArrayLike | None = None,
    ) -> None:
        """Append one image with its objects."""
        corners = np.array(boxes, float).reshape(-1, 4)
        self.images.append(image)
        self.image_ids.append(as_id(clean_name(image.stem)) if image_id is None else image_id)
        self.boxes.append(corners)
        self.labels.append(list(labels))
        self.difficult.append(np.full(len(corners), difficult, bool))
        self.crowd.append(np.full(len(corners), crowd, bool))
        self.areas.append(box_areas(corners) if areas is None else np.array(areas, float))

    def take(self, positions: Sequence[int]) -> Self:
        """Only the images at these positions."""
        lists: dict[str, Any] = {
            name: [getattr(self, name)[i] for i in positions] for name in _PER_IMAGE
        }
        return replace(self, **lists)

    def for_training(self) -> dict[str, Any]:
        """The arguments of a detector's `fit`. Difficult boxes and crowds go to `ignore`."""
        aside = [hard | crowd for hard, crowd in zip(self.difficult, self.crowd, strict=True)]
        return {
            "images": self.images,
            "boxes": [boxes[~out] for boxes, out in zip(self.boxes, aside, strict=True)],
            "labels": [
                [names[i] for i in np.flatnonzero(~out)]
                for names, out in zip(self.labels, aside, strict=True)
            ],
            "ignore": [boxes[out] for boxes, out in zip(self.boxes, aside, strict=True)],
        }


def as_id(value: Any) -> Id:
    """7, 7.0, "7" and "007" are one id."""
    if type(value) is int:
        return value
    if not isinstance(value, str | float):
        raise ValueError(f"{value!r:.40} is not an id")
    text = str(value).strip()
    digits = text.removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() else text
