"""Templates and the pyramid that they share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Pixels
from sightkit.tasks.scanning.template import Template

_PADDING = 0.35  # Of the largest root. So much of a window may lie outside the image.
_LEAST_FIT = 0.7  # An image must be this share of a box's width and height to be searched for it.
_CONTEXT = 2.5  # Cells around a filter that its features depend on.
_SCALE_FREEDOM = 0.26  # Octaves by which a placed template may differ from its target.
_JITTER = 1.22074 ** -np.arange(1, 4.0)  # Its multiples spread evenly over a cube.


class Placements(NamedTuple):
    """Best first. cpp/sightkit/parts/scanner.h describes each array."""

    scores: Doubles
    places: Ids
    boxes: Doubles
    moves: Ids
    templates: Ids
    is_mirrored: NDArray[np.bool_]

    @property
    def roots(self) -> Doubles:
        return self.boxes[:, :4]

    @property
    def types(self) -> Ids:
        return self.places[:, 4::3]

    def take(self, rows: Any) -> Self:
        return type(self)(*(array[rows] for array in self))


class Targets(NamedTuple):
    """A box or NaN for each part. cpp/sightkit/parts/scanner.h has the rules."""

    boxes: Doubles
    types: Ids | None = None
    least: float = 0
    pull: float = 0


class Scanner:
    """Searches for each template and its mirror image, in cells from `least_cells` pixels up."""

    def __init__(
        self, templates: Sequence[Template], least_cells: ArrayLike, per_octave: int, mirror: bool
    ) -> None:
        self._sides = 1 + mirror
        self.templates, self._per_octave = templates, per_octave
        self._fine_levels = per_octave * any(template.has_fine_parts for template in templates)
        cells = np.broadcast_to(least_cells, len(templates))
        self._least_cell = float(cells.min())
        self._first_levels = (per_octave * np.log2(cells / cells.min()) + 1e-9).astype(int)
        self._boxes = np.array([template.box for template in templates])
        largest = np.max([template.sizes[0] for template in templates], axis=0)
        self._padding: tuple[int, int] = tuple(np.ceil(_PADDING * largest).astype(int))
        self._core = _native.core.Scanner(
            [
                template.compiled(self._fine_levels + first, mirrored)
                for template, first in zip(templates, self._first_levels, strict=True)
                for mirrored in (False, True)[: self._sides]
            ]
        )

    def pyramid(self, pixels: Pixels, extent: float = 0, least_cell: float | None = None) -> Any:
        """Up to the level in which a root's box, or else a square of `extent` cells, just fits."""
        boxes, cell = np.maximum(self._boxes, extent), least_cell or self._least_cell
        largest = (pixels.shape[1::-1] / (_LEAST_FIT * boxes)).min(axis=1).max()
        count = math.floor(self._per_octave * math.log2(largest / cell)) + 1
        return self._build(pixels, cell, count)

    def level(self, pixels: Pixels, cell: float) -> Any:
        """A pyramid of one scale."""
        return self._build(pixels, cell, 1)

    def search(
        self,
        pyramid: Any,
        thresholds: ArrayLike,
        limit: int = 2**62,
        targets: Targets | None = None,
    ) -> Placements:
        """The peaks that reach their template's threshold."""
        each = np.full(len(self.templates), thresholds, float).repeat(self._sides)
        return self._named(*self._core.search(pyramid, each, limit, *(targets or ())))

    def place(self, pixels: Pixels, rule: Targets, variant: int = 0) -> tuple[Any, Placements]:
        """The best placement on some targets, if there is one. Each variant shifts the grid.

        It is searched for in a pyramid of the targets' surroundings, which is returned too. The
        templates must have been given one least cell, and be about equally large.
        """
        targets = rule.boxes
        template, given = self.templates[0], np.flatnonzero(np.isfinite(targets[:, 0]))
        sides = targets[given[0], 2:] - targets[given[0], :2]
        cells = template.sizes[given[0]] if given[0] else template.box
        octaves = math.log2(sides.prod() / cells.prod()) / 2 - math.log2(self._least_cell)
        jitter = variant * _JITTER % 1
        octaves -= jitter[2] / self._per_octave
        # On the scales that a search tries, so that the examples are as ill-fitting as its finds.
        first = math.ceil(self._per_octave * (octaves - _SCALE_FREEDOM))
        count = math.floor(self._per_octave * (octaves + _SCALE_FREEDOM)) - first + 1
        cell = self._least_cell * 2 ** ((first + jitter[2]) / self._per_octave)
        margin = cell * 2**_SCALE_FREEDOM * (_CONTEXT + jitter[:2] + template.inset) + sides / 4
        low = np.maximum(targets[given, :2].min(axis=0) - margin, 0).astype(int)
        high = np.ceil(targets[given, 2:].max(axis=0) + margin).astype(int)
        crop = np.ascontiguousarray(pixels[low[1] : high[1], low[0] : high[0]])
        pyramid = self._build(crop, cell, count)
        found = self.search(pyramid, -np.inf, 1, rule._replace(boxes=targets - np.tile(low, 2)))
        return pyramid, found._replace(boxes=found.boxes + np.tile(low, 2 * len(targets)))

    def describe(self, pyramid: Any, found: Placements) -> NDArray[np.int8]:
        """The cells under some placements of one template."""
        return self._core.describe(pyramid, found.places)

    def turned(self, found: Placements) -> Placements:
        """As the mirror images of their windows see them, if those are searched for."""
        places = found.places.copy()
        places[:, 0] ^= self._sides - 1
        return self._named(found.scores, places, found.boxes, found.moves)

    def _named(self, scores: Doubles, places: Ids, boxes: Doubles, moves: Ids) -> Placements:
        templates, sides = np.divmod(places[:, 0], self._sides)
        return Placements(scores, places, boxes, moves, templates, sides == 1)

    def _build(self, pixels: Pixels, first_root_cell: float, count: int) -> Any:
        fine = self._fine_levels
        levels = [*range(count), *range(fine, fine + count)]
        first_cell = first_root_cell / 2 if fine else first_root_cell
        return _native.core.Pyramid(pixels, first_cell, self._per_octave, *self._padding, levels)


def cells_under(pixels: Pixels, box: Doubles, window: Template) -> NDArray[np.int8]:
    """The cells of a window whose box has the centre and the area of `box`."""
    cell = math.sqrt((box[2:] - box[:2]).prod() / window.box.prod())
    size, image = window.sizes[0], np.array(pixels.shape[1::-1])
    corner = (box[:2] + box[2:] - cell * size) / 2
    # The grid starts a whole number of cells from the window, as near the image's edge as it can.
    before = np.minimum(np.floor(corner / cell), math.ceil(_CONTEXT)).astype(int)
    low = np.minimum(np.rint(corner - cell * before).astype(int), image - 1)
    high = np.maximum(np.ceil(corner + cell * (size + _CONTEXT)).astype(int), low + 1)
    crop = np.ascontiguousarray(pixels[low[1] : high[1], low[0] : high[0]])
    x, y = size + before
    cells = _native.core.Pyramid(crop, cell, 1, size[0], size[1], [0]).cells(0)
    return cells[y : y + size[1], x : x + size[0]].copy()


def octaves_of(pixels: Pixels) -> list[NDArray[np.int8]]:
    """Cells of three sizes, without padding."""
    pyramid = _native.core.Pyramid(pixels, 8, 1, 0, 0, [0, 1, 2])
    return [pyramid.cells(level) for level in range(3)]
