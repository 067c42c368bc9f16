"""Large images are worked on in overlapping tiles, so that memory does not grow with them."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sightkit._base.dask.workplace import is_on_worker
from sightkit._base.masks import LabelMap
from sightkit._base.parallel import Portable, map_items
from sightkit._base.rows import Floats
from sightkit.io.images import Pixels

Result = TypeVar("Result")

_SIDE, _MARGIN = 40, 3  # In regions.
_TILES_PER_TASK = 4


class Tile(NamedTuple):
    """A part of an image, with a margin of context around its core."""

    pixels: Pixels
    labels: LabelMap | None
    corner: tuple[int, int]  # (x, y) in the image.
    image_size: tuple[int, int]
    core: tuple[slice, slice]  # Rows and columns of the tile.

    def places(self, xy: Floats) -> Floats:
        """Points of the tile as shares of the image's width and height."""
        return ((xy + self.corner) / self.image_size).astype(np.float32)

    @property
    def core_in_image(self) -> tuple[slice, slice]:
        (x, y), (rows, columns) = self.corner, self.core
        return slice(y + rows.start, y + rows.stop), slice(x + columns.start, x + columns.stop)


class TooLarge(Exception):
    """An image has too many tiles for one thread, which could not be interrupted meanwhile."""


def cut(pixels: Pixels, labels: LabelMap | None, region_size: int) -> list[Tile]:
    """Tiles of equal size whose cores cover the image. They are views."""
    margin, (height, width) = _MARGIN * region_size, pixels.shape[:2]

    def spans(length: int) -> list[tuple[slice, slice]]:
        count = max(1, math.ceil((length - 2 * margin) / (_SIDE * region_size)))
        found = []
        for start, stop in pairwise(length * i // count for i in range(count + 1)):
            first = max(0, start - margin)
            found.append((slice(first, stop + margin), slice(start - first, stop - first)))
        return found

    return [
        Tile(
            pixels[rows, columns],
            None if labels is None else labels[rows, columns],
            (columns.start, rows.start),
            (width, height),
            (core_rows, core_columns),
        )
        for rows, core_rows in spans(height)
        for columns, core_columns in spans(width)
    ]


TileMap = Callable[[Callable[[Tile], Any], list[Tile]], list[Any]]


def map_images(
    work: Callable[[TileMap, Any], Result], items: Sequence[Any], label: str
) -> Iterator[Result]:
    """Yield `work(map_tiles, item)` for each item.

    Small images are spread over the threads. Large ones take turns, with their tiles spread. A
    cluster's workers take whole images, or the tiles of a single one. `work` must be portable.
    """

    def spread(function: Callable[[Tile], Any], tiles: list[Tile]) -> list[Any]:
        return list(map_items(Portable(lambda: function), tiles, label))

    if len(items) == 1:
        yield work(spread, items[0])
        return
    whole = Portable(lambda: partial(_if_small, work))
    for position, results in enumerate(map_items(whole, items, label)):
        yield results[0] if results else work(spread, items[position])


def _if_small(work: Callable[[TileMap, Any], Result], item: Any) -> list[Result]:
    try:
        return [work(_in_turn, item)]
    except TooLarge:
        return []


def _in_turn(function: Callable[[Tile], Any], tiles: list[Tile]) -> list[Any]:
    if len(tiles) > _TILES_PER_TASK and not is_on_worker():
        raise TooLarge
    return [function(tile) for tile in tiles]
