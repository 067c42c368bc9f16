"""Scores of rankings: top-k accuracy, and average precision as VOC and COCO interpolate it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.checks import check_choice, check_whole
from sightkit._base.rows import Doubles, check_rows

PROTOCOLS = ("voc07", "voc12", "coco")
_COCO_RECALLS = np.linspace(0, 1, 101)


def interpolated_precision(at_hits: Doubles, protocol: str) -> Doubles:
    """Average precision along the last axis, which has an item for each true thing.

    Item i is the precision when i + 1 of them have been found, or 0 if that never happens.
    """
    count = at_hits.shape[-1]
    best = np.maximum.accumulate(at_hits[..., ::-1], axis=-1)[..., ::-1]
    if protocol == "voc07":  # In whole numbers, so that a recall of exactly 3/10 reaches 0.3.
        best = best[..., np.searchsorted(10 * np.arange(1, count + 1), np.arange(11) * count)]
    elif protocol == "coco":  # In floats, whose rounding is part of COCO's published figures.
        best = best[..., np.searchsorted(np.arange(1, count + 1) / count, _COCO_RECALLS)]
    means: Doubles = best.mean(axis=-1)
    return means


def top_k_accuracy(
    labels: ArrayLike, scores: ArrayLike, k: int = 5, classes: ArrayLike | None = None
) -> float:
    """The share of samples whose label has one of their `k` highest scores.

    `classes` names the columns of `scores`, which are otherwise 0, 1, ... A label that `classes`
    lacks is wrong. Of equal scores the earlier column ranks higher, as in `argmax`.
    """
    table, truth = check_rows(scores, "scores").rows, np.asarray(labels)
    names = np.arange(table.shape[1]) if classes is None else np.asarray(classes)
    if table.shape != (*truth.shape, *names.shape):
        raise ValueError(
            f"scores has shape {table.shape} for {truth.size} labels and {names.size} classes"
        )
    k, is_own = check_whole(k, "k", 1), names == truth[:, None]
    places = is_own.argmax(axis=1)[:, None]
    is_known = np.take_along_axis(is_own, places, 1)[:, 0]
    if not (is_known.all() if classes is None else is_known.any()):
        raise ValueError(
            f"the label {truth[~is_known].tolist()[0]!r} is not among the classes, which start "
            f"with {names.tolist()[0]!r}; name the columns of scores in `classes`"
        )
    own = np.take_along_axis(table, places, 1)
    is_ahead = (table > own) | ((table == own) & (np.arange(len(names)) < places))
    ranks = np.einsum("ij->i", is_ahead, dtype=np.int32)
    return float(np.mean((ranks < k) & is_known))


def average_precision(truth: ArrayLike, scores: ArrayLike, protocol: str = "voc12") -> float:
    """PASCAL VOC's average precision of one ranking, or NaN if nothing is true.

    The precision at a recall is the best at that recall or a higher one. "voc12" averages it over
    all recalls, and "voc07" over 0, 0.1 ... 1. Samples of equal score are accepted together, so
    their order has no effect.
    """
    check_choice(protocol, "protocol", ["voc07", "voc12"])
    is_true, values = np.asarray(truth), np.asarray(scores, float)
    if is_true.ndim != 1 or is_true.shape != values.shape or np.isnan(values).any():
        raise ValueError("truth and scores must be two vectors of one length, without NaN")
    if not np.isin(is_true, (0, 1)).all():
        raise ValueError("truth must hold only 0 and 1, or False and True")
    if not is_true.any():
        return float("nan")
    order = np.argsort(-values)
    ends = np.flatnonzero(np.append(values[order][1:] != values[order][:-1], True))
    hits = np.cumsum(is_true[order] > 0)[ends]
    at_hits = np.repeat(hits / (ends + 1), np.diff(hits, prepend=0))
    return float(interpolated_precision(at_hits, protocol))


def mean_average_precision(truth: ArrayLike, scores: ArrayLike, protocol: str = "voc12") -> float:
    """The mean of `average_precision` over the columns in which something is true."""
    is_true, values = np.asarray(truth), np.asarray(scores)
    if is_true.ndim != 2 or is_true.shape != values.shape or not is_true.any():
        raise ValueError(
            "truth and scores must be matrices of one shape, and something must be true"
        )
    columns = np.flatnonzero(is_true.any(axis=0))
    return float(
        np.mean([average_precision(is_true[:, c], values[:, c], protocol) for c in columns])
    )


def score_answers(truth: NDArray[Any], answers: NDArray[Any], weights: Any = None) -> float:
    """What tuning maximises: the accuracy of labels, or the mean AP of the scores of tags."""
    if answers.ndim == 2:
        return mean_average_precision(truth, answers)
    return float(np.average(answers == truth.ravel(), weights=weights))
