"""The pictures that `predict` writes: masks, and copies of the images with what was found."""

from collections import Counter
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from sightkit._base.boxes import Detections
from sightkit._base.colours import colour
from sightkit._base.masks import LabelMap
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit._base.text import printable
from sightkit.cli.output import note
from sightkit.cli.steps import list_images
from sightkit.io.atomic import check_writable, replacing
from sightkit.io.images import read_image
from sightkit.io.masks import Colour
from sightkit.plot.masks import OPACITY, largest_classes, tinted

_MARK, _MASK_MARK = "Drawn by sightkit", "Segmented by sightkit"
_JPEG_SUFFIXES = (".jpg", ".jpeg")
_PIXELS_PER_LINE = 300


def images_to_draw(
    sources: Sequence[Path], folder: Path | None, masks: Path | None = None
) -> list[Path]:
    """The images in `sources`, without earlier results in the two folders, which are made ready."""
    outputs = [(path, mark) for path, mark in ((folder, _MARK), (masks, _MASK_MARK)) if path]
    images = list_images(
        sources, lambda image: not any(_is_ours_in(path, image, mark) for path, mark in outputs)
    )
    for path, mark in outputs:
        _prepare_folder(path, "--draw" if mark == _MARK else "--output")
    return images


def _prepare_folder(folder: Path, option: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{option} needs a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / ".sightkit")


def _is_ours_in(folder: Path, path: Path, mark: str) -> bool:
    """Whether an earlier run put it there. No other file is ever replaced."""
    try:
        if not path.parent.samefile(folder) or path.is_symlink() or not path.is_file():
            return False
        with Image.open(path, formats=["JPEG", "PNG"]) as image:
            return image.info.get("comment") in (mark, mark.encode())
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def save_drawings(
    folder: Path, images: Sequence[Path], draw: Callable[[Image.Image, int], Image.Image | None]
) -> None:
    """`draw` gets each upright image with its position. It draws on it, or returns another."""
    targets = _choose_names(folder, images, _MARK, (*_JPEG_SUFFIXES, ".png"))

    def save(position: int) -> None:
        picture = Image.fromarray(read_image(images[position])).convert("RGB")
        picture = draw(picture, position) or picture
        with replacing(targets[position], durable=False) as temporary:
            if targets[position].suffix.lower() in _JPEG_SUFFIXES:
                picture.save(temporary, "JPEG", quality=92, subsampling=0, comment=_MARK)
            else:
                _save_png(picture, temporary, _MARK)

    count = len(list(map_items(save, range(len(images)), "Drawing")))
    note(f"Drew {count:,} {'image' if count == 1 else 'images'} in {folder}")


def mask_names(folder: Path, images: Sequence[Path]) -> list[Path]:
    return _choose_names(folder, images, _MASK_MARK, ())


def encode_mask(palette: list[Colour], labels: LabelMap) -> tuple[bytes, list[int]]:
    """A PNG whose palette indices are the classes, and the number of pixels of each."""
    picture, file = Image.fromarray(labels), BytesIO()
    picture.putpalette([channel for own in palette for channel in own])
    _save_png(picture, file, _MASK_MARK)
    return file.getvalue(), picture.histogram()


def _save_png(picture: Image.Image, path: Path | BytesIO, mark: str) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text("comment", mark)
    picture.save(path, "PNG", compress_level=1, pnginfo=text)


def draw_labels(
    picture: Image.Image, labels: LabelMap, palette: list[Colour], names: dict[int, str]
) -> None:
    """Each class is tinted with its colour, and a key names those that cover the most."""
    picture.paste(tinted(picture, labels, palette))
    canvas, line = ImageDraw.Draw(picture), _line_width(picture)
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
    canvas, line = ImageDraw.Draw(picture), _line_width(picture)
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
    canvas, line = ImageDraw.Draw(picture), _line_width(picture)
    for number, ends in enumerate(map(list, skeleton)):
        if np.isfinite(pose[ends]).all():
            canvas.line(pose[ends].ravel().tolist(), fill=colour(number), width=line + 1)
    for point in pose[np.isfinite(pose).all(axis=1)].tolist():
        canvas.circle(point, line, fill="white", outline="black")


def _line_width(picture: Image.Image) -> int:
    return max(2, round(max(picture.size) / _PIXELS_PER_LINE))


def _inner_pixels(box: Doubles) -> tuple[int, int, int, int]:
    x0, y0, x1, y1 = (round(float(value)) for value in box)
    return x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)


def _choose_names(
    folder: Path, images: Sequence[Path], mark: str, suffixes: Sequence[str]
) -> list[Path]:
    """An image's own name, with "-2", "-3" ... where that is taken in any letter case."""
    inputs = {image.resolve() for image in images}
    taken = {
        path.name.casefold()
        for path in folder.iterdir()
        if path.resolve() in inputs or not _is_ours_in(folder, path, mark)
    }
    targets, tries = [], Counter[str]()
    for image in images:
        suffix = image.suffix if image.suffix.lower() in suffixes else ".png"
        name = first = image.stem + suffix
        while name.casefold() in taken:
            tries[first] += 1
            name = f"{image.stem}-{tries[first] + 1}{suffix}"
        taken.add(name.casefold())
        targets.append(folder / name)
    return targets
