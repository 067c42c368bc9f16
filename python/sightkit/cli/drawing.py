"""`predict --draw`: copies of the images, with what was found drawn on them."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from sightkit._base.boxes import Detections
from sightkit._base.colours import colour
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit.cli.output import note, printable
from sightkit.cli.steps import list_images
from sightkit.io.atomic import check_writable, replacing
from sightkit.io.images import read_image

_MARK = "Drawn by sightkit"
_JPEG_SUFFIXES = (".jpg", ".jpeg")
_PIXELS_PER_LINE = 300


def images_to_draw(sources: Sequence[Path], folder: Path | None) -> list[Path]:
    """The images in `sources`, without the earlier drawings in `folder`, which is made ready."""
    images = list_images(sources, lambda image: not (folder and _is_drawing_in(folder, image)))
    if folder:
        _prepare_folder(folder)
    return images


def _prepare_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--draw needs a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / ".sightkit")


def _is_drawing_in(folder: Path, path: Path) -> bool:
    """Whether an earlier run put it there. No other file is ever replaced."""
    try:
        if not path.parent.samefile(folder) or path.is_symlink() or not path.is_file():
            return False
        with Image.open(path, formats=["JPEG", "PNG"]) as image:
            return image.info.get("comment") in (_MARK, _MARK.encode())
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def save_drawings(
    folder: Path, images: Sequence[Path], draw: Callable[[Image.Image, int], Image.Image | None]
) -> None:
    """`draw` gets each upright image with its position. It draws on it, or returns another."""
    targets = _choose_names(folder, images)

    def save(position: int) -> None:
        picture = Image.fromarray(read_image(images[position])).convert("RGB")
        picture = draw(picture, position) or picture
        with replacing(targets[position], durable=False) as temporary:
            if targets[position].suffix.lower() in _JPEG_SUFFIXES:
                picture.save(temporary, "JPEG", quality=92, subsampling=0, comment=_MARK)
            else:
                text = PngImagePlugin.PngInfo()
                text.add_text("comment", _MARK)
                picture.save(temporary, "PNG", compress_level=1, pnginfo=text)

    count = len(list(map_items(save, range(len(images)), "Drawing")))
    note(f"Drew {count:,} images in {folder}")


def draw_boxes(picture: Image.Image, found: Detections, classes: Sequence[Any]) -> None:
    """Each class has its colour, and parts are white. The best detection is on top."""
    canvas, line = ImageDraw.Draw(picture), _line_width(picture)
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


def _choose_names(folder: Path, images: Sequence[Path]) -> list[Path]:
    """An image's own name, with "-2", "-3" ... where that is taken in any letter case."""
    inputs = {image.resolve() for image in images}
    taken = {
        path.name.casefold()
        for path in folder.iterdir()
        if path.resolve() in inputs or not _is_drawing_in(folder, path)
    }
    targets, tries = [], Counter[str]()
    for image in images:
        suffix = image.suffix if image.suffix.lower() in (*_JPEG_SUFFIXES, ".png") else ".png"
        name = first = image.stem + suffix
        while name.casefold() in taken:
            tries[first] += 1
            name = f"{image.stem}-{tries[first] + 1}{suffix}"
        taken.add(name.casefold())
        targets.append(folder / name)
    return targets
