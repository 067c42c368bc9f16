"""Precision against recall, and the score against a tuned parameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import check_whole
from sightkit._base.rows import Doubles
from sightkit.metrics import DetectionScores, average_precision
from sightkit.plot.canvas import add_legend, matplotlib, share_axes, short
from sightkit.plot.tiles import spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 8
_RECALLS = np.arange(201) / 200
_WIDE_RANGE = 20  # Values that span this factor get a logarithmic axis.


class _Curve(NamedTuple):
    name: Any
    ap: float
    precision: Doubles  # At each of _RECALLS.


def precision_recall(
    scores: DetectionScores | ArrayLike,
    truth: ArrayLike | None = None,
    classes: Sequence[Any] | None = None,
    *,
    max_classes: int = MOST_CURVES,
    ax: "Axes | None" = None,
) -> "Axes":
    """For each class, the best precision at each recall or a higher one. AP is the area below.

    Parameters
    ----------
    scores
        From `metrics.score_detections`, whose curves are at an overlap of 0.5. Or images × tags.
    truth, classes
        For tags: images × tags of 1 and 0, with −1 for what does not count; and their names.
    max_classes : int
        Of more, this many are drawn, evenly spaced from the best to the worst. The mean is of all.
    """
    if isinstance(scores, DetectionScores):
        curves = [
            _Curve(name, own.ap50, _envelope(own.recall, own.precision))
            for name, own in scores.classes.items()
            if own.objects
        ]
    else:
        curves = _tag_curves(np.asarray(scores, float), np.asarray(truth), classes)
    if not curves:
        raise ValueError("there is no true object or tag, and so no recall")
    curves.sort(key=lambda curve: -curve.ap)
    shown = spread(len(curves), check_whole(max_classes, "max_classes", 1))
    ax, entries = share_axes(ax, "Recall", "Precision"), []
    for name, ap, precision in (curves[number] for number in shown):
        (line,) = ax.plot(_RECALLS, precision, drawstyle="steps-pre", lw=1.5)
        entries.append((line, f"{short(name)}: {ap:.1%}"))
    if len(curves) > 1:
        _, aps, precisions = zip(*curves, strict=True)
        (line,) = ax.plot(_RECALLS, np.mean(precisions, axis=0), "k", lw=2.5)
        entries.insert(0, (line, f"Mean of {len(curves):,}: {np.mean(aps):.1%}"))
    add_legend(ax, entries, beside=True)
    ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
    ax.xaxis.set_major_formatter(matplotlib("ticker").PercentFormatter(1))
    return ax


def _envelope(recall: Doubles, precision: Doubles) -> Doubles:
    best = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
    return best[np.searchsorted(recall, _RECALLS)]


def _tag_curves(scores: Doubles, truth: Any, classes: Sequence[Any] | None) -> list[_Curve]:
    if scores.ndim != 2 or scores.shape != truth.shape:
        raise ValueError(
            "give the result of score_detections, or scores and truth as images × tags"
        )
    names, curves = range(scores.shape[1]) if classes is None else classes, []
    if len(names) != scores.shape[1]:
        raise ValueError(f"there are {scores.shape[1]} tags but {len(names)} classes")
    for name, values, is_true in zip(names, scores.T, truth.T, strict=True):
        values, is_true = values[is_true >= 0], is_true[is_true >= 0]
        if not is_true.any():
            continue
        if np.isnan(values).all():  # The model lacks the tag.
            curves.append(_Curve(name, 0, np.zeros_like(_RECALLS)))
            continue
        ranks = np.unique(-values, return_inverse=True)[1]  # Equal scores are accepted together.
        hits, taken = np.bincount(ranks, is_true).cumsum(), np.bincount(ranks).cumsum()
        precision = _envelope(hits / hits[-1], hits / taken)
        curves.append(_Curve(name, average_precision(is_true, values), precision))
    return curves


def tuning(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """The cross-validated score of each value that `ImageClassifier(tune=True)` tried."""
    if not hasattr(model, "tuning_"):
        raise ValueError("give an ImageClassifier that was fitted with tune=True")
    tried = model.tuning_
    values, scores = zip(*sorted(zip(tried["values"], tried["scores"], strict=True)), strict=True)
    measure = "accuracy" if model.form_ == "labels" else "mean AP"
    ax = share_axes(ax, tried["parameter"], f"Cross-validated {measure}")
    ax.plot(values, scores, "o-")
    (best,) = ax.plot(tried["best"], max(scores), "o", ms=13, mfc="none", mec="C3", mew=2)
    add_legend(ax, [(best, f"Chosen: {tried['best']:.3g}")], beside=True)
    ax.set_xscale("log" if values[-1] >= _WIDE_RANGE * values[0] else "linear")
    ax.set_xticks(values, [f"{value:.3g}" for value in values])
    ax.minorticks_off()
    ax.set_ylim(max(-0.005, min(scores) - 0.02), min(1.005, max(scores) + 0.02))
    return ax
