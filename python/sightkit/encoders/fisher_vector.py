"""Fisher vectors (Sánchez, Perronnin, Mensink and Verbeek 2013)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sightkit._base.checks import Seed, check_whole
from sightkit._base.rows import Floats, Rows
from sightkit.arrays.mixture import GaussianMixture
from sightkit.encoders.base import Encoder
from sightkit.features.local import Extractor
from sightkit.features.norms import join_cells, rooted

_EM_ROUNDS, _EM_TOLERANCE = 15, 1e-2
_VARIANCE_FLOOR = 1e-3  # As a share of the descriptors' mean variance.


class FisherVector(Encoder):
    """How an image's descriptors pull at the means and the deviations of a Gaussian mixture.

    Signed square roots are taken, and the vector is scaled to length 1. It runs over cells and
    components, and for each holds the columns' means and then their deviations. Posteriors below
    about a thousandth of a descriptor's largest count as 0.

    Parameters
    ----------
    features, levels, sample_size, max_side, random_state, verbose
        As in `BagOfWords`.
    n_components : int
    pca, position, occupancy
        As in `VLAD`. Diagonal Gaussians fit far better after PCA, so it is on by default.
    intra_normalize : bool
        Scale each component's part to length 1 before the whole.

    Attributes
    ----------
    mixture_ : GaussianMixture
    """

    def __init__(
        self,
        features: Extractor | None = None,
        n_components: int = 64,
        *,
        pca: int | None = 64,
        position: bool = False,
        occupancy: float = 0,
        levels: int = 0,
        intra_normalize: bool = False,
        sample_size: int | None = None,
        max_side: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.n_components = n_components
        self.pca = pca
        self.position = position
        self.occupancy = occupancy
        self.levels = levels
        self.intra_normalize = intra_normalize
        self.sample_size = sample_size
        self.max_side = max_side
        self.random_state = random_state
        self.verbose = verbose

    def _learn_centres(self, sample: Callable[[int], Rows], generator: np.random.Generator) -> None:
        rows = sample(check_whole(self.n_components, "n_components", 1)).astype(
            np.float32, copy=False
        )
        self.mixture_ = GaussianMixture(
            self._count_centres(self.n_components, rows),
            reg_covar=_VARIANCE_FLOOR * float(rows[::8].var(axis=0, dtype=float).mean() or 1),
            max_iter=_EM_ROUNDS,
            tol=_EM_TOLERANCE,
            random_state=int(generator.integers(2**31)),
        )._fit(rows)

    def _derive(self) -> Any:
        coder = self._native_encoder(
            self.mixture_._derived(), self.mixture_.means_, "posteriors", 2
        )
        return coder._replace(scales=self._scales())

    def _finisher(self) -> Callable[[Floats], Floats]:
        (scales, offsets), is_intra = self._derived().scales, bool(self.intra_normalize)
        return lambda sums: join_cells(rooted(sums, scales, offsets, is_intra), self.levels)

    def _scales(self) -> tuple[Floats, Floats]:
        """Of each moment, and of the mass that is taken off it."""
        weights, variances = self.mixture_.weights_[:, None], self.mixture_.covariances_
        per_mass = np.broadcast_to(1 / np.sqrt(2 * weights), variances.shape)
        return (
            np.hstack([1 / np.sqrt(weights * variances), per_mass / variances], dtype=np.float32),
            np.hstack([np.zeros_like(per_mass), per_mass], dtype=np.float32),
        )
