"""The file beside a set of masks that names its classes, and perhaps gives their colours."""

import re
from pathlib import Path
from typing import NamedTuple

from sightkit._base.masks import VOID
from sightkit.datasets.parsing.files import entries_of, read_text
from sightkit.datasets.parsing.names import class_name
from sightkit.io.masks import Colour

_FILES = (
    "labelmap.txt",
    "class_dict.csv",
    "label_colors.txt",
    "class_names.txt",
    "labels.txt",
    "classes.txt",
    "classes.csv",
)
_VOID_NAMES = ("void", "ignore", "unlabeled", "unlabelled")
_HEX = re.compile(r"#([0-9a-f]{6})\b", re.IGNORECASE)
_GAP = r"[\s,;|\"]+"
_LEVEL = r"(\d+)(?:\.0+)?"
# The last three numbers of a line.
_RGB = re.compile(rf"(?<![\w.+]){_LEVEL}{_GAP}{_LEVEL}{_GAP}{_LEVEL}(?![\w.]|{_GAP}\d+\b)")
_TWO_LEVELS = re.compile(rf"{_GAP}{_LEVEL}{_GAP}(\S*?{_GAP})?{_LEVEL}\b")
_CHANNEL = re.compile(r"\b(r|g|b|red|green|blue)\b")
_HEADINGS = ("name", "class", "label", "class_name")
_PADDING = " \t,;:|\"'()[]"
_NUMBERED = re.compile(r"(\d+)\s*[,;:|\t](.*)")
_SPACED_HEADER = re.compile(rf"(?i)\S+ ({'|'.join(_HEADINGS)})")
_SPACED = re.compile(r"(\d+) (.*)")


class ClassList(NamedTuple):
    path: Path
    names: dict[int, str]
    colors: dict[Colour, int]  # Empty if the file has none.


def find_class_list(*folders: Path) -> ClassList | None:
    """That of the first folder that has one."""
    for entries in map(entries_of, folders):
        if path := next((entries[name] for name in _FILES if name in entries), None):
            return read_class_list(path)
    return None


def read_class_list(path: Path) -> ClassList:
    """A class on each line, numbered from 0 unless the lines start with numbers of their own."""
    lines = enumerate(read_text(path).splitlines(), 1)
    rows = _without_header([(n, text) for n, text in lines if text.strip(_PADDING + "\0\x1a")])
    found, has_colours = ClassList(path, {}, {}), any(row.colour for row in rows)
    for line, number, name, colour in rows:
        if (name == "__ignore__" and colour is None) or (name.startswith("#") and colour is None):
            continue
        if (colour is None and has_colours) or (colour and max(colour) > 255):
            raise ValueError(f"{path}, line {line}: it needs a colour, as 3 numbers from 0 to 255")
        if colour in found.colors:
            raise ValueError(f"{path}, line {line}: an earlier class has the colour {colour} too")
        is_void = number == VOID or (colour and name.strip("_").lower() in _VOID_NAMES)
        number = len(found.names) if number is None else number
        if not is_void:
            if number >= VOID or number in found.names:
                raise ValueError(f"{path}, line {line}: class {number} is repeated or above 254")
            found.names[number] = name or str(number)
        if colour:
            found.colors[colour] = VOID if is_void else number
    return found


class _Row(NamedTuple):
    line: int
    number: int | None
    name: str
    colour: Colour | None


def _without_header(lines: list[tuple[int, str]]) -> list[_Row]:
    """Where rows have colours or numbers, those before are a header. It may order the channels."""
    rows = _numbered_by_spaces([_Row(line, *_parse(text)) for line, text in lines])
    first = next((i for i, row in enumerate(rows) if row.colour), 0)
    if first and _TWO_LEVELS.search(lines[first - 1][1]):
        first -= 1  # A class with a faulty colour, to be reported.
    first = next((i for i, row in enumerate(rows) if i >= first and row.number is not None), first)
    if not first:
        is_headed = rows and rows[0][1:] in [(None, heading, None) for heading in _HEADINGS]
        return rows[1:] if is_headed else rows
    order = [word[0] for word in _CHANNEL.findall(lines[first - 1][1].lower())]
    r, g, b = (
        [order.index(channel) for channel in "rgb"] if sorted(order) == [*"bgr"] else [0, 1, 2]
    )
    return [
        row._replace(colour=row.colour and (row.colour[r], row.colour[g], row.colour[b]))
        for row in rows[first:]
    ]


def _numbered_by_spaces(rows: list[_Row]) -> list[_Row]:
    """A name may start with a number, so "1 cat" is numbered only if all are, and then differ."""
    headed = sum(bool(_SPACED_HEADER.fullmatch(row.name)) for row in rows[:1])
    matches = [_SPACED.fullmatch(row.name) for row in rows[headed:] if row.number is None]
    numbered = {int(match[1]): match[2] for match in matches if match}
    if len(set(numbered.values())) < max(2, len(rows) - headed):
        return rows
    return rows[:headed] + [
        row._replace(number=number, name=name)
        for row, (number, name) in zip(rows[headed:], numbered.items(), strict=True)
    ]


def _parse(text: str) -> tuple[int | None, str, Colour | None]:
    colour = None
    if match := _HEX.search(text) or _RGB.search(text):
        r, g, b = bytes.fromhex(match[1]) if match.re is _HEX else map(int, match.groups())
        before, after = text[: match.start()], text[match.end() :]
        colour, text = (r, g, b), before if re.search(r"[^\W\d]", before) else f"{before}{after}"
    text = text.replace('"', "").strip()
    if numbered := _NUMBERED.fullmatch(text.rstrip(_PADDING)):
        return int(numbered[1]), class_name(numbered[2].strip(_PADDING)), colour
    return None, class_name(text.strip(_PADDING) if colour else text), colour
