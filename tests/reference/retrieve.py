"""Plain versions of the retrieval kernels, and OpenCV's own matching."""

import numpy as np
from scipy.spatial.distance import cdist


def pairs(a, b, ratio, mutual):
    distances = cdist(a, b)
    nearest, two = distances.argmin(axis=1), np.sort(distances, axis=1)[:, :2]
    kept = two[:, 0] < ratio * two[:, 1]
    if mutual:
        kept &= distances.argmin(axis=0)[nearest] == np.arange(len(a))
    return np.flatnonzero(kept), nearest[kept]


def bits(signatures):
    return np.unpackbits(signatures.view(np.uint8), axis=-1, bitorder="little")


def scores(stored, query, words, kernel):
    """The query's similarity to each stored entry, as cpp/sightkit/retrieve/votes.h defines it."""
    having = sum(np.bincount(np.unique(entry.words), minlength=words) for entry in stored)
    weights = np.log1p(len(stored) / np.maximum(having, 1))
    asked, own = weights[query.words[:, 0]], bits(query.signatures).reshape(*query.words.shape, -1)
    table, found = np.append(kernel, np.zeros(129)), []
    for entry in stored:
        theirs = weights[entry.words[:, 0]]
        apart = (own[:, :, None] != bits(entry.signatures)).sum(axis=-1)
        is_same = query.words[..., None] == entry.words[:, 0]
        agreement = (table[apart] * is_same).reshape(len(own), -1)  # Ties go to the nearer word.
        voters = np.flatnonzero(agreement.any(axis=1))
        best = agreement[voters].max(axis=1)
        chosen = agreement[voters].argmax(axis=1) % len(theirs)
        damping = np.sqrt(agreement[voters].sum(axis=1) * np.bincount(chosen, best)[chosen])
        total = (asked[voters] * theirs[chosen] * best**2 / damping).sum()
        found.append(total / (np.linalg.norm(asked) * np.linalg.norm(theirs)))
    return np.array(found)


def carried(matrix, points):
    moved = np.column_stack([points, np.ones(len(points))]) @ matrix.T
    return moved[:, :2] / moved[:, 2:]


def corner_error(found, truth, size):
    """The mean distance between where two homographies put an image's corners."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    if found is None:
        return np.inf
    return np.linalg.norm(carried(found, corners) - carried(truth, corners), axis=1).mean()


def on_pixel_edges(matrix):
    """A homography that counts from the first pixel's centre, as one that counts from its edge."""
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return shift @ matrix @ np.linalg.inv(shift)


def opencv_sift(cv2, path):
    """Positions and RootSIFT."""
    points, values = cv2.SIFT_create().detectAndCompute(cv2.imread(str(path), 0), None)
    return cv2.KeyPoint_convert(points), np.sqrt(values / values.sum(axis=1, keepdims=True))


def opencv_homography(cv2, a, b):
    """Of two results of `opencv_sift`, by the ratio test and MAGSAC."""
    two = cv2.BFMatcher().knnMatch(a[1], b[1], k=2)
    here, there = np.transpose(
        [(m.queryIdx, m.trainIdx) for m, n in two if m.distance < 0.8 * n.distance]
    )
    matrix = cv2.findHomography(a[0][here], b[0][there], cv2.USAC_MAGSAC, 3)[0]
    return None if matrix is None else on_pixel_edges(matrix)
