"""The size of an image, without decoding it."""

import os

from PIL import ExifTags, Image

from sightkit.io.images import ImageSource, opened, read_image

_SIDEWAYS = (5, 6, 7, 8)
_PNG_ORIENTATION_MARKS = (b"eXIf", b"exif", b"XML:com.adobe.xmp")


def upright_size(source: ImageSource) -> tuple[int, int]:
    """The width and height of what `read_image` would give."""
    if not isinstance(source, str | os.PathLike):
        height, width = read_image(source).shape[:2]
        return width, height
    with opened(source) as image:
        width, height = image.size
        turn = _may_be_turned(image) and image.getexif().get(ExifTags.Base.Orientation)
    return (height, width) if turn in _SIDEWAYS else (width, height)


def _may_be_turned(image: Image.Image) -> bool:
    """Pillow sizes a TIFF upright, and decodes a PNG to look for a tag after its pixels."""
    if image.format != "PNG":
        return image.format != "TIFF"
    image.fp.seek(0)  # type: ignore[attr-defined]
    content = image.fp.read()  # type: ignore[attr-defined]
    return any(mark in content for mark in _PNG_ORIENTATION_MARKS)
