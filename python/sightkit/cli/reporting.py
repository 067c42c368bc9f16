"""`--report`: what could go wrong is found before the work, and the page is written after it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sightkit._base.extras import import_extra
from sightkit.cli.output import note
from sightkit.io.atomic import check_writable

if TYPE_CHECKING:
    from sightkit.report.page import Page


@contextmanager
def reporting(path: Path | None, files: dict[str, Path | None]) -> Iterator["Page | None"]:
    """Yields the page to fill. It names the command's `files`, but not the folders they are in."""
    if path is None:
        yield None
        return
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the name of a report must end in .html, unlike {path}")
    given = {role: file for role, file in files.items() if file}
    for role, file in given.items():
        if file.resolve() == path.resolve():
            raise ValueError(f"{path} is the {role.lower()}; give the report another name")
    check_writable(path)
    import_extra("jinja2", "all")
    import_extra("matplotlib", "all")
    from sightkit.report.page import Page

    page = Page({role: file.name or "." for role, file in given.items()})
    yield page
    page.write(path)
    note(f"Wrote {path}")
