"""Label maps over their image."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor

from sightkit._base.colours import colour
from sightkit._base.masks import VOID, LabelMap, check_label_map
from sightkit.io.images import read_image
from sightkit.io.masks import Colour, ColourCode, check_mask_size
from sightkit.io.sizes import upright_size
from sightkit.plot.canvas import add_legend, bare_axes, matplotlib, short
from sightkit.plot.tiles import LARGEST_SIDE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OPACITY = 0.5
_CLASSES_NAMED = 12


def overlay(
    image: Any,
    labels: ArrayLike,
    names: Mapping[int, str] | None = None,
    *,
    colors: ColourCode | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each class tinted with its colour, and a key to those that cover the most. 255 is untinted.

    `names` and `colors` are as a segmenter's `names_` and `colors_`.
    """
    labels, (width, height) = check_label_map(labels, "labels"), upright_size(image)
    check_mask_size(labels.shape, "labels", (height, width), "the image")
    picture, palette = Image.fromarray(read_image(image, LARGEST_SIDE)), class_palette(colors)
    ax, patch = bare_axes(ax), matplotlib("patches").Patch
    ax.imshow(np.asarray(tinted(picture, labels, palette)), extent=(0, width, height, 0))
    key = (
        (patch(color=np.divide(palette[number], 255)), short((names or {}).get(number, number)))
        for number in largest_classes(labels)[:_CLASSES_NAMED]
    )
    add_legend(ax, key, beside=True)
    return ax


def class_palette(colors: ColourCode | None) -> list[Colour]:
    """The colour of each class number: that of the training masks, or else a bright one."""
    given = {number: own for own, number in reversed([*(colors or {}).items()])}
    return [given.get(n) or cast(Colour, ImageColor.getrgb(colour(n))) for n in range(256)]


def tinted(picture: Image.Image, labels: LabelMap, palette: Sequence[Colour]) -> Image.Image:
    """The labels are resized to the picture."""
    tint, result = Image.fromarray(labels), picture.convert("RGB")
    tint = tint.resize(picture.size, Image.Resampling.NEAREST)
    opacity = tint.point([round(255 * OPACITY)] * VOID + [0])
    tint.putpalette([channel for own in palette for channel in own])
    result.paste(tint.convert("RGB"), mask=opacity)
    return result


def largest_classes(*maps: LabelMap) -> list[int]:
    """Those that occur, by their area in all the maps."""
    areas = np.sum([Image.fromarray(labels).histogram()[:VOID] for labels in maps], axis=0)
    return sorted(np.flatnonzero(areas).tolist(), key=areas.item, reverse=True)
