"""The cells of a CSV file."""

import csv
import io
import re
from pathlib import Path

from sightkit.datasets.parsing.names import clean_name

SEPARATORS = ",;\t|"
Row = tuple[int, list[str]]  # With its line number.


def parse_rows(text: str, separator: str, strict: bool = False) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    rows: list[Row] = []
    try:
        for cells in reader:
            rows.append(
                (reader.line_num, [clean_name(cell.replace("\0", "").strip()) for cell in cells])
            )
    except csv.Error as error:
        # Spaces after a closing quote are harmless, but a quote that never closes hides rows.
        if strict and "expected after" not in str(error):
            cause = "a quote is not closed"
            if "field limit" in str(error):
                cause += f", or a cell has more than {csv.field_size_limit():,} characters"
            raise ValueError(f"line {rows[-1][0] + 1 if rows else 1}: {cause}") from None
    return [(line, cells) for line, cells in rows if any(cells)]


def check_quotes(path: Path, text: str, separator: str) -> None:
    try:
        parse_rows(text, separator, strict=True)
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
