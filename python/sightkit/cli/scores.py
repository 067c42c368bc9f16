"""The scores of a classifier, for people and for programs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from sightkit._base.rows import Doubles
from sightkit.cli.output import note, print_table
from sightkit.metrics import average_precision


def spelled_as(names: Iterable[str], classes: Sequence[str], fate: str) -> dict[str, str]:
    """A name that differs from one of `classes` in letter case only counts as that one."""
    folded = Counter(name.casefold() for name in classes)
    known = {name.casefold(): name for name in classes if folded[name.casefold()] == 1}
    spelling = {name: known.get(name.casefold(), name) for name in names}
    if unknown := sorted(set(spelling.values()) - set(classes)):
        note(f"warning: the model lacks these classes, so they {fate}: {', '.join(unknown)}")
    return spelling


def score_labels(
    truth: Sequence[str], predicted: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    spelling = spelled_as(set(truth), classes, "count as wrong")
    truth = [spelling[name] for name in truth]
    totals = Counter(truth)
    right = Counter(name for name, guess in zip(truth, predicted, strict=True) if name == guess)
    return {
        "accuracy": right.total() / len(truth),
        "balanced_accuracy": fmean(right[name] / total for name, total in totals.items()),
        "images": len(truth),
        "classes": {
            name: {"images": totals[name], "accuracy": right[name] / totals[name]}
            for name in sorted(totals)
        },
    }


def score_tags(
    truth: Sequence[Sequence[str]],
    unsure: Sequence[Sequence[str]],
    scores: Doubles,
    classes: Sequence[str],
) -> dict[str, Any]:
    """Scores the tags that some image has. An image that is unsure of a tag is left out for it."""
    spelling = spelled_as({name for tags in [*truth, *unsure] for name in tags}, classes, "score 0")
    has, doubts = (
        [{spelling[name] for name in tags} for tags in lists] for lists in (truth, unsure)
    )
    columns, results = dict(zip(classes, scores.T, strict=True)), {}
    for name in sorted(set().union(*has)):
        is_true, counts = (
            np.array([name in tags for tags in has]),
            [name not in tags for tags in doubts],
        )
        precision = (
            average_precision(is_true[counts], columns[name][counts]) if name in columns else 0
        )
        results[name] = {"images": int(is_true.sum()), "average_precision": precision}
    if not results:
        raise ValueError("none of the images to score has a tag")
    mean = fmean(result["average_precision"] for result in results.values())
    return {"mean_average_precision": mean, "images": len(truth), "classes": results}


def print_scores(scores: dict[str, Any], title: str) -> None:
    key = "accuracy" if "accuracy" in scores else "average_precision"
    rows = [(name, c["images"], f"{c[key]:.1%}") for name, c in scores["classes"].items()]
    print_table(["class", "images", key.replace("_", " ")], rows, "<>>")
    if key == "accuracy":
        print(
            f"\n{title} accuracy: {scores['accuracy']:.1%} of {scores['images']:,} images "
            f"(mean per class: {scores['balanced_accuracy']:.1%})"
        )
    else:
        print(
            f"\n{title} mean AP: {scores['mean_average_precision']:.1%} on {scores['images']:,} "
            "images"
        )
