"""A CSV file of image paths and labels, as people and spreadsheets write it."""

import os
import re
from pathlib import Path

from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.parsing.files import IMAGE_SUFFIXES, read_text
from sightkit.datasets.parsing.finder import Finder, path_parts
from sightkit.datasets.parsing.names import check_length, commonest_spellings, folded
from sightkit.datasets.parsing.rows import SEPARATORS, Row, column_key, parse_rows
from sightkit.io.tables import unescaped

_MOST_MISSING_CELLS = 50_000_000  # Short rows are filled up to the longest.
_LINES_TRIED = 2000  # To find the separator.
_LABEL_NAMES = {
    "label",
    "labels",
    "class",
    "classes",
    "category",
    "tag",
    "tags",
    "target",
    "classname",
}
_GROUP_NAMES = {"group", "groups", "groupid"}
_MARKS = dict.fromkeys(("1", "1.0", "true", "yes", "x"), True)
_MARKS |= dict.fromkeys(("0", "0.0", "false", "no", ""), False)


def load_csv(path: str | os.PathLike[str], *, tags: bool = False) -> LabelledImages:
    """Read a table with a column of image paths, which are relative to the file, and one of labels.

    With `tags`, each image gets a list: from several rows, from a cell with commas, semicolons or
    bars between them, or from columns of 0 and 1. docs/files.md has the details.
    """
    path = Path(path)
    header, rows, at = _split(path)
    keys = [column_key(name) for name in header]
    group = next((i for i, key in enumerate(keys) if key in _GROUP_NAMES), None)
    used = [
        i for i in range(len(header)) if i not in (at, group) and any(cells[i] for _, cells in rows)
    ]
    named = [i for i in used if keys[i] in _LABEL_NAMES]
    if not tags:
        named = [i for i in named if keys[i] == "label"] or named
    are_marks = (
        tags
        and len(used) > len(named)
        and all(header[i] and cells[i].lower() in _MARKS for i in used for _, cells in rows)
    )
    if not are_marks and not named and _LABEL_NAMES & set(keys):
        raise ValueError(f"{path}: its column of labels is empty")
    # Cells past the header's end are further tags, or else what a stray separator has cut off.
    beyond = [i for i in used if named and not any(header[i:])]
    if beyond and not tags:
        line = next(line for line, cells in rows if cells[beyond[0]])
        raise ValueError(f"{path}, line {line}: there are more cells than the header has names")
    columns = named + beyond if named else used
    if not columns or (
        len(columns) > 1 and not (are_marks or (tags and (named or not any(header))))
    ):
        found = ", ".join(repr(header[i] or rows[0][1][i]) for i in columns) or "none"
        raise ValueError(
            f"{path}: cannot tell which column holds the labels ({found}); head one 'label'"
        )

    data, labels, groups = LabelledImages(), dict[Path, list[str]](), dict[Path, str]()
    finder, folder = Finder(), path.parent
    spelling = commonest_spellings(cells[i] for _, cells in rows for i in columns)
    for line, cells in rows:
        image = folder / cells[at].replace("\\", "/")
        if not cells[at].isascii():  # The file system may spell an accent otherwise.
            image = finder.below(folder, path_parts(cells[at])) or image
        if are_marks:
            names = [header[i] for i in used if _MARKS[cells[i].lower()]]
        else:
            names = [
                name for i in columns for name in (_split_tags(cells[i]) if tags else [cells[i]])
            ]
        if not tags and not any(names):
            data.ignored[image] = "no label"
            continue
        names = [spelling.setdefault(folded(name), check_length(name)) for name in names]
        known = labels.setdefault(image, [])
        known += [name for name in dict.fromkeys(names) if name and name not in known]
        if len(known) > 1 and not tags:
            raise ValueError(
                f"{path}, line {line}: {cells[at]} has the labels {known}; for several, use --task "
                "tag"
            )
        if group is not None:
            groups[image] = cells[group] or str(image)
    if not labels:
        raise ValueError(f"{path} has no labelled images")
    data.images = list(labels)
    data.labels = [names if tags else names[0] for names in labels.values()]
    data.groups = None if group is None else list(groups.values())
    return data


def _is_image_name(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in IMAGE_SUFFIXES


def _split_tags(cell: str) -> list[str]:
    is_list = cell.startswith("[") and cell.endswith("]")  # As pandas writes one.
    names = [name.strip() for name in re.split("[,;|]", cell[1:-1] if is_list else cell)]
    return [name.strip("'\"") for name in names] if is_list else names


def _read_rows(path: Path) -> list[Row]:
    text = read_text(path)
    start = "\n".join(text.split("\n", _LINES_TRIED)[:_LINES_TRIED])

    def fit(separator: str) -> tuple[int, int]:
        """Under the right separator, paths stand alone in their cells, beside something else."""
        rows = (cells for _, cells in parse_rows(start, separator) if len(cells) > 1)
        names = [cell for cells in rows for cell in cells if _is_image_name(cell)]
        return len(names), -sum(map(len, names))

    rows = parse_rows(
        text, max([mark for mark in SEPARATORS if mark in start] or ",", key=fit), path
    )
    return [(line, list(map(unescaped, cells))) for line, cells in rows] if "'" in text else rows


def _split(path: Path) -> tuple[list[str], list[Row], int]:
    """The header, blank if there is none; the rows, all as long; and the column of paths."""
    rows = _read_rows(path)
    with_image = [i for i, (_, cells) in enumerate(rows) if any(map(_is_image_name, cells))]
    if not with_image:
        raise ValueError(
            f"{path} has no column of image files, with suffixes such as .jpg, beside one of labels"
        )
    first = with_image[0]
    at = next(i for i, cell in enumerate(rows[first][1]) if _is_image_name(cell))
    known = [
        i
        for i in range(first)
        if _LABEL_NAMES & set(map(column_key, rows[i][1])) and len(rows[i][1]) > 1
    ]
    first = known[-1] + 1 if known else first
    header = rows[first - 1][1] if first and sum(map(bool, rows[first - 1][1])) > 1 else []
    width = max(len(cells) for _, cells in [(0, header), *rows[first:]])
    if sum(width - len(cells) for _, cells in rows[first:]) > _MOST_MISSING_CELLS:
        line = max(rows, key=lambda row: len(row[1]))[0]
        raise ValueError(f"{path}, line {line}: it has {width:,} cells, far more than the others")
    # A remark has one cell. A column of row numbers has no name.
    data = [
        (line, cells + [""] * (width - len(cells)))
        for line, cells in rows[first:]
        if cells != header and (sum(map(bool, cells)) > 1 or any(map(_is_image_name, cells)))
    ]
    for line, cells in data:
        if not _is_image_name(cells[at]):
            raise ValueError(f"{path}, line {line}: {cells[at]!r} is not the name of an image file")
    if header and not header[0] and at > 0:
        data = [(line, ["", *cells[1:]]) for line, cells in data]
    return header + [""] * (width - len(header)), data, at
