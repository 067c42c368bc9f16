"""Writing detections and poses."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sightkit._base.boxes import Detections
from sightkit._base.rows import Doubles
from sightkit.datasets.boxed import BoxedImages, Id, as_id
from sightkit.datasets.parsing.entries import Entry
from sightkit.datasets.parsing.files import read_text
from sightkit.io.atomic import replacing
from sightkit.io.tables import write_csv

RESULT_COLUMNS = ("image", "label", "confidence", "x0", "y0", "x1", "y1")
KEYPOINT_COLUMNS = ("image", "keypoint", "x", "y")
_DECIMALS = 3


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
