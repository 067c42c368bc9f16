"""Smoothing of the regions' scores that stops at edges.

This is mean-field inference in a Potts model on the regions. Two neighbours pay for differing in
proportion to the length of their border, and less the more their colours differ, as in GrabCut
(Rother, Kolmogorov and Blake 2004).
"""

import numpy as np
from scipy.special import softmax

from sightkit._base.rows import Floats
from sightkit.features.regions import Regions

_ROUNDS = 5
_LEAST_CONTRAST = 1.0  # Squared grey levels.


def smooth(regions: Regions, scores: Floats, strength: float) -> Floats:
    """`scores` are regions × classes, in log-odds. A side in common is worth up to `strength`."""
    if not strength or not len(regions.borders):
        return scores
    a, b, lengths = regions.borders.T
    gaps = ((regions.colours[a] - regions.colours[b]) ** 2).sum(axis=1)
    sides = lengths / np.sqrt(regions.areas.mean())
    bonds = regions.graph(strength * sides * np.exp(-gaps / (gaps.mean() + _LEAST_CONTRAST)))
    beliefs = scores
    for _ in range(_ROUNDS):
        beliefs = scores + bonds @ softmax(beliefs, axis=1)
    return beliefs
