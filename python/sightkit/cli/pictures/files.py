"""Where pictures go. Each is marked as ours, and no other file is ever replaced."""

from collections import Counter
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image, PngImagePlugin

from sightkit._base.masks import LabelMap
from sightkit._base.parallel import map_items
from sightkit.cli.output import note
from sightkit.cli.steps import list_images
from sightkit.io.atomic import check_writable, replacing
from sightkit.io.images import read_image
from sightkit.io.masks import Colour

_MARK, _MASK_MARK = "Drawn by sightkit", "Segmented by sightkit"
_JPEG_SUFFIXES = (".jpg", ".jpeg")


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
