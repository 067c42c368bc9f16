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


def log_densities(X, weights, means, variances):
    """Rows × components, by products, as people write it."""
    squares = (
        X**2 @ (1 / variances).T - 2 * X @ (means / variances).T + (means**2 / variances).sum(1)
    )
    return np.log(weights) - (squares + np.log(2 * np.pi * variances).sum(axis=1)) / 2


def posteriors(X, *mixture):
    logs = log_densities(X, *mixture)
    odds = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -50))  # Never subnormal.
    return odds / odds.sum(axis=1, keepdims=True)


def expectation_maximisation(X, mixture, rounds, floor=1e-6):
    for _ in range(rounds):
        shares = posteriors(X, *mixture)
        masses = shares.sum(axis=0)
        means = shares.T @ X / masses[:, None]
        mixture = masses / len(X), means, shares.T @ X**2 / masses[:, None] - means**2 + floor
    return mixture
