"""`train`, `evaluate` and `predict` for classifiers and taggers."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sightkit import datasets
from sightkit._base.progress import showing_progress
from sightkit.cli.output import note, print_csv, print_json, print_table
from sightkit.cli.overlap import group_copies, report_overlap
from sightkit.cli.scores import print_scores, score_labels, score_tags
from sightkit.cli.skipping import report_ignored, without_unreadable
from sightkit.datasets import LabelledImages
from sightkit.io.atomic import check_writable
from sightkit.io.models import load, save
from sightkit.tasks.classifier import HeldOut, ImageClassifier
from sightkit.tasks.cnn import CNNClassifier


@showing_progress(True)
def run_train(
    model: ImageClassifier,
    data: Path,
    output: Path,
    test: Path | None,
    *,
    tags: bool = False,
    as_json: bool = False,
) -> None:
    started = time.perf_counter()
    check_writable(output)
    if output.exists() and any(
        path and path.exists() and output.samefile(path) for path in (data, test)
    ):
        raise ValueError(f"{output} is the data; give the model another name")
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
        facts["test_images_in_training"] = report_overlap(training, testing)
    if testing is None or model.tune:
        group_copies(training)

    def fit(kept: list[int]) -> HeldOut | None:
        parts = [_pick(part, kept) for part in (training.images, training.labels, training.groups)]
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
    note(
        f"Trained on {len(kept):,} images of {len(model.classes_)} classes "
        f"in {time.perf_counter() - started:.1f} s, and saved {output}"
    )
    scores: dict[str, Any] = {}
    if testing is not None:
        scores = _score(model, testing)
    elif held_out is not None and len(held_out.images):
        scores = _compare(model, training, [kept[i] for i in held_out.images], held_out.predicted)
    else:
        note("No score can be estimated: each class has one image, or one group.")
    if as_json:
        print_json(facts | scores)
    elif scores:
        print_scores(scores, "Test" if test else "Held-out (cross-validated)")


@showing_progress(True)
def run_evaluate(path: Path, data: Path, as_json: bool) -> None:
    model = _load_classifier(path)
    scores = _score(model, _load_data(data, "test", _is_tagger(model)))
    if as_json:
        print_json(scores)
    else:
        print_scores(scores, "Test")


@showing_progress(True)
def run_predict(
    path: Path, sources: list[Path], output_format: str, min_confidence: float | None
) -> None:
    model = _load_classifier(path)
    images: list[Path] = []
    ignored: dict[Path, str] = {}
    for source in sources:
        source.stat()  # A name that was typed wrongly is an error, unlike a damaged file.
        images += datasets.find_images(source, ignored) if source.is_dir() else [source]
    report_ignored(ignored)
    if not images:
        raise ValueError(f"found no images in {', '.join(map(str, sources))}")
    answers, kept = without_unreadable(
        images, lambda kept: _answer(model, _pick(images, kept), min_confidence)
    )
    header = (
        ["image", "tags", "confidences"] if _is_tagger(model) else ["image", "label", "confidence"]
    )
    rows = [(str(images[i]), *answer) for i, answer in zip(kept, answers, strict=True)]
    if output_format == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif output_format == "csv":
        print_csv(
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


def _pick(values: Any, kept: list[int]) -> Any:
    return values if values is None or len(kept) == len(values) else [values[i] for i in kept]


def _is_tagger(model: Any) -> bool:
    return getattr(model, "form_", "labels") != "labels"


def _load_data(path: Path, split: str, tags: bool) -> LabelledImages:
    data = datasets.load(path, split, tags=tags)
    if data.source:
        note(f"Using {data.source}")
    report_ignored(data.ignored)
    return data


def _load_classifier(path: Path) -> Any:
    model = load(path)
    if not isinstance(model, ImageClassifier | CNNClassifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not classify images")
    return model


def _score(model: Any, data: LabelledImages) -> dict[str, Any]:
    ask = model.decision_function if _is_tagger(model) else model.predict
    answers, kept = without_unreadable(data.images, lambda kept: ask(_pick(data.images, kept)))
    skipped = sorted(set(range(len(data.images))) - set(kept))
    return _compare(model, data, kept, answers) | {
        "skipped": [str(data.images[i]) for i in skipped]
    }


def _compare(model: Any, data: LabelledImages, kept: Sequence[int], answers: Any) -> dict[str, Any]:
    truth, classes = [data.labels[i] for i in kept], list(map(str, model.classes_))
    if _is_tagger(model):
        return score_tags(
            truth, [data.unsure[i] if data.unsure else [] for i in kept], answers, classes
        )
    return score_labels(truth, list(map(str, answers)), classes)
