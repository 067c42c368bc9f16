"""Markdown tables, and their place in docs/performance.md."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"


def lines_of(header, rows):
    return [line(header), "|---" * len(header) + "|", *map(line, rows)]


def write(name, header, rows):
    """Into the table after the comment `<!-- name -->`. Rows that were not measured again stay."""
    text = PAGE.read_text("utf-8")
    if not (found := re.search(rf"<!-- {name} -->\n((?:\|.*\n)*)", text)):
        raise ValueError(f"{PAGE} has no table for {name}")
    old = [[cell.strip() for cell in row.split("|")[1:-1]] for row in found[1].splitlines()[2:]]
    table = lines_of(header, {row[0]: row for row in [*old, *rows]}.values())
    PAGE.write_text(text[: found.start(1)] + "\n".join([*table, text[found.end(1) :]]), "utf-8")


def line(cells):
    return f"| {' | '.join(map(str, cells))} |"
