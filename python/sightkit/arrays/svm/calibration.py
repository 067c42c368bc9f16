"""Class probabilities from decision values.

One number, the sharpness, turns every machine's decision value into log-odds. It is fitted to
held-out samples. Unlike a sigmoid for each pair, it needs few samples and cannot turn a machine
around.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from sightkit._base.folds import held_out_folds
from sightkit._base.rows import Doubles, Ids

_FOLDS = 5
_ENOUGH_SAMPLES = 2000
_RANGE = (1e-2, 1e3)  # Of the sharpness times a typical decision value.


def fit_sharpness(
    labels: Ids,
    weights: Doubles,
    decide_without: Callable[[Ids], Doubles],
    probabilities: Callable[[Doubles, float], Doubles],
    generator: np.random.Generator,
) -> float:
    """`decide_without(samples)` trains on the other samples and gives the decisions for these."""
    used = np.flatnonzero(weights)
    folds = held_out_folds(labels[used], _FOLDS, generator, enough=_ENOUGH_SAMPLES)
    samples = [used[fold] for fold in folds]
    if not samples:
        return 1.0
    decisions = np.concatenate([decide_without(fold) for fold in samples])
    held_out = np.concatenate(samples)
    unit = float(np.abs(decisions).mean()) or 1.0
    # As in Platt's method, a little doubt keeps the sharpness finite when nothing is misclassified.
    doubt = 1 / (len(held_out) + 2)

    def loss(log_sharpness: float) -> float:
        chances = probabilities(decisions, np.exp(log_sharpness) / unit)
        if labels.ndim == 2:
            right = np.where(labels[held_out] > 0, chances, 1 - chances)
            return -float(np.log(doubt / 2 + (1 - doubt) * right).sum(axis=1) @ weights[held_out])
        logs = np.log(chances)
        own = logs[np.arange(len(held_out)), labels[held_out]]
        return -float(((1 - doubt) * own + doubt * logs.mean(axis=1)) @ weights[held_out])

    best = minimize_scalar(loss, bounds=np.log(_RANGE), method="bounded", options={"xatol": 1e-2})
    return float(np.exp(best.x) / unit)
