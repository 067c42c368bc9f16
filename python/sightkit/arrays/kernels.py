"""Kernels by name. cpp/sightkit/svm/kernel.h defines them."""

from typing import TYPE_CHECKING, NamedTuple

from sightkit import _native
from sightkit._base.checks import check_choice, check_number, check_whole

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_FOR_HISTOGRAMS = {"chi2", "additive_chi2", "intersection", "hellinger"}


class Kernel(NamedTuple):
    name: str
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3

    def native(self) -> "_sightkit_core.Kernel":
        kinds = _native.core.KernelKind.__members__
        return _native.core.Kernel(
            kinds[check_choice(self.name, "kernel", kinds)],
            check_number(self.gamma, "gamma", 0),
            check_number(self.coef0, "coef0"),
            check_whole(self.degree, "degree", 0),
        )


def needs_histograms(name: object) -> str:
    """The kernel's name if it is undefined for negative values, else ""."""
    return name if isinstance(name, str) and name in _FOR_HISTOGRAMS else ""
