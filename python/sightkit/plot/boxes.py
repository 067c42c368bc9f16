"""Close-ups of what a detector found, and of what it did not."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageDraw

from sightkit._base.boxes import Detections, box_areas, box_iou, check_boxes
from sightkit._base.checks import check_choice, check_whole
from sightkit._base.rows import Doubles
from sightkit.io.images import Images, check_images
from sightkit.metrics import DetectionScores
from sightkit.plot.tiles import CloseUp, Tile, close_ups, draw_tiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RED, _AMBER, _GREEN = "#ff3b30", "#ffb000", "#22e060"
_COLOURS = {
    "hit": _GREEN,
    "background": _RED,
    "near miss": _AMBER,
    "wrong class": _RED,
    "duplicate": _AMBER,
}


def outcomes(
    images: Images,
    found: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    scores: DetectionScores,
    kind: str = "hit",
    *,
    count: int = 12,
    ax: "Axes | None" = None,
) -> "Axes":
    """The best-scored detections of one `kind`, in colour, with the true `boxes` in white.

    `scores` is from `metrics.score_detections`. The kinds are "hit", and the false positives:
    "background", "near miss", "wrong class" and "duplicate".
    """
    return draw_tiles(outcome_tiles(images, found, boxes, scores, kind, count), ax)


def missed(
    images: Images,
    found: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    labels: Sequence[Any] | None = None,
    *,
    count: int = 12,
    ax: "Axes | None" = None,
) -> "Axes":
    """The largest true boxes that no detection of their class overlaps by 0.5."""
    return draw_tiles(missed_tiles(images, found, boxes, labels, count), ax)


def outcome_tiles(
    images: Images,
    found: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    scores: DetectionScores,
    kind: str,
    count: int,
) -> list[Tile]:
    colour = _COLOURS[check_choice(kind, "kind", _COLOURS)]
    items, truth = _check(images, found, boxes)
    if list(map(len, found)) != list(map(len, scores.outcomes)):
        raise ValueError("scores must be what score_detections gave for these detections")
    merits = [
        np.where(words == kind, own.scores, -np.inf)
        for own, words in zip(found, scores.outcomes, strict=True)
    ]
    best, tiles = _best(merits, count), []
    views = close_ups(items, [(image, found[image].boxes[row]) for image, row in best])
    for (image, row), view in zip(best, views, strict=True):
        own = found[image][row]
        _outline(view, truth[image], "white", 2)
        _outline(view, own.boxes, colour, 3)
        overlap = box_iou(own.boxes, truth[image]).max(initial=0)
        facts = f"score {own.scores[0]:.2f}" + f", IoU {np.floor(100 * overlap) / 100:.2f}" * (
            kind != "background"
        )
        tiles.append(Tile(view.picture, [str(own.labels[0]), facts], image))
    return tiles


def missed_tiles(
    images: Images,
    found: Sequence[Detections],
    boxes: Sequence[ArrayLike],
    labels: Sequence[Any] | None,
    count: int,
) -> list[Tile]:
    (items, truth), merits, tiles = _check(images, found, boxes), [], []
    labels = None if labels is None else list(map(list, labels))  # pandas would index by name.
    if labels is not None and list(map(len, labels)) != list(map(len, truth)):
        raise ValueError("labels must have a label for each box")
    for image, (true, own) in enumerate(zip(truth, found, strict=True)):
        is_met = box_iou(true, own.boxes) >= 0.5
        if labels is not None:
            is_met &= np.array(labels[image], object)[:, None] == own.labels
        merits.append(np.where(is_met.any(axis=1), -np.inf, box_areas(true)))
    best = _best(merits, count)
    views = close_ups(items, [(image, truth[image][row]) for image, row in best])
    for (image, row), view in zip(best, views, strict=True):
        _outline(view, truth[image][[row]], "white", 3)
        size = "{:.0f} × {:.0f}".format(*truth[image][row, 2:] - truth[image][row, :2])
        name = [] if labels is None else [str(labels[image][row])]
        tiles.append(Tile(view.picture, [*name, size], image))
    return tiles


def _check(
    images: Images, found: Sequence[Detections], boxes: Sequence[ArrayLike]
) -> tuple[Sequence[Any], list[Doubles]]:
    items = check_images(images)
    if not len(items) == len(found) == len(boxes):
        raise ValueError(f"found and boxes must each have {len(items)} items, one for each image")
    return items, [check_boxes(own, f"boxes of image {i}") for i, own in enumerate(boxes)]


def _best(merits: list[Doubles], count: int) -> list[tuple[int, int]]:
    """The image and the row of the largest values above −∞."""
    values, starts = np.concatenate(merits), np.cumsum([0, *map(len, merits)])
    best = np.argsort(-values, kind="stable")[: check_whole(count, "count", 1)]
    best = best[values[best] > -np.inf]
    images = np.searchsorted(starts, best, "right") - 1
    return list(zip(images.tolist(), (best - starts[images]).tolist(), strict=True))


def _outline(view: CloseUp, boxes: Doubles, colour: str, width: int) -> None:
    """With a dark edge, which shows on any ground."""
    canvas, margin = ImageDraw.Draw(view.picture), 2 * width + 2
    for box in view.placed(boxes).clip(-margin, max(view.picture.size) + margin):
        canvas.rectangle((box + np.array([-1, -1, 1, 1])).tolist(), None, "#202020", width + 2)
        canvas.rectangle(box.tolist(), None, colour, width)
