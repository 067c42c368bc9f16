"""The report of a segmenter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from sightkit._base.masks import VOID, LabelMap
from sightkit.datasets import MaskedImages, read_mask
from sightkit.metrics import SegmentationScores
from sightkit.plot.masks import class_palette, largest_classes, tinted
from sightkit.plot.tiles import Tile, on_threads, spread, thumbnail
from sightkit.report.intervals import effective_trials
from sightkit.report.page import Page, Row, Share, counted
from sightkit.report.sections import NO_SCORE, add_confusion, add_unknown

_FIGURES = {
    "pixel_accuracy": "Pixel accuracy",
    "class_accuracy": "Mean accuracy per class",
    "mean_iou": "Mean IoU",
}
_OVERLAYS, _SIDE, _GAP = 8, 320, 6
_DISTINCT = [
    (0, 110, 255),
    (255, 140, 0),
    (0, 200, 60),
    (240, 0, 30),
    (0, 235, 235),
    (255, 240, 0),
    (255, 90, 230),
    (110, 0, 190),
]
_REST = (110, 60, 20)
_SIDES = "The truth is on the left, and the answer on the right. Unlabelled pixels stay grey."


def add_masks(
    page: Page, model: Any, data: MaskedImages, counts: Any, scores: Mapping[str, Any]
) -> None:
    """`counts` is a sparse matrix, whose row for an image is its `count_pixels`, flattened."""

    def total(rows: Any) -> Any:
        return counts[rows].sum(axis=0).reshape(VOID, -1)

    def rescore(rows: list[int]) -> dict[str, Any]:
        return vars(SegmentationScores.of(total([labelled[row] for row in rows])))

    images, pairs = counts.nonzero()
    true, given = np.divmod(pairs, VOID + 1)
    labelled, most = np.unique(images).tolist(), dict.fromkeys(_FIGURES, math.inf)
    trials = effective_trials(scores, most, rescore, labelled)
    page.add_figures(scores, _FIGURES, trials)
    page.scored_on = f"Scored on the labelled pixels of {counted(len(data), 'test image')}."
    add_unknown(page, [str(own["class"]) for own in scores["classes"]], model.classes_)
    names, rows = {own["class"]: own["label"] for own in scores["classes"]}, []
    for own in scores["classes"]:
        seen = len(np.unique(images[(true == own["class"]) | (given == own["class"])]))
        accuracy = f"{own['accuracy']:.1%}" if own["pixels"] else "–"
        cells = [accuracy, f"{own['pixels']:,}", f"{seen:,}"]
        rows.append(Row(own["label"], Share.of(own["iou"], seen), cells))
    text = "From the worst up. Each image where a class is true or predicted counts as one trial."
    page.add_table("Classes", text, ["Class", "IoU", "Accuracy", "Pixels", "Images"], rows)
    whole = total(slice(None))
    truth, predicted = ([names[number] for number in side.tolist()] for side in whole.nonzero())
    add_confusion(page, truth, predicted, whole[whole > 0])
    right = np.bincount(images, counts.data * (true == given))
    shares = right / np.maximum(np.bincount(images, counts.data), 1)
    order = sorted(labelled, key=shares.item, reverse=True)
    chosen = [order[place] for place in spread(len(order), _OVERLAYS)]
    tiles = _tiles(model, data, {image: f"{shares[image]:.0%} correct" for image in chosen})
    text = f"Evenly spaced from the best to the worst. {_SIDES}"
    page.add_tiles("Overlays", text, tiles, data.images, "pairs")
    _add_model(page, model)


def add_training_masks(page: Page, model: Any, data: MaskedImages, kept: Sequence[int]) -> None:
    chosen = [kept[place] for place in spread(len(kept), _OVERLAYS)]
    tiles = _tiles(model, data, dict.fromkeys(chosen, "Trained on"))
    text = f"The model has seen these, so it does better here than it will on new images. {_SIDES}"
    page.add_tiles("Overlays of training images", text, tiles, data.images, "pairs")
    page.scored_on = NO_SCORE
    _add_model(page, model)


def _add_model(page: Page, model: Any) -> None:
    page.title = "Segmenter"
    page.facts["Method"] = (
        f"{counted(len(model.classes_), 'class')}, in regions of {model.region_size_} pixels"
    )


def _tiles(model: Any, data: MaskedImages, captions: dict[int, str]) -> list[Tile]:
    names = data.names | (model.names_ or {})
    answers = model._each([data.images[i] for i in captions], finish=_thinned)
    found = dict(zip(captions, answers, strict=True))

    def tile(image: int) -> Tile:
        picture = thumbnail(data.images[image], _SIDE).convert("L")  # Its colours would mislead.
        maps = (_thinned(read_mask(data.masks[image], model.colors_)), found[image])
        present, palette = largest_classes(*maps), class_palette(model.colors_)
        if len(model.classes_) > len(_DISTINCT):  # Then each picture deals out its own colours.
            for place, number in enumerate(present):
                palette[number] = _DISTINCT[place] if place < len(_DISTINCT) else _REST
        pair = Image.new("RGB", (2 * picture.width + _GAP, picture.height), "white")
        for side, labels in enumerate(maps):
            pair.paste(tinted(picture, labels, palette), (side * (picture.width + _GAP), 0))
        key = [
            (f"#{bytes(palette[number]).hex()}", names.get(number, str(number)))
            for number in present[: len(_DISTINCT)]
        ]
        return Tile(pair, [captions[image]], image, key)

    return on_threads(tile, list(captions))


def _thinned(labels: LabelMap) -> LabelMap:
    step = max(1, max(labels.shape) // (2 * _SIDE))
    return labels[::step, ::step].copy()
