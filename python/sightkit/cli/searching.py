"""`sightkit search`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from sightkit._base.parallel import map_items
from sightkit._base.progress import showing_progress
from sightkit.cli.drawing import images_to_draw, save_drawings
from sightkit.cli.drawing_matches import draw_matches
from sightkit.cli.output import describe_error, note, print_json, print_table
from sightkit.cli.steps import on_readable, pick
from sightkit.io.images import read_image
from sightkit.io.models import load
from sightkit.io.tables import write_csv
from sightkit.tasks.retrieve.folder import file_of
from sightkit.tasks.retrieve.index import ImageIndex
from sightkit.tasks.retrieve.match import BELIEVED, Match

_COLUMNS = ("image", "match", "score", "inliers", "x0", "y0", "x1", "y1")
_NO_BOX = ("",) * 4


def run_search(
    path: Path,
    sources: list[Path],
    output_format: str,
    *,
    k: int,
    box: tuple[float, float, float, float] | None,
    min_score: float | None,
    raw: bool,
    expand: bool,
    draw: Path | None,
) -> None:
    for option, is_given in (
        ("min-score", min_score is not None),
        ("expand", expand),
        ("draw", draw),
    ):
        if raw and is_given:
            raise ValueError(f"--{option} does not apply to --raw, which verifies nothing")
    index = load(path, mmap=True)
    if not isinstance(index, ImageIndex):
        raise ValueError(f"{path} holds a {type(index).__name__}; `sightkit index` makes an index")
    least = BELIEVED if min_score is None else min_score
    search = partial(index.search, k=k, box=box, min_score=least, verify=not raw, expand=expand)
    images = images_to_draw(sources, draw)
    with showing_progress(True):
        found, kept = on_readable(images, lambda some: list(map_items(search, some, "Searching")))
        images = pick(images, kept)
        if draw:
            save_drawings(draw, images, lambda picture, i: _draw(index, picture, found[i]))
    results = list(zip(map(str, images), found, strict=True))
    if output_format == "json":
        print_json([_as_json(index, *result) for result in results])
    elif output_format == "csv":
        rows = [row for image, some in results for row in _rows(image, some, "")]
        write_csv(sys.stdout, _COLUMNS, rows)
    else:
        rows = [row for image, some in results for row in _rows(image, some, "(no match)")]
        print_table(_COLUMNS, rows, "<<>>>>>>")


def _draw(index: ImageIndex, picture: Image.Image, matches: Sequence[Match]) -> Image.Image:
    other = None
    if matches:
        try:
            other = Image.fromarray(read_image(file_of(index, matches[0].id) or str(matches[0].id)))
        except OSError as error:
            note(f"drawn without its match: {describe_error(error)}")
    return draw_matches(picture, matches, other)


def _rows(image: str, matches: Sequence[Match], nothing: str) -> list[list[Any]]:
    rows = [
        [image, match.id, round(match.score, 3), match.inliers, *(_box(match) or _NO_BOX)]
        for match in matches
    ]
    return rows or [[image, nothing, *[""] * 6]]


def _box(match: Match) -> list[int] | None:
    if not len(match.outline):
        return None
    return [round(side) for side in (*match.outline.min(axis=0), *match.outline.max(axis=0))]


def _as_json(index: ImageIndex, image: str, matches: Sequence[Match]) -> dict[str, Any]:
    entries = [
        {
            "id": match.id,
            "path": file_of(index, match.id),
            "score": round(match.score, 4),
            "inliers": match.inliers,
            "box": _box(match),
            "outline": match.outline.round(2).tolist(),
            "homography": None if match.homography is None else match.homography.tolist(),
        }
        for match in matches
    ]
    return {"image": image, "matches": entries}
