"""Detections and poses in files: COCO's list of results, or CSV."""

import filecmp
import json
import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sightkit._base.boxes import Detections
from sightkit._base.rows import Doubles
from sightkit.datasets.boxed import BoxedImages, Id, as_id
from sightkit.datasets.entries import Entry, as_corners, as_number, read_entries, read_json
from sightkit.datasets.finder import name_key, path_parts
from sightkit.datasets.labelled import class_name, folded, read_text
from sightkit.datasets.table import SEPARATORS, column_key, parse_rows
from sightkit.io.atomic import replacing
from sightkit.io.tables import unescaped, write_csv

RESULT_COLUMNS = ("image", "label", "confidence", "x0", "y0", "x1", "y1")
KEYPOINT_COLUMNS = ("image", "keypoint", "x", "y")
_CORNERS = RESULT_COLUMNS[3:]
_SIDES = ("x", "y", "width", "height")
_DECIMALS = 3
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


def write_results(
    path: str | os.PathLike[str], data: BoxedImages, detections: Sequence[Detections]
) -> None:
    """Save the detections in each image of `data`, as JSON or CSV by the suffix of `path`.

    The JSON has the ids of `data`. Classes that `data` lacks get ids after its own.
    """
    is_json = check_results_name(Path(path)) == ".json"
    if len(detections) != len(data):
        raise ValueError(f"there are detections for {len(detections)} images, not {len(data)}")
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        if is_json:
            write_coco_results(file, data.images, detections, data.image_ids, data.category_ids)
        else:
            write_csv(file, RESULT_COLUMNS, result_rows(data.images, detections))


def check_results_name(path: Path) -> str:
    """Returns the suffix. Results are a list, so JSON that is not one is somebody's annotations."""
    if (suffix := path.suffix.lower()) not in (".json", ".csv"):
        raise ValueError(f"the name of a file of results must end in .json or .csv, unlike {path}")
    if path.is_file() and read_text(path, 256).lstrip().startswith("{"):
        raise ValueError(f"{path} holds other things than results; give those another name")
    return suffix


def result_rows(
    images: Sequence[Path], detections: Sequence[Detections]
) -> Iterator[tuple[Any, ...]]:
    """A row of `RESULT_COLUMNS` for each detection."""
    for image, found in zip(images, detections, strict=True):
        boxes = np.asarray(found.boxes, float).round(_DECIMALS).tolist()
        for label, score, box in zip(found.labels, found.scores, boxes, strict=True):
            yield str(image), str(label), float(score), *box


def write_coco_results(
    file: TextIO,
    images: Sequence[Path],
    detections: Sequence[Detections],
    image_ids: Sequence[Id],
    category_ids: Mapping[str, Id],
) -> None:
    """Names go with the ids, so that it fits any numbering of the data set."""
    ids = dict(category_ids)

    def entries(image: Path, image_id: Id, found: Detections) -> Iterator[Entry]:
        for row, (name, label, score, *box) in enumerate(result_rows([image], [found])):
            if label not in ids:
                ids[label] = 1 + max((n for n in ids.values() if isinstance(n, int)), default=0)
            entry = {
                "image_id": image_id,
                "category_id": ids[label],
                "bbox": _as_bbox(box),
                "score": score,
                "file_name": name,
                "category_name": label,
            }
            if found.parts is not None:
                entry["parts"] = list(map(_as_bbox, found.parts[row].tolist()))
            yield entry

    each = zip(images, image_ids, detections, strict=True)
    _write_list(file, (entry for one in each for entry in entries(*one)))


def keypoint_rows(
    images: Sequence[Path], poses: Doubles, names: Sequence[str]
) -> Iterator[tuple[str, str, float, float]]:
    """A row of `KEYPOINT_COLUMNS` for each keypoint that was found."""
    for image, pose in zip(images, poses.astype(float).round(_DECIMALS), strict=True):
        for name, (x, y) in zip(names, pose.tolist(), strict=True):
            if not math.isnan(x):
                yield str(image), name, x, y


def write_coco_keypoints(file: TextIO, images: Sequence[Path], poses: Doubles) -> None:
    """The format requires a score. These poses have none, so each gets 1."""
    entries = (
        {
            "image_id": as_id(image.stem),
            "category_id": 1,
            "keypoints": [
                value
                for x, y in pose.tolist()
                for value in ((0, 0, 0) if math.isnan(x) else (x, y, 1))
            ],
            "score": 1.0,
            "file_name": str(image),
        }
        for image, pose in zip(images, poses.astype(float).round(_DECIMALS), strict=True)
        if not np.isnan(pose).all()
    )
    _write_list(file, entries)


def _as_bbox(box: Sequence[float]) -> list[float]:
    x0, y0, x1, y1 = box
    return [round(value, _DECIMALS) for value in (x0, y0, x1 - x0, y1 - y0)]


def _write_list(file: TextIO, entries: Iterable[Entry]) -> None:
    """One entry a line."""
    file.write("[")
    for number, entry in enumerate(entries):
        file.write(f"{',' if number else ''}\n{json.dumps(entry)}")
    file.write("\n]\n")


def read_results(path: str | os.PathLike[str], data: BoxedImages) -> list[Detections]:
    """The detections in each image of `data`, from COCO results JSON or from CSV.

    Names of files and classes are used where an entry has them, and otherwise its ids. An unknown
    id is an error. Detections in files that are not part of `data` are left out with a warning.
    """
    path, images, classes = Path(path), _Images(data), _Classes(data)
    rows: list[list[tuple[list[float], float, str]]] = [[] for _ in data.images]
    strangers: list[str] = []

    def add(entry: Entry) -> None:
        row = _read_box(entry), as_number(entry["score"]), classes.name(entry)
        if name := entry.get("file_name"):
            position = images.by_name(str(name))
        elif (position := images.by_id(as_id(entry["image_id"]))) is None:
            raise ValueError(f"the data set has no image {entry['image_id']!r}")
        if position is None:
            strangers.append(str(name))
        else:
            rows[position].append(row)

    if path.suffix.lower() == ".json" or read_text(path, 256).lstrip()[:1] in ("[", "{"):
        if not isinstance(entries := read_json(path), list):
            raise ValueError(f"{path} must hold a list of results; the truth is given first")
        read_entries(path, "result", enumerate(entries, 1), add)
    else:
        read_entries(path, "line", _read_table(path), add)
    if strangers and not any(rows):
        raise ValueError(f"the data set has none of the images in {path}, such as {strangers[0]}")
    if strangers:
        warnings.warn(
            f"{path}: {len(strangers):,} detections are left out, because the data set lacks their "
            f"images, such as {strangers[0]}",
            stacklevel=2,
        )
    return list(map(_detections, rows))


def _detections(rows: list[tuple[list[float], float, str]]) -> Detections:
    rows.sort(key=lambda row: -row[1])
    boxes, scores, labels = zip(*rows, strict=True) if rows else [()] * 3
    return Detections(np.reshape(boxes, (-1, 4)), np.array(scores), np.array(labels, str))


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
    try:
        parse_rows("\n".join(lines), separator, strict=True)
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None
    for line, cells in parse_rows("\n".join(lines[at:]), separator)[1:]:
        if any(cells[len(fields) :]):
            raise ValueError(f"{path}, line {at + line}: there are more cells than names")
        if sum(map(bool, cells)) > 1 and _fields(cells) != fields:  # A remark has one cell.
            yield at + line, dict(zip(fields, map(unescaped, cells), strict=False))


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
