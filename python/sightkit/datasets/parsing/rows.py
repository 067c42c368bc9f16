"""The cells of a CSV file."""

import csv
import io
import re
from functools import partial
from pathlib import Path

from sightkit.datasets.parsing.names import clean_name

SEPARATORS = ",;\t|"
Row = tuple[int, list[str]]  # With its line number.


def parse_rows(text: str, separator: str, path: Path | None = None) -> list[Row]:
    """With the file's `path`, a quote that never closes is an error, since it hides rows."""
    lines = io.StringIO(text + "\n\n").readlines()
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, rows, done = read(lines), list[Row](), 0
    padded_quote = '" +' if separator == "\t" else '"[ \t]+'
    try:
        for cells in reader:
            if path and reader.line_num > done + 1:  # Spaces after a closing quote are harmless.
                record = re.sub(padded_quote, '"', "".join(lines[done : reader.line_num]))
                next(read([record], strict=True))
            done = reader.line_num
            if any(cells := [clean_name(cell.replace("\0", "").strip()) for cell in cells]):
                rows.append((done, cells))
    except csv.Error as error:
        if path:
            cause = "a quote is not closed"
            if "expected after" in str(error):
                cause += ", or text follows its closing quote"
            if "field limit" in str(error):
                cause += f", or a cell has more than {csv.field_size_limit():,} characters"
            raise ValueError(f"{path}, line {done + 1}: {cause}") from None
    return rows


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
