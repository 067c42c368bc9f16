"""The scores of a classifier or a tagger."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit._base.rows import Doubles
from sightkit.cli.output import print_json, print_table
from sightkit.cli.scores.spelling import spelled_as
from sightkit.cli.steps import on_readable, pick, skipped_names
from sightkit.datasets import LabelledImages
from sightkit.metrics import average_precision
from sightkit.report import classify as sections
from sightkit.report.page import Page
from sightkit.tasks.classifier.tags import is_tagger, tag_matrix


def score_labels(truth: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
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


def tabulate_tags(
    truth: Sequence[Sequence[str]],
    unsure: Sequence[Sequence[str]],
    decisions: Doubles,
    classes: Sequence[str],
) -> tuple[list[str], NDArray[np.int8], Doubles]:
    """All the tags, and two arrays of images × tags.

    The first has 1 for true, 0, and −1 for unsure. The second has NaN where the model lacks a tag.
    """
    spelling = spelled_as({name for tags in [*truth, *unsure] for name in tags}, classes, "score 0")
    names = [*classes, *sorted(set(spelling.values()) - set(classes))]
    has, doubts = (
        tag_matrix([[spelling[name] for name in tags] for tags in lists], np.array(names))
        for lists in (truth, unsure)
    )
    if not (has & ~doubts).any():
        raise ValueError("none of the images to score has a tag")
    lacking = np.full((len(truth), len(names) - len(classes)), np.nan)
    return names, np.where(doubts, np.int8(-1), has), np.hstack([decisions, lacking])


def score_tags(names: Sequence[str], truth: NDArray[np.int8], decisions: Doubles) -> dict[str, Any]:
    """Scores the tags that some image has. An image that is unsure of a tag is left out for it."""
    results = {}
    for column in sorted(np.flatnonzero((truth > 0).any(axis=0)).tolist(), key=names.__getitem__):
        counts = truth[:, column] >= 0
        is_true, values = truth[counts, column], decisions[counts, column]
        precision = 0 if np.isnan(values).all() else average_precision(is_true, values)
        results[names[column]] = {"images": int(is_true.sum()), "average_precision": precision}
    mean = fmean([result["average_precision"] for result in results.values()] or [np.nan])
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


def score_classifier(
    model: Any, data: LabelledImages, facts: dict[str, Any], as_json: bool, page: Page | None
) -> None:
    ask = model.decision_function if is_tagger(model) else model.predict
    answers, kept = on_readable(data.images, ask)
    facts = facts | {"skipped": skipped_names(data.images, kept)}
    compare_answers(model, data, kept, answers, facts, as_json, page)


def compare_answers(
    model: Any,
    data: LabelledImages,
    kept: list[int],
    answers: Any,
    facts: dict[str, Any],
    as_json: bool,
    page: Page | None,
) -> None:
    """Prints the scores of the answers for the images `kept`, and adds them to the page."""
    parts = (data.images, data.labels, data.groups, data.unsure)
    images, truth, groups, unsure = (pick(part, kept) for part in parts)
    classes = list(map(str, model.classes_))
    if is_tagger(model):
        answers = tabulate_tags(truth, unsure or [[]] * len(kept), answers, classes)
        add: Callable[..., None] = sections.add_tags
    else:
        spelling = spelled_as(set(truth), classes, "count as wrong")
        truth, answers = [spelling[name] for name in truth], list(map(str, answers))
        add = sections.add_labels

    def rescore(rows: list[int]) -> dict[str, Any]:
        if is_tagger(model):
            return score_tags(answers[0], answers[1][rows], answers[2][rows])
        return score_labels(pick(truth, rows), pick(answers, rows))

    scores = facts | rescore(list(range(len(kept))))
    if as_json:
        print_json(scores)
    else:
        is_held_out = facts.get("scored_on") == "held-out"
        print_scores(scores, "Held-out (cross-validated)" if is_held_out else "Test")
    if page:
        add(page, model, LabelledImages(images, truth, groups=groups), answers, scores, rescore)
        sections.add_model(page, model, images)
