import numpy as np
import scipy.sparse

from tests.reference.distance import quantize


def lloyd(X, centres, rounds, weights=None, assign=quantize):
    """The centres after `rounds`. An empty cluster stays where it is."""
    weights = np.ones(len(X), X.dtype) if weights is None else weights
    for _ in range(rounds):
        members = scipy.sparse.csr_array(
            (weights, (assign(X, centres), np.arange(len(X)))), shape=(len(centres), len(X))
        )
        masses = members.sum(axis=1)[:, None]
        centres = np.where(masses > 0, members @ X / np.where(masses > 0, masses, 1), centres)
    return centres


def inertia(X, centres, labels):
    parts = np.array_split(np.arange(len(X)), max(1, len(X) // 8192))
    return sum(((X[part].astype(float) - centres[labels[part]]) ** 2).sum() for part in parts)
