import numpy as np

from tests.reference.cluster import posteriors
from tests.reference.distance import nearest, quantize


def pyramid_counts(words, xy, image_size, n_words, levels):
    parts = []
    for level in range(levels + 1):
        side = 2**level
        column, row = np.clip(xy * side // np.asarray(image_size), 0, side - 1).astype(int).T
        parts.append(
            np.bincount((row * side + column) * n_words + words, minlength=side**2 * n_words)
        )
    return np.concatenate(parts)


def level_weights(n_words, levels):
    """Equation 3 of Lazebnik, Schmid and Ponce."""
    weights = [2.0**-levels] + [2.0 ** (level - levels - 1) for level in range(1, levels + 1)]
    return np.repeat(weights, n_words * 4 ** np.arange(levels + 1))


def _unit(values, axis=None):
    return values / np.maximum(np.linalg.norm(values, axis=axis, keepdims=True), 1e-30)


def _roots(values):
    return np.sign(values) * np.sqrt(np.abs(values))


def fisher_vector(X, weights, means, variances, least=0):
    shares = posteriors(X, weights, means, variances)
    if least:
        shares *= shares >= least * shares.max(axis=1, keepdims=True)
        shares /= shares.sum(axis=1, keepdims=True)
    mass, first, second = shares.sum(axis=0)[:, None], shares.T @ X, shares.T @ X**2
    on_means = (first - mass * means) / np.sqrt(variances * weights[:, None])
    on_spreads = (second - 2 * means * first + mass * means**2) / variances - mass
    return _unit(_roots(np.hstack([on_means, on_spreads / np.sqrt(2 * weights[:, None])])).ravel())


def offsets(X, words):
    """For each word, the number of its descriptors and the sum of their offsets."""
    members = quantize(X, words) == np.arange(len(words))[:, None]
    return members.sum(axis=1), members @ X - members.sum(axis=1)[:, None] * words


def vlad(X, words):
    return _unit(_unit(_roots(offsets(X, words)[1]), axis=1).ravel())


def super_vector(X, words, scale):
    counts, sums = offsets(X, words)
    return _unit(
        (np.column_stack([scale * counts, sums]) / np.sqrt(np.maximum(counts, 1))[:, None]).ravel()
    )


def soft_counts(X, words, k, spread):
    distances, ids = nearest(X, words, k)
    weights = np.exp((distances[:, :1] ** 2 - distances**2) / spread**2 / 2)
    return np.bincount(
        ids.ravel(), (weights / weights.sum(axis=1, keepdims=True)).ravel(), len(words)
    )


def llc_maxima(X, words, k):
    ids = nearest(X, words, k)[1]
    gaps = words[ids] - X[:, None]
    gram = gaps @ gaps.mT
    gram += 1e-4 * np.einsum("nii->n", gram)[:, None, None] * np.eye(k)
    weights, maxima = np.linalg.solve(gram, np.ones(k)), np.zeros(len(words))
    np.maximum.at(maxima, ids, weights / weights.sum(axis=1, keepdims=True))
    return maxima
