"""The parts that the reports of several tasks have."""

from functools import partial
from typing import Any

from sightkit import plot
from sightkit._base.text import listed
from sightkit.plot.curves import MOST_CURVES
from sightkit.plot.errors import MOST_CLASSES
from sightkit.plot.tiles import Tile
from sightkit.report.page import Page
from sightkit.report.pictures import rendered

NO_SCORE = "There is no score, since no image was kept from training. Give --test DATA for one."

_FILTER_PIXELS = (520, 440)


def add_confusion(page: Page, truth: Any, predicted: Any, pixels: Any = None) -> None:
    count = len({*truth, *predicted})
    side = 1.8 + 0.2 * min(count, MOST_CLASSES)
    text = "Numbers of images." if pixels is None else "In percent of each true class's pixels."
    text += " Blue is right and red is wrong, the darker the larger its share of the row."
    if count > MOST_CLASSES:
        text += f" These are the {MOST_CLASSES} of {count:,} classes with the largest confusions."
    page.add_chart(
        "Confusion matrix",
        text,
        partial(plot.confusion, truth, predicted, sample_weight=pixels),
        (side, side),
    )


def add_curves(page: Page, count: int, text: str, *arguments: Any) -> None:
    text += "Average precision, in the key, is the area under a curve."
    if count > MOST_CURVES:
        text += f" These are {MOST_CURVES} of {count:,}, from the best to the worst."
    page.add_chart("Precision and recall", text, partial(plot.precision_recall, *arguments))


def add_filters(page: Page, model: Any, templates: dict[int, str]) -> None:
    """`templates` has a caption for each one to show. The first also shows its springs."""
    first = next(iter(templates))
    views = [(partial(plot.filters, model, n), name) for n, name in templates.items()]
    text = "Each bar lies along an edge that raises the score."
    if len(model.templates_[first]["parts"]) > 1:
        views.insert(1, (partial(plot.springs, model, first), f"{templates[first]}: springs"))
        text += " An ellipse shows how freely a part moves."
    tiles = [Tile(rendered(draw, _FILTER_PIXELS), [name]) for draw, name in views]
    page.add_tiles("What it learned", text, tiles, size="large")


def add_unknown(page: Page, names: Any, classes: Any) -> None:
    known = {str(name).casefold() for name in classes}
    if unknown := [name for name in names if name.casefold() not in known]:
        page.cautions.append(f"The model lacks these classes, which score 0: {listed(unknown)}.")
