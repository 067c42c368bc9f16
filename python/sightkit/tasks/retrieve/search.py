"""One query against a snapshot of an index: votes, verification and expansion."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Doubles, Floats
from sightkit.tasks.retrieve.catalogue import Snapshot
from sightkit.tasks.retrieve.keypoints import is_within
from sightkit.tasks.retrieve.match import BELIEVED, Fit, Match, as_match, score_of
from sightkit.tasks.retrieve.quantizer import Entry

WORDS_EACH = 4  # A query's descriptor looks in this many words, against their borders.
# How well two signatures agree that differ in 0, 1 ... bits of 128. Unrelated ones differ in 64.
KERNEL = np.linspace(1, 0, 50, endpoint=False, dtype=np.float32) ** 3
_MOST_EXPANDED = 5


def rank(index: Snapshot, query: Entry, k: int) -> list[Match]:
    votes = _native.core.Votes(index.file, query.view(), KERNEL)
    scores = votes.scores()
    return [Match(index.ids[image], float(scores[image])) for image in votes.best(k).tolist()]


def verified(index: Snapshot, query: Entry, count: int, options: Any) -> dict[int, Fit]:
    """The fits of the `count` best images, best first. Equal ones keep their raw order."""
    votes = _native.core.Votes(index.file, query.view(), KERNEL)
    images = votes.best(count)
    return _by_score(
        dict(zip(images.tolist(), votes.verify(images, query.size, options), strict=True))
    )


def expanded(
    index: Snapshot, query: Entry, fits: dict[int, Fit], count: int, options: Any
) -> dict[int, Fit]:
    """Ask again with the features that the best matches have on the object (Chum et al. 2007).

    An image that was believed keeps its own fit, so that it does not vouch for itself.
    """
    believed = {image: fit for image, fit in fits.items() if score_of(fit) >= BELIEVED}
    if not believed:
        return fits
    lenders = list(believed)[:_MOST_EXPANDED]
    words, signatures, frames, owners = index.file.features_of(np.array(lenders, np.int64))
    is_lent = np.zeros(len(words), bool)
    for image in lenders:
        matrix, inliers, _ = believed[image]
        own = owners == image
        frames[own] = _carried(frames[own], np.linalg.inv(matrix))
        corners = np.concatenate([inliers[:, :2].min(axis=0), inliers[:, :2].max(axis=0)])
        is_lent[own] = is_within(frames[own], corners)
    more = query.words.shape[1] - 1
    words = np.pad(words[is_lent], [(0, 0), (0, more)], constant_values=-1)
    signatures = np.tile(signatures[is_lent], more + 1)
    richer = Entry(
        np.concatenate([query.words, words]),
        np.concatenate([query.signatures, signatures]),
        np.concatenate([query.frames, frames[is_lent]]),
        query.size,
    )
    found = fits | verified(index, richer, count + len(believed), options)
    return believed | _by_score(
        {image: fit for image, fit in found.items() if image not in believed}
    )


def as_matches(
    index: Snapshot, fits: dict[int, Fit], window: Doubles, k: int, min_score: float
) -> list[Match]:
    kept = [(image, fit) for image, fit in fits.items() if score_of(fit) >= min_score][:k]
    return [as_match(index.ids[image], fit, window, index.sizes[image]) for image, fit in kept]


def _by_score(fits: dict[int, Fit]) -> dict[int, Fit]:
    return dict(sorted(fits.items(), key=lambda item: (-item[1][2], -len(item[1][1]))))


def _carried(frames: Floats, matrix: NDArray[Any]) -> Doubles:
    """The frames under a homography. Those beyond its horizon are NaN."""
    x, y, scale, angle = frames.T.astype(float)
    u, v, w = matrix @ np.stack([x, y, np.ones(len(x))])
    w[w <= 0] = np.nan
    u, v = u / w, v / w
    (a, b, _), (c, d, _), (e, f, _) = matrix
    twist = ((a - u * e + d - v * f) + 1j * (c - v * e - b + u * f)) / (2 * w)
    return np.column_stack([u, v, scale * abs(twist), angle + np.angle(twist)])
