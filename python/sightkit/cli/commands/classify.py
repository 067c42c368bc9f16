"""`train`, `evaluate` and `predict` for classifiers and taggers."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from sightkit import datasets
from sightkit._base.text import counted, listed
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.overlap import group_copies, report_shared_groups
from sightkit.cli.scores.labels import compare_answers, score_classifier
from sightkit.cli.steps import announced, list_images, on_readable, pick
from sightkit.cli.training import Training
from sightkit.datasets import LabelledImages
from sightkit.datasets.voc import is_voc, voc_root
from sightkit.io.tables import write_csv
from sightkit.report import classify as sections
from sightkit.report.page import Page
from sightkit.tasks.classifier.cache import caching
from sightkit.tasks.classifier.estimator import HeldOut, ImageClassifier
from sightkit.tasks.classifier.tags import is_tagger
from sightkit.tasks.cnn import CNNClassifier

MODELS = (ImageClassifier, CNNClassifier)

_LAYOUT_FOLDER = re.compile(r"(?i)images|(train|val|valid|test)\d*|obj_\w+_data")


def train(
    run: Training,
    *,
    features: str = "auto",
    classifier: str = "auto",
    tune: bool = False,
    cache: Path | None = None,
    report: Page | None = None,
) -> None:
    model = ImageClassifier(
        features.lower(), classifier.lower(), tune=tune, random_state=run.seed, verbose=True
    )
    with caching(cache):
        _train(model, run, report)


def _train(model: ImageClassifier, run: Training, page: Page | None) -> None:
    tags = run.task == "tag"
    training = _load_data(run.data, "train", tags)
    testing = _load_data(run.test, "test", tags) if run.test else None
    if not tags and len(set(training.labels)) == 1:
        raise ValueError(
            f"{run.data} holds only one class, {training.labels[0]!r}; a classifier needs at "
            "least two, such as two folders of images directly in the folder that you give"
        )
    if testing is None:
        run.facts["scored_on"] = "held-out"
    else:
        run.check_copies(training.images, testing.images)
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

    held_out, kept = run.fit_and_save(model, training.images, fit)
    run.facts["choice"] = model.choice_
    if model.tune:
        run.facts["tuning"] = tuning = model.tuning_
        score = max(tuning["scores"])
        note(f"Tuned {tuning['parameter']} to {tuning['best']:.3g} (score {score:.1%})")
    run.announce(f"{counted(len(kept), 'image')} of {counted(len(model.classes_), 'class')}")
    if testing is not None:
        score_classifier(model, testing, run.facts, run.as_json, page)
    elif held_out is not None and len(held_out.images):
        scored = [kept[i] for i in held_out.images]
        if not tags:
            _report_unscored(training.labels, kept, scored, page)
        compare_answers(model, training, scored, held_out.predicted, run.facts, run.as_json, page)
    else:
        reason = "No score can be estimated: each class has one image, or one group."
        run.end_without_score(page, reason)
        if page:
            sections.add_model(page, model, pick(training.images, kept))


def _report_unscored(labels: Any, kept: list[int], scored: list[int], page: Page | None) -> None:
    if rare := sorted({labels[i] for i in kept} - {labels[i] for i in scored}):
        caution = f"In too few images or groups to be held out and scored: {listed(rare)}."
        note(caution)
        if page:
            page.cautions.append(caution)


def evaluate(
    model: Any, data: Path, as_json: bool, *, cache: Path | None = None, report: Page | None = None
) -> None:
    with caching(cache):
        score_classifier(model, _load_data(data, "test", is_tagger(model)), {}, as_json, report)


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
        ["image", "tags", "confidences"] if is_tagger(model) else ["image", "label", "confidence"]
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
        return [(label, None) for label in (predicted if is_tagger(model) else predicted.tolist())]
    classes, answers = model.classes_.tolist(), list[tuple[Any, Any]]()
    for chances in model.predict_proba(images):
        if is_tagger(model):
            least = 0.5 if min_confidence is None else min_confidence
            chosen = [c for c in (-chances).argsort(kind="stable") if chances[c] >= least]
            answers.append(([classes[c] for c in chosen], chances[chosen].round(4).tolist()))
        else:
            label = classes[chances.argmax()] if chances.max() >= (min_confidence or 0) else None
            answers.append((label, round(float(chances.max()), 4)))
    return answers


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
