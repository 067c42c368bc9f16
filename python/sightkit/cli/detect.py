"""`train`, `evaluate` and `predict` for detectors."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import sightkit
from sightkit._base.boxes import Detections
from sightkit._base.text import listed
from sightkit.cli.box_scores import BoxScoring, check_has_objects
from sightkit.cli.drawing import draw_boxes, images_to_draw, save_drawings
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.overlap import report_copies
from sightkit.cli.scores import spelled_as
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
from sightkit.datasets import BoxedImages, load_boxes, results
from sightkit.datasets.boxed import as_id
from sightkit.io.models import save
from sightkit.io.tables import write_csv
from sightkit.report.detect import add_model
from sightkit.report.page import Page
from sightkit.report.sections import NO_SCORE, add_unknown
from sightkit.tasks.detect.base import Detector

MODELS = (Detector,)

_DETECTORS = {"part": "PartDetector", "window": "WindowDetector", "exemplar": "ExemplarDetector"}


def train(
    task: str,
    data: Path,
    output: Path,
    test: Path | None,
    seed: int,
    as_json: bool,
    *,
    detector: str = "part",
    min_size: int | None = None,
    protocol: str | None = None,
    report: Page | None = None,
) -> None:
    started = time.perf_counter()
    if protocol and not test:
        raise ValueError("--protocol does not apply without --test")
    check_output(output, "model", data, test)
    training, testing = _load_data(data, "train"), _load_data(test, "test") if test else None
    facts: dict[str, Any] = {"model": str(output), "scored_on": "test" if test else None}
    if testing is not None:
        facts["test_images_in_training"] = report_copies(training.images, testing.images)
    kind = getattr(sightkit, _DETECTORS[detector])
    model = kind(min_size=min_size, random_state=seed, verbose=True)
    _, kept = without_unreadable(
        training.images, lambda kept: model.fit(**training.take(kept).for_training())
    )
    save(model.set_params(verbose=False), output)
    facts |= {"boxes": model.n_boxes_, "boxes_skipped": model.n_skipped_}
    classes = f"{len(model.classes_)} class{'es' * (len(model.classes_) != 1)}"
    report_training(
        f"{model.n_boxes_:,} boxes of {classes} in {len(kept):,} images", started, output
    )
    if model.n_skipped_:
        note(f"Boxes that training could not use: {model.n_skipped_:,}")
    if testing is not None:
        _score(model, testing, facts, as_json, report, protocol or "coco")
    else:
        _show_held_out(model, training.take(kept), output, facts, as_json, report)
    if report:
        add_model(report, model)


def _show_held_out(
    model: Any,
    training: BoxedImages,
    output: Path,
    facts: dict[str, Any],
    as_json: bool,
    page: Page | None,
) -> None:
    if math.isnan(ap := getattr(model, "held_out_ap_", math.nan)):
        report_no_score(output)
    else:
        facts |= {"scored_on": "held-out", "protocol": "voc12", "AP": ap, "AP50": ap}
    if as_json:
        print_json(facts)
    elif "AP50" in facts:
        print(f"AP50: {ap:.1%} on held-out training images, over all recalls")
    if page and "AP50" in facts:
        images, found, classes = model._held_out
        data = _as_in_training(training.take(images), classes)
        BoxScoring(data, found, "voc12").add_to(page, facts)
        if rare := [name for name in model.classes_.tolist() if name not in classes]:
            page.cautions.append(f"In too few images to be held out and scored: {listed(rare)}.")
    elif page:
        page.scored_on = NO_SCORE


def _as_in_training(data: BoxedImages, classes: list[str]) -> BoxedImages:
    """There, a difficult box or a crowd is a crowd of every class. Only `classes` count."""
    result = BoxedImages()
    for image, boxes, labels, ignored in zip(*data.for_training().values(), strict=True):
        names = labels + classes * len(ignored)
        every = np.concatenate([boxes, ignored.repeat(len(classes), 0)])
        is_crowd = np.arange(len(names)) >= len(labels)
        result.add(image, every, names, difficult=~np.isin(names, classes), crowd=is_crowd)
    return result


def evaluate(
    model: Detector,
    data: Path,
    as_json: bool,
    *,
    protocol: str = "coco",
    max_detections: int | None = None,
    save_results: Path | None = None,
    report: Page | None = None,
) -> None:
    if save_results:
        check_output(save_results, "results", data)
        results.check_results_name(save_results)
    testing = _load_data(data, "test")
    _score(model, testing, {}, as_json, report, protocol, max_detections, save_results)
    if report:
        add_model(report, model)


def predict(
    model: Detector,
    sources: list[Path],
    output_format: str,
    *,
    min_confidence: float = 0.5,
    draw: Path | None = None,
) -> None:
    images = images_to_draw(sources, draw)
    found, kept = on_readable(images, lambda some: model.predict(some, min_confidence or None))
    images, classes = pick(images, kept), model.classes_.tolist()
    if draw:
        save_drawings(draw, images, lambda picture, i: draw_boxes(picture, found[i], classes))
    if output_format == "json":
        numbers: dict[str, int | str] = {str(name): n for n, name in enumerate(classes, 1)}
        ids = [as_id(image.stem) for image in images]
        results.write_coco_results(sys.stdout, images, found, ids, numbers)
    elif output_format == "csv":
        write_csv(sys.stdout, results.RESULT_COLUMNS, results.result_rows(images, found))
    else:
        rows = [row for pair in zip(images, found, strict=True) for row in _table_rows(*pair)]
        print_table(results.RESULT_COLUMNS, rows, "<<>>>>>")


def _table_rows(image: Path, found: Detections) -> list[list[object]]:
    return [
        [name, label, f"{score:.1%}", *map(round, box)]
        for name, label, score, *box in results.result_rows([image], [found])
    ] or [[image, "(nothing)", *[""] * 5]]


def _load_data(path: Path, split: str) -> BoxedImages:
    data = announced(load_boxes(path, split, check_images=True))
    check_has_objects(data, path)
    return data


def _score(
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
        results.write_results(save_results, scored, found)
    facts = facts | {"skipped": skipped_names(data.images, kept)}
    BoxScoring(scored, found, protocol, max_detections).show(facts, as_json, page)
    if page:
        add_unknown(page, sorted(names), model.classes_)
