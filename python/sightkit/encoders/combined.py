"""Several kinds of features side by side."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from sightkit._base.checks import check_number
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.io.images import ImageSource, read_image


class _Shrunk(Sequence[Any]):
    """Images that are read on demand."""

    def __init__(self, images: Sequence[Any], max_side: int) -> None:
        self._images, self._max_side = images, max_side

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: Any) -> Any:
        return read_image(self._images[index], self._max_side)


class CombinedFeatures(ImageTransformer):
    """Like scikit-learn's `FeatureUnion`, but it reads each image once, and it can be saved.

    Parameters
    ----------
    parts : sequence of sightkit's transformers of images
    weights : sequence of float, optional
        Each part's share in the products of two rows. They are scaled to sum 1.
    max_side : int, optional
        Shrink larger images to this first.

    Attributes
    ----------
    parts_ : list
    """

    _learns = True

    def __init__(
        self,
        parts: Sequence[Any] = (),
        weights: Sequence[float] | None = None,
        *,
        max_side: int | None = None,
    ) -> None:
        self.parts = parts
        self.weights = weights
        self.max_side = max_side

    def _learn(self, items: Sequence[Any]) -> None:
        if not self.parts or not all(isinstance(part, ImageTransformer) for part in self.parts):
            raise ValueError(
                "parts must be sightkit's transformers of images; for others, use FeatureUnion"
            )
        self._scales()
        shrunk = items if self.max_side is None else _Shrunk(items, self.max_side)
        self.parts_ = [
            clone(part).fit(items if getattr(part, "max_side", 0) == self.max_side else shrunk)
            for part in self.parts
        ]

    def _scales(self) -> list[float]:
        given = [1] * len(self.parts) if self.weights is None else self.weights
        weights = [check_number(weight, "each weight", 0, above=True) for weight in given]
        if len(weights) != len(self.parts):
            raise ValueError(f"there are {len(self.parts)} parts but {len(weights)} weights")
        return [math.sqrt(weight / sum(weights)) for weight in weights]

    def _verify(self) -> None:
        if len(self._scales()) != len(self.parts_):
            raise ValueError("each part must have been fitted")
        self._width()

    def _width(self) -> int | None:
        widths = [part._width() for part in self.parts_]
        return None if None in widths else sum(widths)

    def _describer(self) -> Callable[[Any], Floats]:
        self._derived()
        steps = list(zip([part._describer() for part in self.parts_], self._scales(), strict=True))

        def describe(image: ImageSource) -> Floats:
            pixels = read_image(image, self.max_side)
            return np.concatenate(
                [(part(pixels) * np.float32(scale)).ravel() for part, scale in steps]
            )

        return describe
