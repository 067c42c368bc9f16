"""Results go to standard output and all else to standard error. Users' names stay plain text."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from sightkit._base.text import printable


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory"
    return " ".join(str(error).splitlines())


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> None:
    """`align` has "<" or ">" for each column. Nothing is cut or wrapped, so names can be copied."""
    from rich.cells import cell_len

    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, align, widths, strict=True)
        padded = (f"{c:{side}{width + len(c) - cell_len(c)}}" for c, side, width in cells)
        print("  ".join(padded).rstrip())
