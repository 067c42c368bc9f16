"""Where a classifier goes wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import check_whole
from sightkit._base.rows import Doubles, Ids, check_weights
from sightkit._base.text import listed
from sightkit.io.images import Images, check_images
from sightkit.plot.canvas import PLAIN, axes, matplotlib, short
from sightkit.plot.tiles import Tile, draw_tiles, on_threads, thumbnail
from sightkit.tasks.classifier.tags import are_tags

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 24


def confusion(
    truth: ArrayLike,
    predicted: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    max_classes: int = MOST_CLASSES,
    ax: "Axes | None" = None,
) -> "Axes":
    """A row for each true class, and a column for each answer. Right is blue, and wrong is red.

    The shade is the share of the row. The number is a count, or with weights that share in percent.
    Of more than `max_classes`, those in the largest confusions are shown, with a column for others.
    """
    true, given = np.asarray(truth), np.asarray(predicted)
    if true.ndim != 1 or true.shape != given.shape or not len(true):
        raise ValueError(
            f"truth and predicted must be two lists of labels of one length, not {true.shape} and "
            f"{given.shape}"
        )
    names, codes = np.unique(np.concatenate([true, given]), return_inverse=True)
    pairs, weights = codes.reshape(2, -1), check_weights(sample_weight, len(true))
    shown = _most_confused(pairs, weights, len(names), check_whole(max_classes, "max_classes", 2))
    places, count = np.full(len(names), len(shown)), len(shown)
    places[shown] = np.arange(count)
    table = np.zeros((count + 1, count + 1))
    np.add.at(table, tuple(places[pairs]), weights)
    table = table[:count, : count + (count < len(names))]
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    ax = axes(ax, (3 + count / 5, 3 + count / 5))
    _draw_cells(ax, shares, table if sample_weight is None else 100 * shares)
    labels = [short(name) for name in names[shown]]
    columns = [*labels, "(all others)"][: table.shape[1]]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_long = max(map(len, columns)) > 3
    ax.set_xticks(range(len(columns)), columns, **PLAIN, **slant if is_long else {})
    ax.set_yticks(range(count), labels, **PLAIN)
    ax.set(xlabel="Predicted", ylabel="True")
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_color("0.8")
    return ax


def _most_confused(pairs: Ids, weights: Doubles, classes: int, most: int) -> Ids:
    keys, inverse = np.unique(pairs[0] * classes + pairs[1], return_inverse=True)
    cells = np.column_stack(np.divmod(keys, classes))
    order = np.lexsort((-np.bincount(inverse, weights), cells[:, 0] == cells[:, 1]))
    return np.sort(list(dict.fromkeys(cells[order].ravel().tolist()))[:most])


def _draw_cells(ax: "Axes", shares: Doubles, numbers: Doubles) -> None:
    """The root of a share sets its shade, so that small confusions can be seen."""
    shades, is_right = 0.85 * np.sqrt(shares), np.eye(len(shares), shares.shape[1]) > 0
    maps = matplotlib("cm")
    colours = np.where(is_right[..., None], maps.Blues(shades), maps.Reds(shades))
    colours[shares == 0] = 1
    ax.imshow(colours, interpolation="nearest")
    rows, columns = (np.arange(side + 1) - 0.5 for side in shares.shape)
    ax.hlines(rows, columns[0], columns[-1], colors="0.9", lw=0.6)
    ax.vlines(columns, rows[0], rows[-1], colors="0.9", lw=0.6)
    ax.set(xlim=columns[[0, -1]], ylim=rows[[-1, 0]])
    size = "medium" if len(shares) <= 8 else "small" if numbers.max() < 1000 else "x-small"
    for row, column in np.argwhere(numbers > 0.5):
        ink = "white" if shades[row, column] > 0.6 else "black"
        text = f"{numbers[row, column]:.0f}"
        ax.text(column, row, text, ha="center", va="center", color=ink, size=size, in_layout=False)


def mistakes(
    images: Images,
    truth: Sequence[Any],
    predicted: Sequence[Any],
    confidence: ArrayLike | None = None,
    *,
    count: int = 12,
    ax: "Axes | None" = None,
) -> "Axes":
    """Images whose label, or whose list of tags, is wrong.

    With a `confidence` for each image, the surest come first. Otherwise the commonest confusions
    take turns.
    """
    return draw_tiles(mistake_tiles(images, truth, predicted, confidence, count), ax)


def mistake_tiles(
    images: Images, truth: Any, predicted: Any, confidence: ArrayLike | None, count: int
) -> list[Tile]:
    items, truth = check_images(images), list(truth)
    chances = np.zeros(len(items)) if confidence is None else np.asarray(confidence, float)
    if not (len(items),) == (len(truth),) == (len(predicted),) == chances.shape:
        raise ValueError(f"truth, predicted and confidence must each have {len(items)} items")
    errors = {
        position: error
        for position, pair in enumerate(zip(truth, predicted, strict=True))
        if (error := _describe_error(*pair))
    }
    totals, seen = Counter(errors.values()), Counter[tuple[str, ...]]()

    def turn(position: int) -> tuple[int, int]:
        seen[errors[position]] += 1
        return seen[errors[position]], -totals[errors[position]]

    order = sorted(errors, key=turn) if confidence is None else sorted(errors, key=(-chances).item)

    def tile(position: int) -> Tile:
        caption = list(errors[position])
        if confidence is not None and not are_tags(truth[position]):
            caption[-1] += f" ({chances[position]:.0%})"
        return Tile(thumbnail(items[position]), caption, position)

    return on_threads(tile, order[: check_whole(count, "count", 1)])


def _describe_error(true: Any, given: Any) -> tuple[str, ...]:
    if isinstance(true, np.ndarray) and true.ndim:
        is_matrix = true.dtype.kind in "biuf"
        true, given = (
            (np.flatnonzero(row) if is_matrix else np.asarray(row)).tolist()
            for row in (true, given)
        )
    if not are_tags(true):
        return () if true == given else (str(true), f"→ {given}")
    sides = {"missed": set(true) - set(given), "wrong": set(given) - set(true)}
    return tuple(
        f"{word}: {listed(sorted(map(str, tags)))}" for word, tags in sides.items() if tags
    )
