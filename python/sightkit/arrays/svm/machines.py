"""Trained two-class machines."""

from typing import TYPE_CHECKING, NamedTuple

from sightkit import _native
from sightkit._base.rows import Doubles, Ids, Rows
from sightkit.arrays.kernels import Kernel

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core


class Machines(NamedTuple):
    """The layout is that of cpp/sightkit/svm/multiclass.h."""

    support: Ids  # Training samples, class by class.
    counts: Ids
    coefficients: Doubles
    intercepts: Doubles
    against_rest: bool

    def predictor(
        self, kernel: Kernel, vectors: Rows, for_bytes: bool, precise: bool
    ) -> "_sightkit_core.SvmPredictor":
        return _native.core.SvmPredictor(
            kernel.native(),
            vectors,
            self.counts,
            self.coefficients,
            self.intercepts,
            self.against_rest,
            for_bytes,
            precise,
        )
