"""The scores of a classifier, for people and for programs."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sightkit.cli.output import note, print_table


def score_labels(
    truth: Sequence[str], predicted: Sequence[str], classes: Sequence[str]
) -> dict[str, Any]:
    """A true label that differs from one of `classes` in letter case only counts as that one."""
    folded = Counter(name.casefold() for name in classes)
    spelling = {name.casefold(): name for name in classes if folded[name.casefold()] == 1}
    truth = [spelling.get(name.casefold(), name) for name in truth]
    if unknown := sorted(set(truth) - set(classes)):
        note(
            f"warning: the model lacks these classes, so they count as wrong: {', '.join(unknown)}"
        )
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


def print_scores(scores: dict[str, Any], title: str) -> None:
    rows = [(name, c["images"], f"{c['accuracy']:.1%}") for name, c in scores["classes"].items()]
    print_table(["class", "images", "accuracy"], rows, "<>>")
    print(
        f"\n{title} accuracy: {scores['accuracy']:.1%} of {scores['images']:,} images "
        f"(mean per class: {scores['balanced_accuracy']:.1%})"
    )
