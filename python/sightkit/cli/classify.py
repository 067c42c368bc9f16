"""`train`, `evaluate` and `predict` for classifiers and taggers."""

import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sightkit import datasets
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.overlap import group_copies, report_copies, report_shared_groups
from sightkit.cli.scores import print_scores, score_labels, score_tags, spelled_as, tabulate_tags
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import (
    announced,
    check_output,
    list_images,
    on_readable,
    pick,
    report_training,
    skipped_names,
)
from sightkit.datasets import LabelledImages
from sightkit.datasets.voc import is_voc, voc_root
from sightkit.io.models import save
from sightkit.io.tables import write_csv
from sightkit.report import classify as sections
from sightkit.report.page import Page
from sightkit.report.sections import NO_SCORE
from sightkit.tasks.cache import caching
from sightkit.tasks.classifier import HeldOut, ImageClassifier
from sightkit.tasks.cnn import CNNClassifier

MODELS = (ImageClassifier, CNNClassifier)

_LAYOUT_FOLDER = re.compile(r"(?i)images|(train|val|valid|test)\d*|obj_\w+_data")


def train(
    task: str,
    data: Path,
    output: Path,
    test: Path | None,
    seed: int,
    as_json: bool,
    *,
    features: str = "auto",
    classifier: str = "auto",
    tune: bool = False,
    cache: Path | None = None,
    report: Page | None = None,
) -> None:
    model = ImageClassifier(
        features.lower(), classifier.lower(), tune=tune, random_state=seed, verbose=True
    )
    with caching(cache):
        _train(model, data, output, test, task == "tag", as_json, report)


def _train(
    model: ImageClassifier,
    data: Path,
    output: Path,
    test: Path | None,
    tags: bool,
    as_json: bool,
    page: Page | None,
) -> None:
    started = time.perf_counter()
    check_output(output, "model", data, test)
    training, testing = (
        _load_data(data, "train", tags),
        _load_data(test, "test", tags) if test else None,
    )
    if not tags and len(set(training.labels)) == 1:
        raise ValueError(
            f"{data} holds only one class, {training.labels[0]!r}; a classifier needs at least "
            "two, such as two folders of images directly in the folder that you give"
        )
    facts: dict[str, Any] = {"model": str(output), "scored_on": "test" if test else "held-out"}
    if testing is not None:
        facts["test_images_in_training"] = report_copies(training.images, testing.images)
        if (shared := report_shared_groups(training, testing)) and page:
            page.cautions.append(f"Groups that are in both training and test data: {shared:,}.")
    if testing is None or model.tune:
        group_copies(training)

    def fit(kept: list[int]) -> HeldOut | None:
        parts = [pick(part, kept) for part in (training.images, training.labels, training.groups)]
        if testing is None:
            return model.fit_held_out(*parts)
        model.fit(*parts)
        return None

    held_out, kept = without_unreadable(training.images, fit)
    save(model.set_params(verbose=False), output)
    facts["choice"] = model.choice_
    if model.tune:
        facts["tuning"] = tuning = model.tuning_
        note(
            f"Tuned {tuning['parameter']} to {tuning['best']:.3g} (score "
            f"{max(tuning['scores']):.1%})"
        )
    report_training(f"{len(kept):,} images of {len(model.classes_)} classes", started, output)
    if testing is not None:
        _score(model, testing, facts, as_json, page)
    elif held_out is not None and len(held_out.images):
        scored = [kept[i] for i in held_out.images]
        _compare(model, training, scored, held_out.predicted, facts, as_json, page)
    else:
        note("No score can be estimated: each class has one image, or one group.")
        if as_json:
            print_json(facts)
        if page:
            page.scored_on = NO_SCORE
            sections.add_model(page, model, pick(training.images, kept))


def evaluate(
    model: Any, data: Path, as_json: bool, *, cache: Path | None = None, report: Page | None = None
) -> None:
    with caching(cache):
        _score(model, _load_data(data, "test", _is_tagger(model)), {}, as_json, report)


def predict(
    model: Any,
    sources: list[Path],
    output_format: str,
    *,
    min_confidence: float | None = None,
    cache: Path | None = None,
) -> None:
    images = list_images(sources)
    with caching(cache):
        answers, kept = on_readable(images, lambda some: _answer(model, some, min_confidence))
    header = (
        ["image", "tags", "confidences"] if _is_tagger(model) else ["image", "label", "confidence"]
    )
    rows = [(str(images[i]), *answer) for i, answer in zip(kept, answers, strict=True)]
    if output_format == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif output_format == "csv":
        write_csv(
            sys.stdout,
            header,
            [
                [_joined(cell, "") if isinstance(cell, list) else cell for cell in row]
                for row in rows
            ],
        )
    else:
        shown = [
            (name, "(unsure)" if label is None else _joined(label, ""), _joined(chance, ".1%"))
            for name, label, chance in rows
        ]
        print_table(header, shown, "<<>")


def _joined(cell: Any, style: str) -> str:
    values = cell if isinstance(cell, list) else [] if cell is None else [cell]
    return "; ".join(format(value, style) for value in values)


def _answer(model: Any, images: list[Path], min_confidence: float | None) -> list[tuple[Any, Any]]:
    if not hasattr(model, "predict_proba"):
        if min_confidence is not None:
            raise ValueError("--min-confidence needs a classifier that gives probabilities")
        predicted = model.predict(images)
        if getattr(model, "form_", "") == "matrix":
            predicted = [row.nonzero()[0].tolist() for row in predicted]
        return [(label, None) for label in (predicted if _is_tagger(model) else predicted.tolist())]
    classes, answers = model.classes_.tolist(), list[tuple[Any, Any]]()
    for chances in model.predict_proba(images):
        if _is_tagger(model):
            least = 0.5 if min_confidence is None else min_confidence
            chosen = [c for c in (-chances).argsort(kind="stable") if chances[c] >= least]
            answers.append(([classes[c] for c in chosen], chances[chosen].round(4).tolist()))
        else:
            label = classes[chances.argmax()] if chances.max() >= (min_confidence or 0) else None
            answers.append((label, round(float(chances.max()), 4)))
    return answers


def _is_tagger(model: Any) -> bool:
    return getattr(model, "form_", "labels") != "labels"


def _load_data(path: Path, split: str, tags: bool) -> LabelledImages:
    try:
        data = datasets.load(path, split, tags=tags)
    except ValueError:
        _refuse_boxes(path, split)
        raise
    if not tags and all(map(_LAYOUT_FOLDER.fullmatch, set(data.labels))):
        _refuse_boxes(path, split)
    return announced(data)


def _refuse_boxes(path: Path, split: str) -> None:
    """The folders of a COCO or YOLO data set could pass for classes. A VOC tree does have tags."""
    if is_voc(path) or voc_root(path) or not path.exists():
        return
    uses = []
    with suppress(ValueError, OSError):
        datasets.load_boxes(path, split)
        uses.append("boxes: to train a detector, use --task detect")
    with suppress(ValueError, OSError):
        datasets.load_keypoints(path, split)
        uses.append("keypoints: to train a pose estimator, use --task pose")
    if uses:
        raise ValueError(f"{path} holds {'; and '.join(uses)}")


def _score(
    model: Any, data: LabelledImages, facts: dict[str, Any], as_json: bool, page: Page | None
) -> None:
    ask = model.decision_function if _is_tagger(model) else model.predict
    answers, kept = on_readable(data.images, ask)
    facts = facts | {"skipped": skipped_names(data.images, kept)}
    _compare(model, data, kept, answers, facts, as_json, page)


def _compare(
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
    if _is_tagger(model):
        answers = tabulate_tags(truth, unsure or [[]] * len(kept), answers, classes)
        add: Callable[..., None] = sections.add_tags
    else:
        spelling = spelled_as(set(truth), classes, "count as wrong")
        truth, answers = [spelling[name] for name in truth], list(map(str, answers))
        add = sections.add_labels

    def rescore(rows: list[int]) -> dict[str, Any]:
        if _is_tagger(model):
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
