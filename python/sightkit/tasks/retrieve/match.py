"""What matching two images gives, and when to believe it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_choice, check_number
from sightkit._base.rows import Doubles, Floats
from sightkit.tasks.retrieve.keypoints import Size

Fit = tuple[Doubles, Floats, int]  # The map, the inliers' frames in both images, and the support.

BELIEVED = 0.5
MODELS = ("similarity", "affine", "homography")
# Twice the four points that fit any homography, so that four more confirm it.
_SUPPORT_BELIEVED = 8


@dataclass(frozen=True, eq=False)
class Match:
    """How a query corresponds to another image. It is false if nothing speaks for a match.

    Attributes
    ----------
    id : str or int
        The other image's id in the index. None from `match_images`.
    score : float
        From 0 to 1. It grows with the inliers that lie apart from each other, and 0.5 is enough to
        believe. In a raw ranking it is the cosine similarity instead.
    inliers : int
        The pairs of keypoints that the map fits.
    homography : array, 3 × 3, or None
        From the query's pixels to the other image's.
    points : array, inliers × 2 × 2
        Each inlier's (x, y) in the query, and then in the other image.
    outline : array, n × 2
        The corners of the polygon in the query that the other image covers.
    """

    id: Any = None
    score: float = 0.0
    inliers: int = 0
    homography: Doubles | None = field(default=None, repr=False)
    points: Floats = field(default_factory=lambda: np.empty((0, 2, 2), np.float32), repr=False)
    outline: Doubles = field(default_factory=lambda: np.empty((0, 2)), repr=False)

    def __bool__(self) -> bool:
        return self.score > 0


def fit_options(model: str, tolerance: float, attempts: int, refinements: int = 0) -> Any:
    kind = getattr(_native.core.MapKind, check_choice(model, "model", MODELS))
    if check_number(tolerance, "tolerance", 0, above=True) >= 1:
        raise ValueError(f"tolerance is a share of an image's longer side, not {tolerance} pixels")
    return _native.core.FitOptions(kind, tolerance, attempts, refinements)


def check_min_score(min_score: float | None) -> float:
    if min_score is not None and check_number(min_score, "min_score", 0) > 1:
        raise ValueError(f"min_score must be from 0 to 1, or None, not {min_score}")
    return min_score or 0.0


def score_of(fit: Fit) -> float:
    return fit[2] / (fit[2] + _SUPPORT_BELIEVED)


def as_match(name: Any, fit: Fit, window: Doubles, other: Size) -> Match:
    """`window` is the box of the query that was searched."""
    matrix, frames, _ = fit
    if not len(frames):
        return Match(name)
    outline = _overlap(matrix, window, other)
    points = frames.reshape(-1, 2, 4)[..., :2].copy()
    return Match(name, score_of(fit), len(frames), matrix / (matrix[2, 2] or 1), points, outline)


def _overlap(matrix: Doubles, window: Doubles, other: Size) -> Doubles:
    """The window, cut by each edge of the other image.

    That image's own corners would not do: they may lie beyond the query's horizon.
    """
    x0, y0, x1, y1 = window.tolist()
    polygon = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    edges = np.array([[0, 1, 0], [-1, 0, other[0]], [0, -1, other[1]], [1, 0, 0]]) @ matrix
    for a, b, c in edges.tolist():
        cut = []
        for (x, y), (u, v) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            here, there = a * x + b * y + c, a * u + b * v + c
            if here >= 0:
                cut.append((x, y))
            if here * there < 0:
                share = here / (here - there)
                cut.append((x + share * (u - x), y + share * (v - y)))
        polygon = cut
    return np.reshape(polygon, (-1, 2))
