"""`search --draw`: the query with each object's outline, beside its best match."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightkit._base.colours import colour
from sightkit._base.text import printable
from sightkit.cli.drawing import _line_width
from sightkit.tasks.retrieve.match import Match

_MOST_LINES = 60  # More would hide the pictures.


def draw_matches(
    query: Image.Image, matches: Sequence[Match], best: Image.Image | None
) -> Image.Image:
    """Lines join the inliers of the first match to `best`, its image, if that is at hand."""
    picture, line = query, _line_width(query)
    if best is not None:
        zoom = min(query.height / best.height, 2 * query.width / best.width)
        size = (max(1, round(best.width * zoom)), max(1, round(best.height * zoom)))
        picture = Image.new("RGB", (query.width + size[0], query.height), "white")
        picture.paste(query)
        picture.paste(best.resize(size), (query.width, 0))
        canvas, points = ImageDraw.Draw(picture), matches[0].points
        shown = points[np.linspace(0, len(points) - 1, min(len(points), _MOST_LINES), dtype=int)]
        for here, there in shown.tolist():
            ends = [tuple(here), (query.width + there[0] * zoom, there[1] * zoom)]
            canvas.line(ends, fill="yellow", width=line // 2)
            for end in ends:
                canvas.circle(end, line, fill="yellow", outline="black")
    canvas, font = ImageDraw.Draw(picture), ImageFont.load_default(6 * line)
    for number, match in reversed(list(enumerate(matches))):
        corners = [tuple(corner) for corner in match.outline.tolist()]
        canvas.line(corners + corners[:2], fill=colour(number), width=line, joint="curve")
    captions = [f"{printable(match.id)} {match.score:.2f}" for match in matches] or ["no match"]
    for number, caption in enumerate(captions):
        top, ground = number * 8 * line, colour(number) if matches else "white"
        canvas.rectangle((0, top, font.getlength(caption) + 2 * line, top + 8 * line), ground)
        canvas.text((line, top), caption, fill="black", font=font)
    return picture
