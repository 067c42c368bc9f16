"""Local binary patterns. cpp/sightkit/features/lbp.h defines the codes."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.checks import check_choice, check_number, check_whole
from sightkit._base.rows import Floats
from sightkit.features.base import ImageTransformer
from sightkit.features.norms import check_levels, root_shares
from sightkit.io.images import ImageSource, read_image

if TYPE_CHECKING:
    from sightkit._native._sightkit_core import LbpOptions


class LBP(ImageTransformer):
    """Histograms of local binary patterns, as the square roots of their shares.

    Parameters
    ----------
    n_points : int
        Samples on a circle around each pixel: up to 31, or 16 for "default".
    radius : float
        Of that circle, up to 64.
    method : "nri_uniform", "uniform" or "default"
        As in scikit-image. With 8 points they have 59, 10 and 256 codes; "uniform" ignores
        rotation.
    levels : int
        Of a spatial pyramid, as in `BagOfWords`.
    max_side : int, optional
        Shrink larger images to this first.
    """

    def __init__(
        self,
        n_points: int = 8,
        radius: float = 1,
        *,
        method: str = "nri_uniform",
        levels: int = 0,
        max_side: int | None = None,
    ) -> None:
        self.n_points = n_points
        self.radius = radius
        self.method = method
        self.levels = levels
        self.max_side = max_side

    def extract(self, image: ImageSource) -> NDArray[np.uint16]:
        """The code of each pixel."""
        return _native.core.lbp_codes(read_image(image, self.max_side), self._options())

    def _options(self) -> "LbpOptions":
        method = check_choice(self.method, "method", ["nri_uniform", "uniform", "default"])
        return _native.core.LbpOptions(
            check_whole(self.n_points, "n_points", 2, 16 if method == "default" else 31),
            check_number(self.radius, "radius", 0, above=True),
            getattr(_native.core.LbpMethod, method),
        )

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        options, levels = self._options(), check_levels(self.levels)
        count = _native.core.lbp_histograms
        return lambda images: root_shares(
            count([read_image(image, self.max_side) for image in images], options, levels), levels
        )
