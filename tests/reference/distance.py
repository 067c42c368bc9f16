import numpy as np

_VALUES_AT_ONCE = 1 << 22


def _chi2(x, y):
    return np.divide((x - y) ** 2, x + y, out=np.zeros_like(x + y), where=x + y > 0).sum(-1)


def _cosine(x, y):
    norms = np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1)
    return 1 - (x * y).sum(-1) / np.where(norms > 0, norms, 1)


METRICS = {
    "euclidean": lambda x, y: np.sqrt(((x - y) ** 2).sum(-1)),
    "manhattan": lambda x, y: np.abs(x - y).sum(-1),
    "chebyshev": lambda x, y: np.abs(x - y).max(-1),
    "minkowski": lambda x, y, p: (np.abs(x - y) ** p).sum(-1) ** (1 / p),
    "cosine": _cosine,
    "inner_product": lambda x, y: -(x * y).sum(-1),
    "chi2": _chi2,
    "intersection": lambda x, y: np.maximum(x.sum(-1), y.sum(-1)) - np.minimum(x, y).sum(-1),
    "hellinger": lambda x, y: np.sqrt(((np.sqrt(x) - np.sqrt(y)) ** 2).sum(-1) / 2),
    "hamming_bits": lambda x, y: np.bitwise_count(x.astype("u1") ^ y.astype("u1")).sum(-1, float),
}


def for_all_pairs(function, X, Y, dtype=np.float64):
    X, Y = np.asarray(X, dtype), np.asarray(Y, dtype)
    step = max(1, _VALUES_AT_ONCE // Y.size)
    return np.concatenate([function(X[i : i + step, None], Y) for i in range(0, len(X), step)])


def distances(X, Y, metric="euclidean", dtype=np.float64, **options):
    return for_all_pairs(lambda x, y: METRICS[metric](x, y, **options), X, Y, dtype)


def quantize(descriptors, vocabulary):
    return distances(descriptors, vocabulary).argmin(axis=1)


def quantize_by_product(descriptors, vocabulary, dtype=np.float32):
    """What people write for speed. It is inexact in float32, and far from the origin."""
    words = vocabulary.astype(dtype)
    halves = (words**2).sum(axis=1) / 2
    parts = np.array_split(descriptors, max(1, len(descriptors) // 2048))
    return np.concatenate(
        [(halves - part.astype(dtype) @ words.T).argmin(axis=1) for part in parts]
    )


def nearest(queries, rows, k, metric="euclidean", **options):
    table = distances(queries, rows, metric, **options)
    ids = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, ids, axis=1), ids


def nearest_by_product(queries, rows, k, halves=None):
    """The ids of the k nearest by L2, as people compute them for speed."""
    halves = np.einsum("ij,ij->i", rows, rows) / 2 if halves is None else halves
    parts = []
    for part in np.array_split(queries, max(1, min(len(queries), len(queries) * len(rows) >> 25))):
        scores = halves - part @ rows.T
        best = scores.argmin(axis=1)[:, None] if k == 1 else scores.argpartition(k - 1)[:, :k]
        parts.append(np.take_along_axis(best, np.take_along_axis(scores, best, 1).argsort(), 1))
    return np.concatenate(parts)
