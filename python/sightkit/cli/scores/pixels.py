"""The scores of a segmenter."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from sightkit._base.masks import VOID
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import pick, skipped_names
from sightkit.datasets import MaskedImages
from sightkit.metrics import SegmentationScores
from sightkit.report import segment as sections
from sightkit.report.page import Page
from sightkit.tasks.segment.segmenter import Segmenter


def label_of(model: Segmenter, number: int) -> str:
    return (model.names_ or {}).get(number, str(number))


def score_segmenter(
    model: Segmenter, data: MaskedImages, facts: dict[str, Any], as_json: bool, page: Page | None
) -> None:
    def count(kept: list[int]) -> Any:
        each = model._count_each(pick(data.images, kept), pick(data.masks, kept))
        return sparse.vstack([sparse.csr_array(own.reshape(1, -1)) for own in each])

    counts, kept = without_unreadable(data.images, count)
    scores = SegmentationScores.of(counts.sum(axis=0).reshape(VOID, -1))
    if unknown := np.setdiff1d(scores.classes, model.classes_).tolist():
        note(f"warning: the model lacks the classes {unknown}, whose pixels count as wrong")
    columns = (scores.classes, scores.pixels, scores.accuracies, scores.ious)
    summary = facts | {
        "pixel_accuracy": scores.pixel_accuracy,
        "class_accuracy": scores.class_accuracy,
        "mean_iou": scores.mean_iou,
        "images": len(kept),
        "classes": [
            {
                "class": number,
                "label": label_of(model, number),
                "pixels": pixels,
                "accuracy": None if math.isnan(accuracy) else accuracy,
                "iou": iou,
            }
            for number, pixels, accuracy, iou in zip(*(c.tolist() for c in columns), strict=True)
        ],
        "skipped": skipped_names(data.images, kept),
    }
    (print_json if as_json else _print_scores)(summary)
    if page:
        sections.add_masks(page, model, data.take(kept), counts, summary)


def _print_scores(scores: dict[str, Any]) -> None:
    rows = [
        [
            one["label"],
            f"{one['pixels']:,}",
            f"{one['accuracy']:.1%}" if one["pixels"] else "-",
            f"{one['iou']:.1%}",
        ]
        for one in scores["classes"]
    ]
    print_table(["class", "pixels", "accuracy", "IoU"], rows, "<>>>")
    print(
        f"\nOn {scores['images']:,} images: pixel accuracy {scores['pixel_accuracy']:.1%}, "
        f"class accuracy {scores['class_accuracy']:.1%}, mean IoU {scores['mean_iou']:.1%}"
    )
