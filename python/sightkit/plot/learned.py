"""The filters and springs of a detector or a pose model. The unit is a cell of the root."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.checks import check_number, check_whole
from sightkit._base.colours import colour
from sightkit._base.rows import Doubles
from sightkit.plot.canvas import bare_axes, matplotlib
from sightkit.tasks.scanning.template import Template

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ORIENTATIONS = 9
_GRADIENTS = np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS
_HALF_BARS = 0.47 * np.stack([-np.sin(_GRADIENTS), np.cos(_GRADIENTS)], axis=1)  # Along the edge.
_BAR_WIDTH = 0.09
_CONTRAST = 1.5  # The power of a bar's weight that gives its brightness.
_MARGIN = 0.5


class _Part(NamedTuple):
    """One type of a part, at its anchor."""

    parent: int
    type: int
    corner: Doubles
    cell: float
    weights: NDArray[np.float32]
    spring: Doubles

    @property
    def size(self) -> Doubles:
        size: Doubles = self.cell * np.array(self.weights.shape[1::-1], float)
        return size

    @property
    def centre(self) -> Doubles:
        return self.corner + self.size / 2


def filters(
    model: Any, template: int = 0, *, root_type: int = 0, ax: "Axes | None" = None
) -> "Axes":
    """The HOG filters of `model.templates_[template]`, with each part at its anchor.

    A bar lies along an edge that raises the score, and is the brighter the more it does. Parts at
    twice the root's resolution are drawn to its right. Where parts have several types, each shows
    the one that its parent's type favours.
    """
    parts = _at_rest(_template(model, template), root_type)
    ax = bare_axes(ax)
    coarse, fine = ([part for part in parts if (part.cell == 1) == side] for side in (True, False))
    _draw_bars(ax, coarse)
    if fine:
        shift = np.array([_bounds(coarse)[1, 0] - _bounds(parts)[0, 0] + 2 * _MARGIN, 0])
        fine = [part._replace(corner=part.corner + shift) for part in fine]
        _draw_bars(ax, fine)
        _draw_outline(ax, parts[0]._replace(corner=shift), "0.4")
    for number, part in enumerate(coarse + fine):
        _draw_outline(ax, part, colour(number) if number else "0.4", 0.8 if fine else 0.35)
    return _framed(ax)


def springs(
    model: Any,
    template: int = 0,
    *,
    cost: float = 0.02,
    root_type: int = 0,
    ax: "Axes | None" = None,
) -> "Axes":
    """The parts as in `filters`, each joined to its parent.

    An ellipse holds the places of a part's centre that cost at most `cost` more than its cheapest,
    while its parent stays still. A dot marks the anchor.
    """
    cost, chosen = check_number(cost, "cost", 0, above=True), _template(model, template)
    parts = _at_rest(chosen, root_type)
    if len(parts) == 1:
        raise ValueError(f"a {type(model).__name__} has no parts, and so no springs")
    ax, ellipse = bare_axes(ax), matplotlib("patches").Ellipse
    _draw_outline(ax, parts[0], "0.6")
    for number, part in enumerate(parts[1:], 1):
        # A spring too slack to hold its part leaves that to the limit on a move.
        stiffness = np.maximum(part.spring[::2], cost / max(chosen.reach, 1) ** 2)
        cheapest = np.clip(-part.spring[1::2] / (2 * stiffness), -chosen.reach, chosen.reach)
        sides = 2 * part.cell * np.sqrt(cost / stiffness)
        place, own = part.centre + part.cell * cheapest, colour(number)
        _draw_outline(ax, part, own, alpha=0.35)
        ax.add_patch(ellipse(place, *sides, facecolor=(own, 0.45), edgecolor=own))
        ends = np.transpose([parts[part.parent].centre, part.centre])
        ax.plot(*ends, "o-", color="white", lw=1, markersize=3)
    return _framed(ax)


def _template(model: Any, number: int) -> Template:
    if not hasattr(model, "templates_"):
        raise ValueError(
            f"this {type(model).__name__} has no filters; give a fitted detector or pose model"
        )
    last = len(model.templates_) - 1
    return Template(**model.templates_[check_whole(number, "template", 0, last)])


def _at_rest(template: Template, root_type: int) -> list[_Part]:
    weights, types = template.filters(), template.types
    kind = check_whole(root_type, "root_type", 0, int(types[0]) - 1)
    parts = [_Part(-1, kind, np.zeros(2), 1, weights[0][kind], template.springs[kind])]
    first_row = first_bias = types[0]
    for i, (parent, *_, count, is_fine) in enumerate(template.parts[1:].tolist(), 1):
        above, cell = parts[parent], 0.5 if is_fine else 1
        kind = int(template.biases[first_bias + above.type * count :][:count].argmax())
        corner = above.corner + cell * template.anchors[first_row + kind]
        spring = template.springs[first_row + kind]
        parts.append(_Part(parent, kind, corner, cell, weights[i][kind], spring))
        first_row, first_bias = first_row + count, first_bias + types[parent] * count
    return parts


def _bounds(parts: list[_Part]) -> Doubles:
    corners = np.array([[part.corner, part.corner + part.size] for part in parts])
    return np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)])


def _draw_bars(ax: "Axes", parts: list[_Part]) -> None:
    """As polygons, whose width keeps its proportion in a figure of any size."""
    across = _BAR_WIDTH * _HALF_BARS[:, ::-1] * (1, -1)
    shape = np.stack([_HALF_BARS + across, _HALF_BARS - across], axis=1)
    shape = np.concatenate([shape, -shape], axis=1)
    polygons, weights = [], []
    for part in parts:
        # An edge fills the unsigned channel and one of the two signed ones.
        one_way, other_way, unsigned = np.split(part.weights[..., : 3 * _ORIENTATIONS], 3, axis=2)
        gains = np.maximum(one_way, other_way) + unsigned
        y, x, orientation = np.nonzero(gains > 0)
        centres = np.stack([x, y], axis=1)[:, None] + 0.5
        polygons.append(part.corner + part.cell * (centres + shape[orientation]))
        weights.append(gains[y, x, orientation])
    gains = np.concatenate(weights)
    if len(gains):
        order = np.argsort(gains)
        shades = np.minimum(gains[order] / np.percentile(gains, 99), 1) ** _CONTRAST
        bars = np.concatenate(polygons)[order]
        collection = matplotlib("collections").PolyCollection
        ax.add_collection(collection(bars, facecolors=shades[:, None].repeat(3, 1), lw=0))


def _draw_outline(ax: "Axes", part: _Part, edge: str, alpha: float = 0.8) -> None:
    rectangle = matplotlib("patches").Rectangle
    ax.add_patch(rectangle(part.corner, *part.size, fill=False, ec=edge, alpha=alpha, lw=0.8))


def _framed(ax: "Axes") -> "Axes":
    """Around all that was drawn, with y downwards."""
    left, top, right, bottom = ax.dataLim.padded(_MARGIN).extents
    ax.set(xlim=(left, right), ylim=(bottom, top), facecolor="black")
    return ax
