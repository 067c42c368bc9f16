"""`train`, `evaluate` and `predict` for segmenters."""

import math
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from sightkit._base.masks import VOID
from sightkit.cli import drawing
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.overlap import report_copies
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import (
    announced,
    check_output,
    on_readable,
    pick,
    report_no_score,
    report_training,
    skipped_names,
)
from sightkit.datasets import MaskedImages, load_masks
from sightkit.io.atomic import replacing
from sightkit.io.masks import read_painting
from sightkit.io.models import save
from sightkit.io.tables import write_csv
from sightkit.metrics import SegmentationScores
from sightkit.plot.masks import class_palette
from sightkit.report import segment as sections
from sightkit.report.page import Page
from sightkit.tasks.segment.segmenter import Segmenter

MODELS = (Segmenter,)

_MASK_FOLDER = Path("predicted-masks")
_COLUMNS = ("image", "mask", "class", "label", "pixels", "share")


def train(
    task: str,
    data: Path,
    output: Path,
    test: Path | None,
    seed: int,
    as_json: bool,
    *,
    features: str = "auto",
    report: Page | None = None,
) -> None:
    started = time.perf_counter()
    check_output(output, "model", data, test)
    training, testing = announced(load_masks(data, "train")), None
    facts: dict[str, Any] = {"model": str(output), "scored_on": "test" if test else None}
    if test:
        testing = _load_test(test, training.names, training.colors)
        facts["test_images_in_training"] = report_copies(training.images, testing.images)
    model = Segmenter(features.lower(), random_state=seed, verbose=True)
    _, kept = without_unreadable(
        training.images,
        lambda kept: model.fit(
            pick(training.images, kept),
            pick(training.masks, kept),
            names=training.names,
            colors=training.colors,
        ),
    )
    save(model.set_params(verbose=False), output)
    facts["training_images"] = len(kept)
    report_training(f"{len(model.classes_)} classes in {len(kept):,} images", started, output)
    if testing is not None:
        _score(model, testing, facts, as_json, report)
        return
    report_no_score(output)
    if as_json:
        print_json(facts)
    if report:
        sections.add_training_masks(report, model, training, kept)


def evaluate(model: Segmenter, data: Path, as_json: bool, *, report: Page | None = None) -> None:
    _score(model, _load_test(data, model.names_ or {}, model.colors_), {}, as_json, report)


def predict(
    model: Segmenter,
    sources: list[Path],
    output_format: str,
    *,
    draw: Path | None = None,
    output: Path = _MASK_FOLDER,
) -> None:
    images = drawing.images_to_draw(sources, draw, masks=output)
    targets = dict(zip(images, drawing.mask_names(output, images), strict=True))
    palette = class_palette(model.colors_)

    def write(some: list[Path]) -> list[list[int]]:
        encoded, areas = model._each(some, finish=partial(drawing.encode_mask, palette)), []
        for image, (content, own) in zip(some, encoded, strict=True):
            with replacing(targets[image], durable=False) as temporary:
                temporary.write_bytes(content)
            areas.append(own)
        return areas

    areas, kept = on_readable(images, write)
    images = pick(images, kept)
    note(f"Saved {len(images):,} masks in {output}")
    if draw:
        names = {number: _name(model, number) for number in model.classes_.tolist()}

        def overlay(picture: Any, position: int) -> None:
            mask = targets[images[position]]
            drawing.draw_labels(picture, read_painting(mask, str(mask)).values, palette, names)

        drawing.save_drawings(draw, images, overlay)
    rows = [
        (str(image), str(targets[image]), n, _name(model, n), own[n], round(own[n] / sum(own), 6))
        for image, own in zip(images, areas, strict=True)
        for n in sorted(np.flatnonzero(own).tolist(), key=own.__getitem__, reverse=True)
    ]
    if output_format == "json":
        print_json([dict(zip(_COLUMNS, row, strict=True)) for row in rows])
    elif output_format == "csv":
        write_csv(sys.stdout, _COLUMNS, rows)
    else:
        print_table(
            _COLUMNS, ((*row[:4], f"{row[4]:,}", f"{row[5]:.1%}") for row in rows), "<<><>>"
        )


def _name(model: Segmenter, number: int) -> str:
    return (model.names_ or {}).get(number, str(number))


def _load_test(path: Path, names: dict[int, str], colors: Any) -> MaskedImages:
    """With the classes numbered as they were in training."""
    data = announced(load_masks(path, "test", colors=colors))
    if colors is None and data.colors is not None and len(data.colors) > 2 and not names:
        raise ValueError(f"the masks of {path} are colour-coded, but those of training had numbers")
    numbers = {name.casefold(): number for number, name in names.items()}
    for number, name in data.names.items() if colors is None else ():
        if numbers.get(name.casefold(), number) != number:
            raise ValueError(
                f"{name!r} is class {number} in {path}, but was class {numbers[name.casefold()]} "
                "in training"
            )
    return data


def _score(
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
                "label": _name(model, number),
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
        scored = replace(data, images=pick(data.images, kept), masks=pick(data.masks, kept))
        sections.add_masks(page, model, scored, counts, summary)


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
