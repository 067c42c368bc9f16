"""`train`, `evaluate` and `predict` for segmenters."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sightkit._base.text import counted
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.pictures import drawing, files
from sightkit.cli.scores.pixels import label_of, score_segmenter
from sightkit.cli.steps import announced, on_readable, pick
from sightkit.cli.training import Training
from sightkit.datasets import MaskedImages, load_masks
from sightkit.io.atomic import replacing
from sightkit.io.masks import read_painting
from sightkit.io.tables import write_csv
from sightkit.plot.masks import class_palette
from sightkit.report import segment as sections
from sightkit.report.page import Page
from sightkit.tasks.segment.segmenter import Segmenter

MODELS = (Segmenter,)

_MASK_FOLDER = Path("predicted-masks")
_COLUMNS = ("image", "mask", "class", "label", "pixels", "share")


def train(run: Training, *, features: str = "auto", report: Page | None = None) -> None:
    training, testing = announced(load_masks(run.data, "train")), None
    if run.test:
        testing = _load_test(run.test, training.names, training.colors)
        run.check_copies(training.images, testing.images)
    model = Segmenter(features.lower(), random_state=run.seed, verbose=True)
    _, kept = run.fit_and_save(
        model, training.images, lambda kept: model.fit(**training.take(kept).for_training())
    )
    run.facts["training_images"] = len(kept)
    run.announce(f"{counted(len(model.classes_), 'class')} in {counted(len(kept), 'image')}")
    if testing is not None:
        score_segmenter(model, testing, run.facts, run.as_json, report)
        return
    run.end_without_score(report)
    if report:
        sections.add_training_masks(report, model, training.take(kept))


def evaluate(model: Segmenter, data: Path, as_json: bool, *, report: Page | None = None) -> None:
    score_segmenter(model, _load_test(data, model.names_ or {}, model.colors_), {}, as_json, report)


def predict(
    model: Segmenter,
    sources: list[Path],
    output_format: str,
    *,
    draw: Path | None = None,
    output: Path = _MASK_FOLDER,
) -> None:
    images = files.images_to_draw(sources, draw, masks=output)
    targets = dict(zip(images, files.mask_names(output, images), strict=True))
    palette = class_palette(model.colors_)

    def write(some: list[Path]) -> list[list[int]]:
        encoded, areas = model._each(some, finish=partial(files.encode_mask, palette)), []
        for image, (content, own) in zip(some, encoded, strict=True):
            with replacing(targets[image], durable=False) as temporary:
                temporary.write_bytes(content)
            areas.append(own)
        return areas

    areas, kept = on_readable(images, write)
    images = pick(images, kept)
    note(f"Saved {len(images):,} masks in {output}")
    if draw:
        names = {number: label_of(model, number) for number in model.classes_.tolist()}

        def overlay(picture: Any, position: int) -> None:
            mask = targets[images[position]]
            drawing.draw_labels(picture, read_painting(mask, str(mask)).values, palette, names)

        files.save_drawings(draw, images, overlay)
    rows = [
        (
            str(image),
            str(targets[image]),
            n,
            label_of(model, n),
            own[n],
            round(own[n] / sum(own), 6),
        )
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
