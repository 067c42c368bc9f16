"""`train`, `evaluate` and `predict` for classifiers."""

import time
from pathlib import Path
from typing import Any

from sightkit._base.progress import showing_progress
from sightkit.cli.output import note, print_csv, print_json, print_table
from sightkit.cli.scores import print_scores, score_labels
from sightkit.cli.skipping import report_ignored, without_unreadable
from sightkit.datasets import LabelledImages, find_images, load_folders
from sightkit.io.atomic import check_writable
from sightkit.io.models import load, save
from sightkit.tasks.classifier import HeldOut, ImageClassifier


@showing_progress(True)
def run_train(
    data: Path,
    output: Path,
    test: Path | None,
    features: str,
    classifier: str,
    seed: int,
    as_json: bool,
) -> None:
    started = time.perf_counter()
    check_writable(output)
    training, testing = _load_data(data), _load_data(test) if test else None
    if len(set(training.labels)) == 1:
        raise ValueError(
            f"{data} holds only one class, {training.labels[0]!r}; a classifier needs at least two "
            "folders of images, directly in the folder that you give"
        )
    model = ImageClassifier(features.lower(), classifier.lower(), random_state=seed)

    def fit(kept: list[int]) -> HeldOut | None:
        images, labels = [training.images[i] for i in kept], [training.labels[i] for i in kept]
        if testing is None:
            return model.fit_held_out(images, labels)
        model.fit(images, labels)
        return None

    held_out, kept = without_unreadable(training.images, fit)
    save(model, output)
    note(
        f"Trained on {len(kept):,} images of {len(model.classes_)} classes "
        f"in {time.perf_counter() - started:.1f} s, and saved {output}"
    )
    scores: dict[str, Any] = {}
    if testing is not None:
        scores = _score(model, testing)
    elif held_out is not None and len(held_out.images):
        truth = [training.labels[kept[i]] for i in held_out.images]
        scores = score_labels(truth, held_out.predicted.tolist(), model.classes_.tolist())
    else:
        note("No accuracy can be estimated: each class has one image.")
    if as_json:
        print_json({"model": str(output), "scored_on": "test" if test else "held-out"} | scores)
    elif scores:
        print_scores(scores, "Test" if test else "Held-out (cross-validated)")


@showing_progress(True)
def run_evaluate(model: Path, data: Path, as_json: bool) -> None:
    scores = _score(_load_classifier(model), _load_data(data))
    if as_json:
        print_json(scores)
    else:
        print_scores(scores, "Test")


@showing_progress(True)
def run_predict(model: Path, sources: list[Path], output_format: str) -> None:
    classifier = _load_classifier(model)
    images: list[Path] = []
    ignored: dict[Path, str] = {}
    for source in sources:
        source.stat()  # A name that was typed wrongly is an error, unlike a damaged file.
        images += find_images(source, ignored) if source.is_dir() else [source]
    report_ignored(ignored)
    if not images:
        raise ValueError(f"found no images in {', '.join(map(str, sources))}")
    answers, kept = without_unreadable(
        images, lambda kept: _label(classifier, [images[i] for i in kept])
    )
    header = ["image", "label", "confidence"]
    rows = [(str(images[i]), *answer) for i, answer in zip(kept, answers, strict=True)]
    if output_format == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif output_format == "csv":
        print_csv(header, rows)
    else:
        print_table(header, [(*row[:2], f"{row[2]:.1%}" if row[2] else "") for row in rows], "<<>")


def _label(model: ImageClassifier, images: list[Path]) -> list[tuple[Any, float | None]]:
    if not hasattr(model.classifier_, "predict_proba"):
        return [(label, None) for label in model.predict(images).tolist()]
    chances = model.predict_proba(images)
    labels, confidences = model.classes_[chances.argmax(axis=1)], chances.max(axis=1).round(4)
    return list(zip(labels.tolist(), confidences.tolist(), strict=True))


def _load_data(path: Path) -> LabelledImages:
    data = load_folders(path)
    report_ignored(data.ignored)
    return data


def _load_classifier(path: Path) -> ImageClassifier:
    model = load(path)
    if not isinstance(model, ImageClassifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not classify images")
    return model


def _score(model: ImageClassifier, data: LabelledImages) -> dict[str, Any]:
    predicted, kept = without_unreadable(
        data.images, lambda kept: model.predict([data.images[i] for i in kept])
    )
    truth = [data.labels[i] for i in kept]
    scores = score_labels(truth, list(map(str, predicted)), list(map(str, model.classes_)))
    skipped = sorted(set(range(len(data.images))) - set(kept))
    return scores | {"skipped": [str(data.images[i]) for i in skipped]}
