"""95% confidence intervals for shares: accuracy, AP, PCK and IoU.

Every interval is Wilson's (1927), which stays within 0 and 1 and is not empty at a perfect score.
It needs a number of independent trials, but the objects, keypoints or pixels of one image succeed
and fail together. So, after Korn and Graubard (1998), it gets the number that would have the
variance that is measured between images. That is measured by a jackknife over blocks of images.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

Rescore = Callable[[list[int]], Mapping[str, Any]]  # The scores of the samples at some positions.

_QUANTILE = 0.975
_Z = float(ndtri(_QUANTILE))
_BLOCKS = 20
_MOST_UNITS = 500  # A sample of this many shows how far the variance is from the binomial's.


def wilson(share: float, trials: float) -> tuple[float, float]:
    pull = _Z**2 / trials
    centre, half = share + pull / 2, math.sqrt(pull * max(0, share * (1 - share)) + pull**2 / 4)
    return max(0, (centre - half) / (1 + pull)), min(1, (centre + half) / (1 + pull))


def trials_of_mean(counts: Iterable[float]) -> float:
    """What a plain mean of shares is worth, if each has this many trials. Rare classes decide."""
    sizes = list(counts)
    return len(sizes) ** 2 / sum(1 / size for size in sizes)


def effective_trials(
    scores: Mapping[str, Any], most: Mapping[str, float], rescore: Rescore, units: ArrayLike
) -> dict[str, float]:
    """For each figure in `most`, its number of trials, up to that.

    `units` names the image or group of each sample. Those are taken to be independent.
    """
    codes = np.unique(units, return_inverse=True)[1]
    total = int(codes.max()) + 1
    blocks, sampled = min(total, _BLOCKS), min(total, _MOST_UNITS)
    ranks, replicates = np.random.default_rng(0).permutation(total)[codes], []
    for block in range(blocks if total > 1 else 0):
        rows = np.flatnonzero((ranks < sampled) & (ranks % blocks != block)).tolist()
        replicates.append(rescore(rows))
    trials = {}
    for key, limit in most.items():
        values = np.array([own[key] for own in replicates], float)
        values, spread = values[np.isfinite(values)], scores[key] * (1 - scores[key])
        size = float(total)  # Where nothing varies, each unit is one trial.
        if spread > 0 and len(values) > 1 and np.ptp(values) > 1e-12:
            variance = (len(values) - 1) * values.var() * sampled / total
            size = spread / variance * (_Z / stdtrit(len(values) - 1, _QUANTILE)) ** 2
        trials[key] = min(limit, size)
    return trials
