"""Label maps in files: grey numbers, palette indices, or a colour for each class."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sightkit._base.checks import check_whole
from sightkit._base.masks import VOID, LabelMap, check_label_map
from sightkit.io.images import opened

Colour: TypeAlias = tuple[int, int, int]
ColourCode: TypeAlias = Mapping[Colour, int]

# A value is a blend if this share of its pixels lie between the two on either side. One or two such
# values may be outlines that somebody drew.
_BLENDED_SHARE, _LEAST_BLENDS = 0.8, 3
_ADVICE = "save it as PNG, drawn with a hard brush and resized by nearest neighbour"


class Painting(NamedTuple):
    """A mask as its file has it."""

    values: LabelMap
    palette: NDArray[np.uint8]  # The RGBA of each value.
    is_numbered: bool  # Whether the values are the file's own, and not made up for its colours.

    def areas(self) -> dict[int, int]:
        """The number of pixels of each value that occurs."""
        areas = np.bincount(*_runs(self.values))
        return {value: int(areas[value]) for value in np.flatnonzero(areas).tolist()}

    def colour(self, value: int) -> Colour | None:
        """None is transparent."""
        r, g, b, alpha = self.palette[value].tolist()
        return (r, g, b) if alpha else None


@dataclass(frozen=True)
class MaskFile:
    """The path of a mask, and the class of each colour if it needs that. `np.asarray` reads it."""

    path: Path
    colors: ColourCode | None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(read_mask(self), dtype)


def read_mask(source: Any, colors: ColourCode | None = None) -> LabelMap:
    """The class number of each pixel, in which 255 means "ignore". docs/files.md has the details.

    Parameters
    ----------
    source : path, PIL image, or array
    colors : dict, optional
        The class of each (red, green, blue). Without it, the mask must hold grey numbers, palette
        indices or VOC's colours.
    """
    if isinstance(source, MaskFile) and colors is not None:
        source = source.path
    return read_named_mask(source, "the mask", check_colour_code(colors))


def check_colour_code(colors: Any) -> dict[Colour, int] | None:
    if colors is None:
        return None
    if not isinstance(colors, Mapping) or any(np.shape(colour) != (3,) for colour in colors):
        raise ValueError("colors must be a dict from (red, green, blue) to a class number")
    code = {}
    for colour, number in colors.items():
        r, g, b = (check_whole(value, "a channel in colors", 0, 255) for value in colour)
        code[r, g, b] = check_whole(number, "a class in colors", 0, VOID)
    return code


def read_named_mask(source: Any, name: str, colors: ColourCode | None = None) -> LabelMap:
    """Errors call it `name`, unless it is a file."""
    is_array = not isinstance(source, str | os.PathLike | Image.Image)
    if isinstance(source, MaskFile):
        colors = source.colors
    elif is_array and np.ndim(source) == 2:
        colors = None  # It has been decoded already.
    name = name_of(source, name)
    painting = read_painting(source, name)
    if colors is None and painting.is_numbered:
        return painting.values
    found = {value: painting.colour(value) for value in painting.areas()}
    code = colors if colors is not None else standard_code(set(found.values()))
    if code is None:
        raise ValueError(
            f"{name} is colour-coded; read it with sightkit.datasets.load_masks, or with "
            "read_mask and the class of each colour"
        )
    numbers = np.full(256, VOID, np.uint8)
    for value, colour in found.items():
        if colour is not None and colour not in code:
            y, x = np.unravel_index((painting.values == value).argmax(), painting.values.shape)
            raise ValueError(
                f"{name} has the colour {colour} at x={x}, y={y}, which is that of no class; "
                f"if it is antialiased, {_ADVICE}"
            )
        numbers[value] = VOID if colour is None else code[colour]
    return numbers[painting.values]


def name_of(source: Any, otherwise: str) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return str(getattr(source, "filename", "") or otherwise)


def check_mask_size(shape: tuple[int, ...], name: str, size: tuple[int, ...], image: str) -> None:
    """Both `shape` and the image's `size` are (height, width)."""
    if shape != size:
        turned = ", once upright by its EXIF orientation" if shape == size[::-1] else ""
        raise ValueError(
            f"{name} is {shape[1]} × {shape[0]} pixels, but {image} is {size[1]} × {size[0]}"
            f"{turned}; a mask must have the size of its image"
        )


def voc_colour(number: int) -> Colour:
    """The number's bits, dealt out to red, green and blue from the highest down."""
    r, g, b = (sum((number >> 3 * i + c & 1) << 7 - i for i in range(3)) for c in range(3))
    return r, g, b


_GREYS = {(value, value, value): value for value in range(256)}
_VOC = {voc_colour(number): number for number in range(256)}


def standard_code(colours: set[Colour | None]) -> ColourCode | None:
    """Grey levels are their own numbers, and VOC's colours have VOC's."""
    return next((code for code in (_GREYS, _VOC) if code.keys() >= colours - {None}), None)


def read_painting(source: Any, name: str) -> Painting:
    if isinstance(source, str | os.PathLike):
        with opened(source, "mask") as source:
            source.load()
    if not isinstance(source, Image.Image):
        values = np.asarray(source)
        is_coloured = values.shape[2:] in [(3,), (4,)] and values.dtype == np.uint8 and values.size
        painting = (
            _of_colours(Image.fromarray(values), name) if is_coloured else _of_numbers(source, name)
        )
    elif source.format in ("JPEG", "MPO"):
        raise ValueError(f"{name} is a JPEG, whose compression changes a mask's values; {_ADVICE}")
    elif (image := ImageOps.exif_transpose(source)).mode == "P":
        every = image.crop((0, 0, 256, 1))
        every.putdata(range(256))
        painting = Painting(np.array(image), np.array(every.convert("RGBA"))[0], True)
    elif image.mode == "1":
        painting = _of_numbers(np.asarray(image), name)
        painting.palette[1] = 255
    elif image.mode == "L" or image.mode[0] in "IF":
        painting = _of_numbers(np.array(image), name)
    else:
        painting = _of_colours(image, name)
    if (blends := _count_blends(painting)) >= _LEAST_BLENDS:
        raise ValueError(
            f"{name} is antialiased or was compressed: {blends} of its values only occur as "
            f"blends of the pixels beside them; {_ADVICE}"
        )
    return painting


def _of_numbers(values: Any, name: str) -> Painting:
    palette = np.full((256, 4), 255, np.uint8)
    palette[:, :3] = np.arange(256)[:, None]
    return Painting(check_label_map(values, name), palette, True)


def _of_colours(image: Image.Image, name: str) -> Painting:
    keys, lengths = _runs(np.asarray(image.convert("RGBA")).view("<u4"))
    distinct, values = np.unique(np.where(keys >> 24, keys, 0), return_inverse=True)
    if len(distinct) > 256:
        raise ValueError(
            f"{name} has {len(distinct):,} colours, so it is antialiased, was compressed or is no "
            f"mask; {_ADVICE}"
        )
    palette = distinct.astype("<u4").view(np.uint8).reshape(-1, 4)
    return Painting(
        values.astype(np.uint8).repeat(lengths).reshape(image.size[::-1]), palette, False
    )


def _runs(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The value and the length of each run of equal pixels."""
    flat = values.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    return flat[starts], np.diff(starts, append=len(flat))


def _count_blends(painting: Painting) -> int:
    values, palette = painting.values, painting.palette.astype(np.int16)
    runs, lengths = _runs(values)
    areas = np.bincount(runs, lengths)
    if np.count_nonzero(areas) < _LEAST_BLENDS + 2 or 2 * len(runs) > values.size:
        return 0  # The second is noise, in which many a pixel lies between two others by chance.
    is_blend = np.zeros(values.shape, bool)
    for own, marks in ((values, is_blend), (values.T, is_blend.T)):
        before, middle, after = own[:-2], own[1:-1], own[2:]
        places = np.nonzero((middle != before) & (middle != after))
        a, b, c = (palette[part[places]] for part in (before, middle, after))
        marks[1:-1][places] |= ((np.minimum(a, c) <= b) & (b <= np.maximum(a, c))).all(axis=1)
    blended = np.bincount(values[is_blend], minlength=len(areas))
    return int(np.count_nonzero(blended > _BLENDED_SHARE * areas))
