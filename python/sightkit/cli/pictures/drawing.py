"""Boxes, poses and label maps, drawn on a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightkit._base.boxes import Detections
from sightkit._base.colours import colour
from sightkit._base.masks import LabelMap
from sightkit._base.rows import Doubles
from sightkit._base.text import printable
from sightkit.io.masks import Colour
from sightkit.plot.masks import OPACITY, largest_classes, tinted

_PIXELS_PER_LINE = 300


def draw_labels(
    picture: Image.Image, labels: LabelMap, palette: list[Colour], names: dict[int, str]
) -> None:
    """Each class is tinted with its colour, and a key names those that cover the most."""
    picture.paste(tinted(picture, labels, palette))
    canvas, line = ImageDraw.Draw(picture), line_width(picture)
    font, height = ImageFont.load_default(6 * line), 8 * line
    for row, number in enumerate(largest_classes(labels)[: picture.height // 2 // height]):
        caption, top = printable(names[number]), row * height
        canvas.rectangle(
            (0, top, height + font.getlength(caption) + 2 * line, top + height), "white"
        )
        canvas.rectangle((0, top, height, top + height), palette[number])
        canvas.text((height + line, top), caption, fill="black", font=font)


def draw_boxes(picture: Image.Image, found: Detections, classes: Sequence[Any]) -> None:
    """Each class has its colour, and parts are white. The best detection is on top."""
    canvas, line = ImageDraw.Draw(picture), line_width(picture)
    for mask, label in () if found.masks is None else zip(found.masks, found.labels, strict=True):
        tint = Image.fromarray(mask * np.uint8(255 * OPACITY))
        picture.paste(colour(classes.index(label)), mask=tint)
    for part in () if found.parts is None else found.parts.reshape(-1, 4):
        canvas.rectangle(_inner_pixels(part), outline="white", width=line // 2)
    font = ImageFont.load_default(6 * line)
    for box, score, label in reversed([*zip(found.boxes, found.scores, found.labels, strict=True)]):
        own = colour(classes.index(label))
        x0, y0, *_ = corners = _inner_pixels(box)
        canvas.rectangle(corners, outline=own, width=line)
        caption = f"{printable(label)} {score:.0%}"
        width, height = (side + line for side in font.getbbox(caption)[2:])
        left, top = max(0, min(x0, picture.width - width - line)), max(0, y0 - height)
        canvas.rectangle((left, top, left + width + line, top + height), fill=own)
        canvas.text((left + line, top), caption, fill="black", font=font)


def draw_pose(picture: Image.Image, pose: Doubles, skeleton: Any) -> None:
    """Each limb has its colour."""
    canvas, line = ImageDraw.Draw(picture), line_width(picture)
    for number, ends in enumerate(map(list, skeleton)):
        if np.isfinite(pose[ends]).all():
            canvas.line(pose[ends].ravel().tolist(), fill=colour(number), width=line + 1)
    for point in pose[np.isfinite(pose).all(axis=1)].tolist():
        canvas.circle(point, line, fill="white", outline="black")


def line_width(picture: Image.Image) -> int:
    return max(2, round(max(picture.size) / _PIXELS_PER_LINE))


def _inner_pixels(box: Doubles) -> tuple[int, int, int, int]:
    x0, y0, x1, y1 = (round(float(value)) for value in box)
    return x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)
