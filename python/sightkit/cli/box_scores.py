"""`sightkit score`, and the scores of detections for people and for programs."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sightkit._base.boxes import Detections
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.steps import announced
from sightkit.datasets import BoxedImages, load_boxes, read_results
from sightkit.metrics import score_detections

_PROTOCOL_NAMES = {"coco": "COCO", "voc12": "VOC12, all points", "voc07": "VOC07, 11 points"}


def run_score(
    truth: Path, results: Path, protocol: str, max_detections: int | None, as_json: bool
) -> None:
    results.stat()
    data = announced(load_boxes(truth, "test"))
    check_has_objects(data, truth)
    scores = score_boxes(data, read_results(results, data), protocol, max_detections)
    if as_json:
        print_json(scores)
    else:
        print_box_scores(scores)


def check_has_objects(data: BoxedImages, path: Path) -> None:
    if all((hard | crowd).all() for hard, crowd in zip(data.difficult, data.crowd, strict=True)):
        raise ValueError(f"{path} has no boxes, other than difficult ones and crowds")


def score_boxes(
    data: BoxedImages, found: Sequence[Detections], protocol: str, max_detections: int | None
) -> dict[str, Any]:
    scores = score_detections(
        found,
        data.boxes,
        data.labels,
        difficult=data.difficult,
        crowd=data.crowd,
        areas=data.areas,
        protocol=protocol,
        max_detections=max_detections,
    )
    if unknown := sorted(set(scores.classes) - set(data.categories.values())):
        note(f"warning: the data set lacks these classes, so AP omits them: {', '.join(unknown)}")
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
        "images": len(data),
        "detections": sum(map(len, found)),
        "false_positives": scores.errors,
        "classes": classes,
    }


def print_box_scores(scores: dict[str, Any]) -> None:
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
