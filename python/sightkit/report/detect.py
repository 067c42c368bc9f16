"""The report of a detector, or of any detector's results."""

from collections.abc import Mapping, Sequence
from typing import Any

from sightkit._base.boxes import Detections
from sightkit.datasets import BoxedImages
from sightkit.metrics import DetectionScores
from sightkit.plot.boxes import missed_tiles, outcome_tiles
from sightkit.plot.tiles import spread
from sightkit.report.intervals import Rescore, effective_trials, trials_of_mean
from sightkit.report.page import TILES, Page, Row, Share, counted
from sightkit.report.sections import add_curves, add_filters

_TEMPLATES_SHOWN = 5
_GALLERIES = {  # For each outcome: the title, what it is, and how many to show.
    "hit": ("True positives", "They overlap a true box, in white, by 0.5 or more", TILES),
    "background": (
        "False positives",
        "No true box is near. Some may be objects that lack one",
        TILES,
    ),
    "near miss": ("Near misses", "They overlap a true box, in white, by 0.1 to 0.5", TILES),
    "wrong class": ("Wrong class", "The true box, in white, is of another class", TILES // 2),
    "duplicate": ("Duplicates", "A better detection took the true box", TILES // 2),
}


def add_boxes(
    page: Page,
    data: BoxedImages,
    found: Sequence[Detections],
    scored: DetectionScores,
    scores: Mapping[str, Any],
    rescore: Rescore,
) -> None:
    classes, is_coco = scores["classes"], scored.protocol == "coco"
    names = {"AP": "AP, overlaps 0.5 to 0.95"} if is_coco else {}
    names["AP50"] = "AP at an overlap of 0.5"
    counts = [own["objects"] for own in classes.values()]
    most = dict.fromkeys(names, trials_of_mean(counts))
    trials = effective_trials(scores, most, rescore, range(len(data)))
    page.add_figures(scores, names, trials)
    worth, objects = trials["AP50"] / most["AP50"], counted(sum(counts), "object")
    page.scored_on = f"Scored on {objects} in {counted(len(data), 'test image')}."
    if scores.get("scored_on") == "held-out":
        page.scored_on = (
            f"Scored on {objects} in {counted(len(data), 'training image')}, each searched by "
            "templates that were fitted without it, and before the boxes are refined."
        )
    kinds = [kind for kind in scored.errors if kind != "wrong class" or len(scored.classes) > 1]
    rows = [
        Row(
            name,
            Share.of(own["AP50"], worth * own["objects"]),
            [f"{own['AP']:.1%}"] * is_coco
            + [f"{own['recall']:.1%}", f"{own['objects']:,}"]
            + [f"{own['false_positives'][kind]:,}" for kind in kinds],
        )
        for name, own in classes.items()
    ]
    page.add_table(
        "Classes",
        "From the worst up. Recall and the kinds of false positive count all detections, however "
        "low their scores.",
        ["Class", "AP50", *["AP"] * is_coco, "Recall", "Objects", *map(str.capitalize, kinds)],
        rows,
    )
    add_curves(page, len(classes), "At an overlap of 0.5. ", scored)
    try:
        _add_galleries(page, data, found, scored)
    except OSError:  # Results can be scored without their images.
        page.cautions.append(
            "Pictures of the detections are missing, since images could not be read."
        )


def _add_galleries(
    page: Page, data: BoxedImages, found: Sequence[Detections], scored: DetectionScores
) -> None:
    for kind, (title, text, count) in _GALLERIES.items():
        tiles = outcome_tiles(data.images, found, data.boxes, scored, kind, count)
        page.add_tiles(title, f"{text}. The highest scores come first.", tiles, data.images)
    counting = data.for_training()
    tiles = missed_tiles(data.images, found, counting["boxes"], counting["labels"], TILES)
    text = "No detection overlaps these by 0.5, at any score. The largest come first."
    page.add_tiles("Missed objects", text, tiles, data.images)


def add_model(page: Page, model: Any) -> None:
    count, names = len(model.templates_), model.classes_[model.template_classes_]
    page.title = "Object detector"
    page.facts["Method"] = (
        f"{type(model).__name__} with {counted(count, 'template')}, from "
        f"{counted(model.n_boxes_, 'box')}"
    )
    add_filters(page, model, {n: str(names[n]) for n in spread(count, _TEMPLATES_SHOWN)})
