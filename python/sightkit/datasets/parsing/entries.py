"""The numbers, flags and JSON objects of annotation files, however a tool has spelled them."""

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from sightkit.datasets.parsing.files import read_text

Entry: TypeAlias = dict[str, Any]
Result = TypeVar("Result")

_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def as_number(value: Any) -> float:
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{value!r:.40} is not a finite number")
    return number


def as_flag(value: Any, name: str) -> bool:
    flag = _FLAGS.get(str(value or "").strip().lower().removesuffix(".0"))
    if flag is None:
        raise ValueError(f"{name!r} must be 0 or 1, not {value!r:.40}")
    return flag


def as_corners(box: Any) -> list[float]:
    """From COCO's [x, y, width, height]."""
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError(f"'bbox' must be [x, y, width, height], not {box!r:.60}")
    x, y, width, height = map(as_number, box)
    if width < 0 or height < 0:
        raise ValueError(f"the box {box} is inverted: its width or height is negative")
    return [x, y, x + width, y + height]


def outline_corners(points: list[float]) -> list[float]:
    """The box around x, y, x, y ..."""
    xs, ys = points[::2], points[1::2]
    return [min(xs), min(ys), max(xs), max(ys)]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not readable JSON: {error}") from None


def lowered(entry: Any) -> Entry:
    """With its keys in lower case."""
    if not isinstance(entry, dict):
        raise ValueError(f"it must be an object in braces, not {entry!r:.40}")
    return {key.lower(): value for key, value in entry.items()}


def read_entries(
    path: Path, kind: str, entries: Iterable[tuple[int, Any]], read: Callable[[Entry], Result]
) -> list[Result]:
    """Apply `read` to numbered entries. Its errors come out with the file and the entry."""
    results = []
    for number, entry in entries:
        try:
            results.append(read(lowered(entry)))
        except (KeyError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            own = f" (id {entry['id']})" if isinstance(entry, dict) and "id" in entry else ""
            raise ValueError(f"{path}, {kind} {number}{own}: {cause}") from None
    return results
