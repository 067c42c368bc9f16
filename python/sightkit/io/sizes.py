"""The size of an image file, from its header."""

import os
from pathlib import Path

from PIL import ExifTags

from sightkit._base.workplace import callers_path
from sightkit.io.images import UnreadableImageError, open_image

_SIDEWAYS = (5, 6, 7, 8)


def upright_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height of what `read_image` would give."""
    try:
        with Path(callers_path(path)).open("rb") as file, open_image(file) as image:
            width, height = image.size
            # Pillow gives a TIFF's size as it is once upright.
            turn = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation)
    except Exception as error:  # Pillow reports damage under many types.
        raise UnreadableImageError(f"cannot read the image {os.fspath(path)}: {error}") from None
    return (height, width) if turn in _SIDEWAYS else (width, height)
