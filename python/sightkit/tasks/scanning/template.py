"""A tree of HOG filters. cpp/sightkit/parts/template.h and tree.h say how one is scored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Ids

CHANNELS = 32
CODES_PER_UNIT = 127 / 0.4  # Of HOG as its paper scales it, which is what costs and rates refer to.
MIRRORED_CHANNELS = np.array([_native.core.mirrored_channel(k) for k in range(CHANNELS)])


@dataclass(frozen=True, eq=False)
class Template:
    """Each type of each part has a filter, an anchor and a spring, in that order.

    Attributes
    ----------
    parts : array, parts × 5
        The parent, the width and the height in cells, the number of types, and 1 if the part lies
        an octave below the root.
    anchors : array, types × 2
        From the parent's upper left corner to the part's, in the part's cells.
    weights : array
        The filters, each height × width × channels. They multiply the pyramid's codes.
    springs : array, types × 4
    biases : array
        For each part, its parent's types × its own.
    reach : int
        The longest move from an anchor.
    inset : pair of float
        The cells of context between the root's filter and its box, along x and y.
    """

    parts: Ids
    anchors: Ids
    weights: NDArray[np.float32]
    springs: Doubles
    biases: Doubles
    reach: int
    inset: tuple[float, float]

    @classmethod
    def window(cls, weights: NDArray[Any], inset: tuple[float, float], bias: float = 0) -> Self:
        """Of one filter, height × width × channels."""
        parts = np.array([[-1, weights.shape[1], weights.shape[0], 1, 0]])
        flat, zeros = weights.astype(np.float32).ravel(), np.zeros((1, 4))
        return cls(
            parts, np.zeros((1, 2), np.int64), flat, zeros, np.full(1, bias, float), 0, inset
        )

    @property
    def sizes(self) -> Ids:
        """The width and the height of each part."""
        return self.parts[:, 1:3]

    @property
    def types(self) -> Ids:
        return self.parts[:, 3]

    @property
    def box(self) -> Doubles:
        """The width and the height of the root's box, in cells."""
        box: Doubles = self.sizes[0] - 2 * np.array(self.inset)
        return box

    @property
    def has_fine_parts(self) -> bool:
        return bool(self.parts[:, 4].any())

    def filters(self) -> list[NDArray[np.float32]]:
        """For each part, types × height × width × channels."""
        ends = np.cumsum(self.types * self.sizes.prod(axis=1) * CHANNELS)
        return [
            values.reshape(-1, height, width, CHANNELS)
            for values, (width, height) in zip(
                np.split(self.weights, ends[:-1]), self.sizes, strict=True
            )
        ]

    def compiled(self, first_level: int, mirrored: bool) -> Any:
        arrays = self.parts, self.anchors, self.weights, self.springs, self.biases
        return _native.core.Template(*arrays, self.reach, self.inset, first_level, mirrored)


def mirror(cells: NDArray[Any]) -> NDArray[Any]:
    """Cells or filters, ... × width × channels, flipped left to right."""
    return cells[..., ::-1, :].take(MIRRORED_CHANNELS, axis=-1)
