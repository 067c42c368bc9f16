"""Several kinds of features side by side."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from sightkit._base.checks import check_number
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.survey import survey
from sightkit.io.images import ImageSource, read_image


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
        self.parts_ = [self._fit_part(clone(part), items) for part in self.parts]

    def _fit_part(self, part: Any, items: Sequence[Any]) -> Any:
        """It must learn from the images at the size at which it will see them."""
        if self.max_side is None or not part._learns:
            return part.fit(items)
        if not hasattr(part, "max_side"):
            return part.fit(survey(items, self.max_side))
        return part.set_params(max_side=min(part.max_side or self.max_side, self.max_side)).fit(
            items
        )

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

    def _effort(self) -> int:
        return sum(part._effort() for part in self.parts_)

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        self._derived()
        steps = list(zip([part._describer() for part in self.parts_], self._scales(), strict=True))

        def describe(images: Sequence[ImageSource]) -> Floats:
            pixels = [read_image(image, self.max_side) for image in images]
            return np.hstack([part(pixels) * np.float32(scale) for part, scale in steps])

        return describe
