"""Reading detections, and finding the image and the class that each names."""

import filecmp
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np

from sightkit._base.boxes import Detections
from sightkit.datasets.boxed import BoxedImages, Id, as_id
from sightkit.datasets.parsing.entries import Entry, as_corners, as_number, read_entries, read_json
from sightkit.datasets.parsing.files import read_text
from sightkit.datasets.parsing.finder import path_parts
from sightkit.datasets.parsing.names import class_name, folded, name_key
from sightkit.datasets.parsing.rows import SEPARATORS, column_key, parse_rows
from sightkit.datasets.results.writing import RESULT_COLUMNS
from sightkit.io.tables import unescaped

_CORNERS = RESULT_COLUMNS[3:]
_SIDES = ("x", "y", "width", "height")
_FIELDS = {
    column: field
    for field, columns in {
        "file_name": "image file filename path",
        "image_id": "imageid",
        "category_name": "label class category categoryname classname",
        "category_id": "categoryid classid",
        "score": "confidence score",
        "x0": "x0 xmin left",
        "y0": "y0 ymin top",
        "x1": "x1 xmax right",
        "y1": "y1 ymax bottom",
        "x": "x",
        "y": "y",
        "width": "width w",
        "height": "height h",
    }.items()
    for column in columns.split()
}


def read_results(path: str | os.PathLike[str], data: BoxedImages) -> list[Detections]:
    """The detections in each image of `data`, from COCO results JSON or from CSV.

    Names of files and classes are used where an entry has them, and otherwise its ids. An unknown
    id is an error. Detections in files that are not part of `data` are left out with a warning.
    """
    path, images, classes = Path(path), _Images(data), _Classes(data)
    # Flat lists, since a container for each detection would keep the garbage collector busy.
    numbers, labels = [list[float]() for _ in data.images], [list[str]() for _ in data.images]
    strangers: list[str] = []

    def add(entry: Entry) -> None:
        box, score, label = _read_box(entry), as_number(entry["score"]), classes.name(entry)
        if name := entry.get("file_name"):
            position = images.by_name(str(name))
        elif (position := images.by_id(as_id(entry["image_id"]))) is None:
            raise ValueError(f"the data set has no image {entry['image_id']!r}")
        if position is None:
            strangers.append(str(name))
        else:
            numbers[position] += *box, score
            labels[position].append(label)

    if path.suffix.lower() == ".json" or read_text(path, 256).lstrip()[:1] in ("[", "{"):
        if not isinstance(entries := read_json(path), list):
            raise ValueError(f"{path} must hold a list of results; the truth is given first")
        read_entries(path, "result", enumerate(entries, 1), add)
    else:
        read_entries(path, "line", _read_table(path), add)
    if strangers and not any(labels):
        raise ValueError(f"the data set has none of the images in {path}, such as {strangers[0]}")
    if strangers:
        warnings.warn(
            f"{path}: {len(strangers):,} detections are left out, because the data set lacks their "
            f"images, such as {strangers[0]}",
            stacklevel=2,
        )
    return list(map(_detections, numbers, labels))


def _detections(numbers: list[float], labels: list[str]) -> Detections:
    rows = np.reshape(numbers, (-1, 5))
    order = np.argsort(-rows[:, 4], kind="stable")
    return Detections(rows[order, :4], rows[order, 4], np.array(labels, str)[order])


def _read_box(entry: Entry) -> list[float]:
    if "x0" not in entry:
        return as_corners([entry[key] for key in _SIDES] if "x" in entry else entry["bbox"])
    box = [as_number(entry[key]) for key in _CORNERS]
    if box[0] > box[2] or box[1] > box[3]:
        raise ValueError(f"the box {box} is inverted")
    return box


def _read_table(path: Path) -> Iterator[tuple[int, Entry]]:
    """The rows below the header, with the keys of COCO's results."""
    lines = read_text(path).split("\n")
    at, separator, fields = _find_header(path, lines)
    for line, cells in parse_rows("\n" * at + "\n".join(lines[at:]), separator, path)[1:]:
        if any(cells[len(fields) :]):
            raise ValueError(f"{path}, line {line}: there are more cells than names")
        if sum(map(bool, cells)) > 1 and _fields(cells) != fields:  # A remark has one cell.
            yield line, dict(zip(fields, map(unescaped, cells), strict=False))


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for at, line in enumerate(lines):
        for separator in filter(line.__contains__, SEPARATORS):
            for fields in (_fields(cells) for _, cells in parse_rows(line, separator)):
                if "score" in fields and ({*_CORNERS} <= {*fields} or {*_SIDES} <= {*fields}):
                    return at, separator, fields
    raise ValueError(f"{path} is neither JSON nor CSV with the header {','.join(RESULT_COLUMNS)}")


def _fields(cells: list[str]) -> list[str]:
    return [_FIELDS.get(column_key(cell), "") for cell in cells]


class _Classes:
    def __init__(self, data: BoxedImages) -> None:
        self._names = data.categories
        self._spellings = {folded(name): name for name in self._names.values()}
        self._spellings |= {name: name for name in self._names.values()}

    def name(self, entry: Entry) -> str:
        if entry.get("category_name") not in (None, ""):
            name = class_name(str(entry["category_name"]))
            return self._spellings.get(name) or self._spellings.get(folded(name), name)
        if entry.get("category_id") in (None, ""):
            raise ValueError("it has neither a label nor a 'category_id'")
        key = as_id(entry["category_id"])
        if key not in self._names and key not in self._spellings:
            raise ValueError(f"the data set has no class {key!r}")
        return self._names.get(key) or self._spellings[str(key)]


class _Images:
    """The position in a data set of the image that a result names."""

    def __init__(self, data: BoxedImages) -> None:
        self._paths = data.images
        self._ids, self._stems = defaultdict[Id, list[int]](list), defaultdict[str, list[int]](list)
        for position, (image, key) in enumerate(zip(data.images, data.image_ids, strict=True)):
            self._ids[key].append(position)
            self._stems[name_key(image.stem)].append(position)
        self._places = {image.absolute(): position for position, image in enumerate(data.images)}
        self.by_name = cache(self._by_name)

    def by_id(self, key: Id) -> int | None:
        if key not in self._ids:
            return self.by_name(key) if isinstance(key, str) else None
        return self._only(self._ids[key], key)

    def _by_name(self, name: str) -> int | None:
        """The image whose path has the longest end in common with `name`."""
        if (place := Path(name).absolute()) in self._places:
            return self._places[place]
        parts = [name_key(part) for part in reversed(path_parts(name))] or [""]
        stem = parts[0].rpartition(".")[0]
        alike = self._stems.get(stem, []) + self._stems.get(parts[0], [])
        alike = alike or self._ids.get(as_id(name), [])
        if os.path.isfile(name):  # noqa: PTH113 - Another split may have a file of this name.
            alike = [i for i in alike if not self._paths[i].is_file() or self._is_copy(i, name)]

        def shared(position: int) -> int:
            own = [name_key(part) for part in reversed(self._paths[position].absolute().parts)]
            return sum(takewhile(bool, map(str.__eq__, own, parts)))

        most = max(map(shared, alike), default=0) if len(alike) > 1 else None
        alike = [i for i in alike if most is None or shared(i) == most]
        return self._only(alike, name) if alike else None

    def _is_copy(self, position: int, name: str) -> bool:
        return self._paths[position].samefile(name) or filecmp.cmp(
            self._paths[position], name, False
        )

    def _only(self, positions: list[int], name: Id) -> int:
        if len(positions) > 1:
            first, second = (self._paths[position] for position in positions[:2])
            raise ValueError(f"the image {name!r} could be {first} or {second}")
        return positions[0]
