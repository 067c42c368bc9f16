"""A tree of parts with given springs. cpp/sightkit/parts/tree.h describes the solver."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.rows import Ids
from sightkit.arrays.structures.maps import check_part_maps, check_reach, check_springs, spread
from sightkit.arrays.structures.spanning_tree import hang_tree

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_FARTHEST = 2**24
_MOST_TYPES = 2**12
_LARGEST_BIAS = 1e30


class TypedPlacement(NamedTuple):
    locations: Ids  # Parts x (x, y).
    types: Ids
    score: float


class Solver:
    """A model of the core, which takes the parts in an `order` of its own."""

    def __init__(
        self, model: "_sightkit_core._PartModel", order: list[int], types: list[int]
    ) -> None:
        self._model, self._types, self._back = model, types, np.argsort(order)
        ends = np.cumsum(types, dtype=np.int64)
        self._maps = np.concatenate([np.arange(ends[i] - types[i], ends[i]) for i in order])

    def solve(self, score_maps: Any, n_best: int, separation: int) -> list[TypedPlacement]:
        found = self._model.place(
            check_part_maps(score_maps, self._types),
            self._maps,
            check_whole(n_best, "n_best", 1),
            check_whole(separation, "separation", 1),
        )
        ordered = [(places.take(self._back, axis=0), score) for score, places in found]
        return [TypedPlacement(places[:, :2], places[:, 2], score) for places, score in ordered]


class PartTree:
    """Parts joined in a tree by given springs, each part with one or more types.

    A placement gives each part a place and a type. Its score sums, over the parts, the type's
    score at the place and its bias, less the cost of its spring for the move from its rest, which
    is stride * the parent's place + the anchor.

    Parameters
    ----------
    parents : sequence of int
        For each part. The root's is -1.
    springs : for each part, (ax, bx, ay, by) or one of those for each type
        As in `distance_transform`. The root's spring, anchor and stride are not used.
    anchors : for each part, whole (x, y) or one of those for each type, optional
    n_types : int, or one for each part
    biases : for each part, the parent's types x its own, optional
        The root has one row. -inf forbids a pair of types.
    strides : 1 or 2, or one for each part
        2 is for a part whose map has twice the resolution of its parent's.
    max_displacement : int, optional
        The longest move along each axis.
    """

    def __init__(
        self,
        parents: Sequence[int] | Ids,
        springs: Any,
        anchors: Any = None,
        *,
        n_types: int | Sequence[int] = 1,
        biases: Any = None,
        strides: int | Sequence[int] = 1,
        max_displacement: int | None = None,
    ) -> None:
        self._arguments = parents, springs, anchors, n_types, biases, strides, max_displacement
        self._solver = _build(*self._arguments)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, arguments: Any) -> None:
        self._arguments, self._solver = arguments, _build(*arguments)

    def solve(
        self, score_maps: Any, n_best: int = 1, *, separation: int = 1
    ) -> list[TypedPlacement]:
        """The best placements, best first: fewer than `n_best` if no more have a finite score.

        `score_maps` has for each part rows x columns, or types x rows x columns. Each placement is
        the best in which every part is at least `separation` cells, along x or along y, from the
        same part of the earlier ones.
        """
        return self._solver.solve(score_maps, n_best, separation)


def _build(
    parents: Any,
    springs: Any,
    anchors: Any,
    n_types: Any,
    biases: Any,
    strides: Any,
    max_displacement: int | None,
) -> Solver:
    if np.ndim(parents) != 1 or list(parents).count(-1) != 1:
        raise ValueError(f"parents must be a sequence with one -1, for the root, not {parents!r}")
    count, root = len(parents), list(parents).index(-1)
    parents = [check_whole(parent, "each parent", -1, count - 1) for parent in parents]
    edges = [(parent, part) for part, parent in enumerate(parents) if part != root]
    order = [root, *(part for _, part in hang_tree(edges, count, root, "parents"))]
    types = [check_whole(n, "n_types", 1, _MOST_TYPES) for n in _each(n_types, count, "n_types")]
    springs, strides = _each(springs, count, "springs"), _each(strides, count, "strides")
    anchors = _each(0 if anchors is None else anchors, count, "anchors")
    biases = _each(0 if biases is None else biases, count, "biases")
    ranks = np.argsort(order)
    parts = []
    for i in order:
        own = check_springs(springs[i], (types[i],), f"springs[{i}]").reshape(-1, 4)
        above = 1 if i == root else types[parents[i]]
        parts.append(
            _native.core.TreePart(
                -1 if i == root else ranks[parents[i]],
                spread(own, (types[i], 4), "springs").ravel(),
                _check_anchors(anchors[i], types[i], f"anchors[{i}]"),
                check_whole(strides[i], "each stride", 1, 2),
                _check_biases(biases[i], (above, types[i]), f"biases[{i}]"),
            )
        )
    return Solver(_native.core.Tree(parts, check_reach(max_displacement)), order, types)


def _each(values: Any, count: int, name: str) -> list[Any]:
    entries = list(values) if np.iterable(values) else [values] * count
    if len(entries) != count:
        raise ValueError(f"{name} needs an entry for each of {count} parts, not {len(entries)}")
    return entries


def _check_anchors(values: ArrayLike, types: int, name: str) -> Ids:
    anchors = spread(values, (types, 2), name)
    if not ((anchors == anchors.round()) & (abs(anchors) <= _FARTHEST)).all():
        raise ValueError(f"{name} must hold whole numbers of at most {_FARTHEST:,}, not {values!r}")
    return anchors.astype(np.int64)


def _check_biases(values: ArrayLike, shape: tuple[int, int], name: str) -> Any:
    biases = spread(values, shape, name)
    if not (biases <= _LARGEST_BIAS).all():
        raise ValueError(f"{name} must hold -inf or numbers up to {_LARGEST_BIAS}, not {values!r}")
    return biases
