"""Scores from margins: a sigmoid that tells hits from false alarms.

A hit counts twice. So a score of 0.5 stands where one detection in three is right, which is near
the best balance of precision and recall, and allows for objects that nobody boxed.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from sightkit._base.boxes import Detections
from sightkit._base.rows import Doubles
from sightkit.metrics import DetectionScores, score_detections
from sightkit.tasks.detect.scenes import Scene

_HIT_WEIGHT = 2


def calibrate(
    found: Sequence[Detections], scenes: Sequence[Scene], classes: int, prior: tuple[float, float]
) -> tuple[Doubles, DetectionScores]:
    """A sigmoid for each class, and the scores, from detections with margins and class numbers."""
    scored = score_detections(
        found,
        [np.concatenate([scene.boxes, scene.ignored.repeat(classes, 0)]) for scene in scenes],
        [
            np.append(scene.classes, np.arange(classes * len(scene.ignored)) % classes)
            for scene in scenes
        ],
        crowd=[
            np.repeat([0, 1], [len(scene.boxes), classes * len(scene.ignored)]) for scene in scenes
        ],
        protocol="voc12",
    )
    outcomes = np.concatenate(scored.outcomes)
    margins = np.concatenate([own.scores for own in found])
    labels = np.where(outcomes == "ignored", -1, np.concatenate([own.labels for own in found]))
    sigmoids = [
        _fit_sigmoid(margins[labels == own], outcomes[labels == own] == "hit", prior)
        for own in range(classes)
    ]
    return np.array(sigmoids), scored


def _fit_sigmoid(
    margins: Doubles, is_hit: NDArray[np.bool_], prior: tuple[float, float]
) -> tuple[float, float]:
    """The slope and the offset. A Gaussian prior stands in where there are few detections."""
    precisions = np.array([4 / prior[0] ** 2, 0.5])
    design = np.column_stack([margins, np.ones_like(margins)])

    def loss(line: Doubles) -> tuple[float, Doubles]:
        odds, pull = design @ line, precisions * (line - prior)
        value = np.logaddexp(0, np.where(is_hit, -odds, odds)).sum() + pull @ (line - prior) / 2
        return value, (expit(odds) - is_hit) @ design + pull

    slope, offset = minimize(loss, prior, jac=True, bounds=[(prior[0] / 4, None), (None, None)]).x
    return slope, offset + np.log(_HIT_WEIGHT)


def chances_of(margins: Doubles, sigmoids: Doubles) -> Doubles:
    """`sigmoids` has a slope and an offset for each margin."""
    chances: Doubles = expit(sigmoids[:, 0] * margins + sigmoids[:, 1])
    return chances


def margins_of(chance: float, sigmoids: Doubles) -> Doubles:
    """The margin at which each sigmoid reaches `chance`, less what rounding may cost."""
    odds = chance / max(1 - chance, 1e-16)
    margins: Doubles = (np.log(odds) - sigmoids[:, 1]) / sigmoids[:, 0] - 1e-5
    return margins
