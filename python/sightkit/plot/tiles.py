"""Small pictures with captions. A plot lays them out on one `ax`, and a report on its page."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit._base.text import shortened
from sightkit.io.images import Pixels, read_image
from sightkit.io.sizes import upright_size
from sightkit.plot.canvas import PLAIN, axes, bare_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIDE = 216  # Pixels along a tile's longer side.
LARGEST_SIDE = 2048  # Of a whole image in a plot. Coordinates stay those of the original.
_CONTEXT = 1.4  # The side of a close-up, in longer sides of its box.
_BLOCKY_ZOOM = 3  # From here on, an enlarged picture shows its pixels.
_GAP, _LINE = 0.06, 0.14  # In sides of a tile.
_CAPTION_LENGTH, _LARGEST_FONT = 21, 10
_SHEET_INCHES = (10, 7.5)


class Tile(NamedTuple):
    picture: Image.Image
    caption: Sequence[str]
    image: int | None = None  # The position of the image that it shows.
    key: Sequence[tuple[str, str]] = ()  # Colours and their names, for a report.


class CloseUp(NamedTuple):
    picture: Image.Image
    corner: Doubles
    zoom: float

    def placed(self, coordinates: Doubles) -> Doubles:
        """The image's points or boxes, in the pixels of the close-up."""
        return (coordinates - np.tile(self.corner, coordinates.shape[-1] // 2)) * self.zoom


def zoomed(pixels: Pixels, box: Sequence[float], side: int) -> Image.Image:
    """That part of the image, in colour, with a longer side of `side`."""
    x0, y0, x1, y1 = box
    zoom = side / max(x1 - x0, y1 - y0)
    size = (max(1, round((x1 - x0) * zoom)), max(1, round((y1 - y0) * zoom)))
    method = Image.Resampling.NEAREST if zoom >= _BLOCKY_ZOOM else Image.Resampling.BICUBIC
    return Image.fromarray(pixels).resize(size, method, (x0, y0, x1, y1)).convert("RGB")


def thumbnail(image: Any, side: int = SIDE) -> Image.Image:
    pixels = read_image(image, side)
    return zoomed(pixels, (0, 0, *pixels.shape[1::-1]), side)


def close_ups(
    images: Any, places: Sequence[tuple[int, Doubles]], side: int = SIDE
) -> list[CloseUp]:
    """For each position of an image and box in it, the box with its surroundings.

    An image is read once, and at no more than the size that its smallest box needs.
    """

    def cut(position: int) -> list[CloseUp]:
        size = np.array(upright_size(images[position]), float)
        windows = [_window(box, size) for own, box in places if own == position]
        zooms = [side / float(np.max(high - low)) for low, high in windows]
        pixels = read_image(images[position], math.ceil(size.max() * max(zooms)))
        shape = pixels.shape[1::-1]
        return [
            CloseUp(zoomed(pixels, (window / size * shape).ravel().tolist(), side), window[0], zoom)
            for window, zoom in zip(windows, zooms, strict=True)
        ]

    positions = list(dict.fromkeys(position for position, _ in places))
    cuts = dict(zip(positions, map(iter, on_threads(cut, positions)), strict=True))
    return [next(cuts[position]) for position, _ in places]


def spread(total: int, most: int) -> list[int]:
    """Evenly spaced positions, from the first to the last."""
    return [round(place) for place in np.linspace(0, total - 1, min(total, most))]


def on_threads(make: Callable[[int], Any], positions: Sequence[int]) -> list[Any]:
    return list(map_items(make, positions, "Making pictures"))


def _window(box: Doubles, size: Doubles) -> Doubles:
    """Two corners: a square around the box, moved into the image and cut to it."""
    sides = np.minimum(max(_CONTEXT * np.max(box[2:] - box[:2]), 8), size)
    low = np.clip((box[:2] + box[2:] - sides) / 2, 0, size - sides)
    return np.array([low, np.minimum(low + sides, size)])


def draw_tiles(tiles: Sequence[Tile], ax: "Axes | None") -> "Axes":
    """In rows that fill the axes."""
    ax = bare_axes(axes(ax, _SHEET_INCHES))
    ax.set_axis_off()
    if not tiles:
        ax.text(0.5, 0.5, "None", ha="center", color="0.4", transform=ax.transAxes)
        return ax
    cell = np.array([1 + _GAP, 1 + _GAP + _LINE * max(len(tile.caption) for tile in tiles)])
    room = (
        np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) * 72 / ax.figure.dpi
    )

    def points_per_side(columns: int) -> float:
        return float(np.min(room / cell / (columns, math.ceil(len(tiles) / columns))))

    columns = max(range(1, len(tiles) + 1), key=points_per_side)
    style = {"fontsize": min(_LARGEST_FONT, 0.08 * points_per_side(columns)), **PLAIN}
    for number, (picture, caption, *_) in enumerate(tiles):
        x, y = cell * divmod(number, columns)[::-1] + (0.5, 1)
        width, height = np.divide(picture.size, max(picture.size))
        ax.imshow(np.asarray(picture), extent=(x - width / 2, x + width / 2, y, y - height))
        text = "\n".join(shortened(line, _CAPTION_LENGTH) for line in caption)
        ax.text(x, y + _GAP / 2, text, ha="center", va="top", **style)
    ax.set(xlim=(0, columns * cell[0] - _GAP), ylim=(math.ceil(len(tiles) / columns) * cell[1], 0))
    return ax
