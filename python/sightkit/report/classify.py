"""The report of a classifier or a tagger."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit import plot
from sightkit._base.rows import Doubles
from sightkit._base.text import counted
from sightkit.datasets import LabelledImages
from sightkit.encoders.word_examples import find_encoder
from sightkit.plot.errors import mistake_tiles
from sightkit.plot.vocabulary import word_tiles
from sightkit.report.intervals import Rescore, effective_trials, trials_of_mean
from sightkit.report.page import TILES, Page, Row, Share
from sightkit.report.sections import add_confusion, add_curves, add_unknown
from sightkit.tasks.classifier.tags import is_tagger

_WORDS = 12


def add_labels(
    page: Page,
    model: Any,
    data: LabelledImages,
    predicted: Sequence[str],
    scores: Mapping[str, Any],
    rescore: Rescore,
) -> None:
    """`data` has only the images that were scored."""
    classes, total, truth = scores["classes"], scores["images"], data.labels
    counts = [own["images"] for own in classes.values()]
    trials: dict[str, float] = {"accuracy": total, "balanced_accuracy": trials_of_mean(counts)}
    page.method = "Intervals are Wilson's."
    if data.groups:
        trials = effective_trials(scores, trials, rescore, data.groups)
        page.method = "Intervals are Wilson's, widened by a jackknife over the groups."
    names = {"accuracy": "Accuracy"}
    if len(set(counts)) > 1:  # Otherwise the two are one.
        names["balanced_accuracy"] = "Mean accuracy per class"
    _add_headline(page, model, scores, names, trials)
    page.facts["Baseline"] = f"{max(counts) / total:.1%}, by always giving the commonest class"
    worth = trials["accuracy"] / total
    rows = [
        Row(name, Share.of(own["accuracy"], worth * own["images"]), [f"{own['images']:,}"])
        for name, own in classes.items()
    ]
    page.add_table("Classes", "From the worst up.", ["Class", "Accuracy", "Images"], rows)
    add_confusion(page, truth, predicted)
    wrong = [i for i, pair in enumerate(zip(truth, predicted, strict=True)) if pair[0] != pair[1]]
    confidence, order = None, "The commonest confusions take turns"
    # After cross-validation, the saved model has seen the images, and would be sure of the truth.
    if wrong and scores.get("scored_on") != "held-out" and hasattr(model, "predict_proba"):
        confidence, order = np.zeros(total), "The most confident come first"
        confidence[wrong] = model.predict_proba([data.images[i] for i in wrong]).max(axis=1)
    page.add_tiles(
        "Worst mistakes",
        f"{counted(len(wrong), 'mistake')} in all. {order}: the true class → the answer.",
        mistake_tiles(data.images, truth, predicted, confidence, TILES),
        data.images,
    )


def add_tags(
    page: Page,
    model: Any,
    data: LabelledImages,
    table: tuple[list[str], NDArray[np.int8], Doubles],
    scores: Mapping[str, Any],
    rescore: Rescore,
) -> None:
    """`table` has the tags' names, and the truth and decisions as `plot.precision_recall` takes."""
    (names, truth, decisions), classes, key = table, scores["classes"], "mean_average_precision"
    most = {key: trials_of_mean(own["images"] for own in classes.values())}
    trials = effective_trials(scores, most, rescore, data.groups or range(len(truth)))
    _add_headline(page, model, scores, {key: "Mean average precision"}, trials)
    worth = trials[key] / most[key]
    rows = [
        Row(name, Share.of(own["average_precision"], worth * own["images"]), [f"{own['images']:,}"])
        for name, own in classes.items()
    ]
    page.add_table("Tags", "From the worst up.", ["Tag", "AP", "Images"], rows)
    add_curves(page, len(classes), "", decisions, truth, names)
    has, given = truth > 0, (decisions > 0) & (truth >= 0)
    margins = np.where(has != given, np.nan_to_num(abs(decisions)), 0).max(axis=1)
    true, found = (
        [[names[i] for i in row.nonzero()[0]] for row in flags] for flags in (has, given)
    )
    page.add_tiles(
        "Worst mistakes",
        f"Images with a missed or a wrong tag: {(has != given).any(axis=1).sum():,}. The most "
        "confident come first.",
        mistake_tiles(data.images, true, found, margins, TILES),
        data.images,
    )


def add_model(page: Page, model: Any, images: Any) -> None:
    page.title = "Image tagger" if is_tagger(model) else "Image classifier"
    page.facts["Method"] = getattr(model, "choice_", type(model).__name__)
    if hasattr(model, "tuning_"):
        page.add_chart(
            "Tuning",
            "Each value was scored by cross-validation on the training images.",
            lambda ax: plot.tuning(model, ax=ax),
            (5.5, 2.8),
        )
    if find_encoder(model):
        page.add_tiles(
            "Visual words",
            "Some of the words that images are described by, from the commonest to the rarest. "
            "Each is shown by the patches most like it, and has this share of all patches.",
            word_tiles(model, images, _WORDS),
        )


def _add_headline(
    page: Page,
    model: Any,
    scores: Mapping[str, Any],
    names: Mapping[str, str],
    trials: Mapping[str, float],
) -> None:
    page.add_figures(scores, names, trials)
    page.scored_on = f"Scored on {counted(scores['images'], 'test image')}."
    if scores.get("scored_on") == "held-out":
        page.scored_on = (
            f"Cross-validated on {counted(scores['images'], 'training image')}: each was scored by "
            "a classifier that was trained without it."
        )
        if "tuning" in scores:
            page.cautions.append(
                "These images also chose the tuned value, which flatters a little."
            )
    add_unknown(page, scores["classes"], model.classes_)
