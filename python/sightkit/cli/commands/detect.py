"""`train`, `evaluate` and `predict` for detectors."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

import sightkit
from sightkit._base.boxes import Detections
from sightkit._base.text import counted, listed
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.pictures.drawing import draw_boxes
from sightkit.cli.pictures.files import images_to_draw, save_drawings
from sightkit.cli.scores.boxes import BoxScoring, check_has_objects, score_detector
from sightkit.cli.steps import announced, check_output, on_readable, pick
from sightkit.cli.training import Training
from sightkit.datasets import BoxedImages, load_boxes
from sightkit.datasets.boxed import as_id
from sightkit.datasets.results import writing
from sightkit.io.tables import write_csv
from sightkit.report.detect import add_model
from sightkit.report.page import Page
from sightkit.tasks.detect.base import Detector

MODELS = (Detector,)

_DETECTORS = {"part": "PartDetector", "window": "WindowDetector", "exemplar": "ExemplarDetector"}


def train(
    run: Training,
    *,
    detector: str = "part",
    min_size: int | None = None,
    protocol: str | None = None,
    report: Page | None = None,
) -> None:
    if protocol and not run.test:
        raise ValueError("--protocol does not apply without --test")
    training, testing = _load_data(run.data, "train"), None
    if run.test:
        testing = _load_data(run.test, "test")
        run.check_copies(training.images, testing.images)
    kind = getattr(sightkit, _DETECTORS[detector])
    model = kind(min_size=min_size, random_state=run.seed, verbose=True)
    _, kept = run.fit_and_save(
        model, training.images, lambda kept: model.fit(**training.take(kept).for_training())
    )
    run.facts |= {"boxes": model.n_boxes_, "boxes_skipped": model.n_skipped_}
    what = f"{counted(model.n_boxes_, 'box')} of {counted(len(model.classes_), 'class')}"
    run.announce(f"{what} in {counted(len(kept), 'image')}")
    if model.n_skipped_:
        note(f"Boxes that training could not use: {model.n_skipped_:,}")
    if testing is not None:
        score_detector(model, testing, run.facts, run.as_json, report, protocol or "coco")
    elif math.isnan(getattr(model, "held_out_ap_", math.nan)):
        run.end_without_score(report)
    else:
        _show_held_out(model, training.take(kept), run, report)
    if report:
        add_model(report, model)


def _show_held_out(model: Any, training: BoxedImages, run: Training, page: Page | None) -> None:
    ap = model.held_out_ap_
    facts = run.facts | {"scored_on": "held-out", "protocol": "voc12", "AP": ap, "AP50": ap}
    if run.as_json:
        print_json(facts)
    else:
        print(f"AP50: {ap:.1%} on held-out training images, over all recalls")
    if page:
        images, found, classes = model._held_out
        data = _as_in_training(training.take(images), classes)
        BoxScoring(data, found, "voc12").add_to(page, facts)
        if rare := [name for name in model.classes_.tolist() if name not in classes]:
            page.cautions.append(f"In too few images to be held out and scored: {listed(rare)}.")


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
        writing.check_results_name(save_results)
    testing = _load_data(data, "test")
    score_detector(model, testing, {}, as_json, report, protocol, max_detections, save_results)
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
        writing.write_coco_results(sys.stdout, images, found, ids, numbers)
    elif output_format == "csv":
        write_csv(sys.stdout, writing.RESULT_COLUMNS, writing.result_rows(images, found))
    else:
        rows = [row for pair in zip(images, found, strict=True) for row in _table_rows(*pair)]
        print_table(writing.RESULT_COLUMNS, rows, "<<>>>>>")


def _table_rows(image: Path, found: Detections) -> list[list[object]]:
    return [
        [name, label, f"{score:.1%}", *map(round, box)]
        for name, label, score, *box in writing.result_rows([image], [found])
    ] or [[image, "(nothing)", *[""] * 5]]


def _load_data(path: Path, split: str) -> BoxedImages:
    data = announced(load_boxes(path, split, check_images=True))
    check_has_objects(data, path)
    return data
