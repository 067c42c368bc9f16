"""The one reader of images: a file, a PIL image or an array, as the picture that a viewer shows."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.dask.workplace import callers_path

Pixels: TypeAlias = NDArray[np.uint8]
ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image | NDArray[Any]
Images: TypeAlias = Sequence[ImageSource] | NDArray[Any]

# Pillow knows more, but some of those start other programs or hold no picture.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF", "TGA")
_LONGEST_SIDE = 1_000_000
_SENSOR_BITS = (8, 10, 12, 14, 16)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow rescales the pixels of these PNG layouts to 8 bits, and their transparent colour only in
# some versions. One that it has rescaled would come out above 255.
_COLOUR_KEY_SCALES = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}


class UnreadableImageError(OSError):
    """A file that exists but does not hold a whole image."""


def read_image(source: ImageSource, max_side: int | None = None) -> Pixels:
    """An image as a uint8 array: H×W if it is grey, else H×W×3 in RGB order.

    The picture is upright, and transparent parts are white. docs/files.md has the details.

    Parameters
    ----------
    source : path, PIL image, or array
        An array is H×W, H×W×3 or H×W×4, of uint8, uint16, or floats from 0 to 1.
    max_side : int, optional
        Shrink a larger image until its longer side is this long. A JPEG shrinks as it is decoded.
    """
    if max_side is not None:
        max_side = check_whole(max_side, "max_side", 1)
    if isinstance(source, np.ndarray):
        pixels = _array_to_bytes(source)
        if pixels.shape[2:] != (4,):
            pixels = np.ascontiguousarray(pixels)
            return (
                pixels
                if max_side is None
                else _at_size(pixels, _fitted(pixels.shape[1::-1], max_side))
            )
        source = Image.fromarray(pixels)
    if isinstance(source, Image.Image):
        name, is_unread = getattr(source, "filename", ""), getattr(source, "tile", None)
        if source.format == "TIFF" and name and is_unread and not source.tell():
            # Pillow would map such a file into memory with the size that it has once it is upright.
            return _read_file(name, max_side)
        return _render(source, _fitted(source.size, max_side))
    if isinstance(source, str | os.PathLike):
        return _read_file(source, max_side)
    raise ValueError(
        f"an image must be a path, a PIL image or an array, not {type(source).__name__}"
    )


def resized(images: list[Pixels], size: tuple[int, int], color: bool) -> Pixels:
    """Images as `read_image` gives them, stacked at one (width, height), in colour or grey."""
    stack = _native.core.resize(images, *size, 3 if color else 1)
    return stack.reshape(len(images), size[1], size[0], *(3,) * color)


def check_images(images: Any) -> Sequence[Any]:
    """Any collection of images as a sequence, without reading them."""
    if isinstance(images, str | bytes | os.PathLike | Image.Image):
        raise ValueError(
            "images must be a sequence of images: put a single one in a list, "
            "and list a folder with sightkit.datasets"
        )
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        if images.ndim not in (3, 4) or (images.ndim == 3 and images.shape[2] in (3, 4)):
            raise ValueError(
                f"an array of images must be n×H×W or n×H×W×channels, not {images.shape}; "
                "put a single image in a list"
            )
    elif not isinstance(images, Sequence):
        images = list(images)
    if len(images) == 0:
        raise ValueError("there are no images")
    return images  # type: ignore[no-any-return]


@contextmanager
def opened(path: str | os.PathLike[str], kind: str = "image") -> Iterator[Image.Image]:
    """Not yet decoded. Whatever fails in the block is reported as damage to the file."""
    with open(callers_path(path), "rb") as file:  # noqa: PTH123
        try:
            image = Image.open(file, formats=_FORMATS)
            # Pillow limits the pixels, but buffers for a row grow with one side.
            if (side := max(image.size)) > _LONGEST_SIDE:
                raise ValueError(f"a side has {side:,} pixels; the limit is {_LONGEST_SIDE:,}")
            yield image
            return
        except UnidentifiedImageError:
            cause = (
                "it is not in an image format that Pillow decodes" if file.tell() else "it is empty"
            )
        except Exception as error:  # Pillow's decoders report damage under many types.
            cause = str(error) or type(error).__name__
    raise UnreadableImageError(f"cannot read the {kind} {os.fspath(path)}: {cause}")


def _read_file(path: str | os.PathLike[str], max_side: int | None) -> Pixels:
    with opened(path) as image:
        size = _fitted(image.size, max_side)
        if size != image.size:
            image.draft(None, size)
        return _render(image, size)


def _fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    if max_side is None or max(size) <= max_side:
        return size
    width, height = (max(1, round(side * max_side / max(size))) for side in size)
    return width, height


def _at_size(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return pixels if pixels.shape[1::-1] == size else resized([pixels], size, pixels.ndim == 3)[0]


def _render(image: Image.Image, size: tuple[int, int]) -> Pixels:
    tiles = getattr(image, "tile", None)
    layout = tiles[0].args if tiles and image.format == "PNG" else None
    image.load()  # A TIFF turns itself upright here, and drops its tag.
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    tiff = getattr(image, "tag_v2", {})
    if image.mode == "L" and tiff.get(ExifTags.Base.SampleFormat) == (2,):  # Signed bytes.
        image = Image.fromarray(np.asarray(image) ^ np.uint8(128))
    is_negative = (
        image.mode.startswith("I;16") and tiff.get(ExifTags.Base.PhotometricInterpretation) == 0
    )
    image = _flatten(image, _COLOUR_KEY_SCALES.get(str(layout), 1))
    if is_negative:  # Pillow inverts only those of 8 bits.
        image = ImageOps.invert(image)
    if image.size != size:
        pixels = _at_size(np.asarray(image), size)
        if turn is None:
            return pixels
        image = Image.fromarray(pixels)
    return np.array(image if turn is None else image.transpose(turn))


def _flatten(image: Image.Image, key_scale: float) -> Image.Image:
    """To mode L or RGB."""
    key = image.info.get("transparency")
    if image.mode[0] in "IF" or (key is not None and image.mode in ("L", "RGB")):
        values = np.asarray(image)
        pixels = np.array(_samples_to_bytes(values))
        if key is not None:
            scaled = np.floor(np.multiply(key, key_scale))
            matches = np.atleast_3d(values) == np.where(scaled > 255, key, scaled)
            pixels[matches.all(axis=2)] = 255
        return Image.fromarray(pixels)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    image = image.convert(mode + "A")
    page = Image.new(mode, image.size, "white")
    page.paste(image, mask=image)
    return page


def _samples_to_bytes(values: NDArray[Any]) -> Pixels:
    """The samples of a file, which may be measurements in any unit."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "f":
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        values = np.nan_to_num(values, nan=low, neginf=low, posinf=high)
        if low >= 0 and high <= 1:
            low, high = 0, 1
    else:
        low, high = int(values.min()), int(values.max())
        if low >= 0 and high < 2**16:
            top = next(2**bits - 1 for bits in _SENSOR_BITS if high < 2**bits)
            table: Pixels = np.rint(np.arange(top + 1) * (255 / top)).astype(np.uint8)
            return table.take(values)
    scaled: Pixels = np.rint((values - np.float64(low)) * (255 / (high - low or 1))).astype(
        np.uint8
    )
    return scaled


def _array_to_bytes(values: NDArray[Any]) -> Pixels:
    if values.shape[2:] == (1,):
        values = values[:, :, 0]
    if values.ndim < 2 or values.shape[2:] not in [(), (3,), (4,)] or not values.size:
        raise ValueError(f"an image array must be H×W, H×W×3 or H×W×4, not {values.shape}")
    if values.dtype == np.uint8:
        return values
    kind = values.dtype.kind
    if kind in "bf":
        rounding = 0.5 / 255
        if not (values.min() >= -rounding and values.max() < 1 + rounding):
            raise ValueError(
                f"a float image must lie in [0, 1], not [{values.min():g}, {values.max():g}]; "
                "rescale it, or convert it to uint8"
            )
        scaled: Pixels = np.rint(values * np.float32(255)).astype(np.uint8)
        return scaled
    if kind not in "iu" or values.min() < 0 or values.max() >= 2**16:
        raise ValueError(
            f"an image array must hold uint8, uint16 or floats in [0, 1], not these {values.dtype}"
        )
    if values.shape[2:] == (4,):  # Opaque is 65535, however few bits the colours use.
        return np.dstack([_samples_to_bytes(values[..., :3]), _samples_to_bytes(values[..., 3])])
    return _samples_to_bytes(values)
