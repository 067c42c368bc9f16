"""The scores of detections."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sightkit._base.boxes import Detections
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.scores.spelling import spelled_as
from sightkit.cli.steps import on_readable, skipped_names
from sightkit.datasets import BoxedImages
from sightkit.datasets.results import writing
from sightkit.metrics import DetectionScores, score_detections

if TYPE_CHECKING:  # These bring in scikit-learn, which `sightkit score` has no other need of.
    from sightkit.report.page import Page
    from sightkit.tasks.detect.base import Detector

_PROTOCOL_NAMES = {"coco": "COCO", "voc12": "VOC12, all points", "voc07": "VOC07, 11 points"}


def check_has_objects(data: BoxedImages, path: Path) -> None:
    if all((hard | crowd).all() for hard, crowd in zip(data.difficult, data.crowd, strict=True)):
        raise ValueError(f"{path} has no boxes, other than difficult ones and crowds")


@dataclass(eq=False)
class BoxScoring:
    data: BoxedImages
    found: Sequence[Detections]
    protocol: str
    max_detections: int | None = None

    def show(self, facts: dict[str, Any], as_json: bool, page: Page | None) -> None:
        scored = self._score(range(len(self.data)))
        if unknown := sorted(set(scored.classes) - set(self.data.categories.values())):
            note(
                f"warning: the data set lacks these classes, so AP omits them: {', '.join(unknown)}"
            )
        (print_json if as_json else _print_scores)(facts | _summary(scored))
        if page:
            self.add_to(page, facts, scored)

    def add_to(
        self, page: Page, facts: dict[str, Any], scored: DetectionScores | None = None
    ) -> None:
        scored = scored or self._score(range(len(self.data)))
        page.title, page.facts["Protocol"] = "Detections", _PROTOCOL_NAMES[self.protocol]
        scores = facts | _summary(scored)
        from sightkit.report.detect import add_boxes

        add_boxes(
            page, self.data, self.found, scored, scores, lambda rows: self._score(rows).figures
        )

    def _score(self, images: Sequence[int]) -> DetectionScores:
        data = self.data.take(images)
        return score_detections(
            [self.found[i] for i in images],
            data.boxes,
            data.labels,
            difficult=data.difficult,
            crowd=data.crowd,
            areas=data.areas,
            protocol=self.protocol,
            max_detections=self.max_detections,
        )


def _summary(scores: DetectionScores) -> dict[str, Any]:
    classes = {
        name: {
            "objects": one.objects,
            "AP": one.ap,
            "AP50": one.ap50,
            "recall": float(np.max(one.recall, initial=0)),
            "false_positives": one.errors,
        }
        for name, one in scores.classes.items()
        if one.objects
    }
    return {name: None if math.isnan(v) else v for name, v in scores.figures.items()} | {
        "protocol": scores.protocol,
        "images": len(scores.outcomes),
        "detections": sum(map(len, scores.outcomes)),
        "false_positives": scores.errors,
        "classes": classes,
    }


def _print_scores(scores: dict[str, Any]) -> None:
    is_coco = scores["protocol"] == "coco"
    shares = ["AP", "AP50", "recall"] if is_coco else ["AP", "recall"]
    header = ["class", "objects", *shares, *scores["false_positives"]]
    rows = [
        [name, c["objects"], *(f"{c[key]:.1%}" for key in shares), *c["false_positives"].values()]
        for name, c in scores["classes"].items()
    ]
    print_table(header, rows, "<".ljust(len(header), ">"))
    print("\nRecall and the four kinds of false positive are at IoU 0.5, over all scores.")
    if is_coco:
        for kind in ("AP", "AR"):
            names = [name for name in scores if name.startswith(kind)]
            cells = ["-" if scores[name] is None else f"{scores[name]:.1%}" for name in names]
            print()
            print_table(names, [cells], ">" * len(names))
    at_half = f" (AP50: {scores['AP50']:.1%})" if is_coco else ""
    print(
        f"\nAP: {scores['AP']:.1%}{at_half} on {scores['images']:,} images, by the protocol of "
        f"{_PROTOCOL_NAMES[scores['protocol']]}"
    )


def score_detector(
    model: Detector,
    data: BoxedImages,
    facts: dict[str, Any],
    as_json: bool,
    page: Page | None,
    protocol: str,
    max_detections: int | None = None,
    save_results: Path | None = None,
) -> None:
    found, kept = on_readable(data.images, lambda some: model.predict(some, min_score=None))
    names = {name for labels in data.labels for name in labels}
    spelling = spelled_as(names, list(map(str, model.classes_)), "score 0")
    theirs = {own: name for name, own in spelling.items() if own not in names}
    found = [
        replace(one, labels=np.array([theirs.get(str(n), str(n)) for n in one.labels], str))
        for one in found
    ]
    scored = data.take(kept)
    if save_results:
        writing.write_results(save_results, scored, found)
    facts = facts | {"skipped": skipped_names(data.images, kept)}
    BoxScoring(scored, found, protocol, max_detections).show(facts, as_json, page)
    if page:
        from sightkit.report.sections import add_unknown

        add_unknown(page, sorted(names), model.classes_)
