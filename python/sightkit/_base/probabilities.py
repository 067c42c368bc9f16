"""Probabilities that agree with `predict`."""

import numpy as np

from sightkit._base.rows import Doubles, Ids


def put_first(probabilities: Doubles, predicted: Ids) -> Doubles:
    """Where the predicted class is not the likeliest, exchange their probabilities, in place."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
    likeliest, winner = probabilities[rows].argmax(axis=1), predicted[rows]
    top = probabilities[rows, likeliest]
    probabilities[rows, likeliest] = probabilities[rows, winner]
    probabilities[rows, winner] = np.nextafter(top, 1)  # So that it also wins a tie.
    return probabilities
