"""Matplotlib, imported on use, and the axes and text that all pictures share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from sightkit._base.extras import import_extra
from sightkit._base.text import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # For text with users' names.
NAME_LENGTH = 24


def matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "all")


def axes(ax: "Axes | None", inches: tuple[float, float] | None = None) -> "Axes":
    if ax is None:
        ax = matplotlib("pyplot").subplots(figsize=inches, layout="constrained")[1]
    return ax


def bare_axes(ax: "Axes | None") -> "Axes":
    """With square units and no ticks."""
    ax = axes(ax)
    ax.set(aspect="equal", xticks=[], yticks=[])
    return ax


def share_axes(ax: "Axes | None", x_label: str, y_label: str) -> "Axes":
    """With a light grid, and percentages upwards."""
    ax = axes(ax)
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.yaxis.set_major_formatter(matplotlib("ticker").PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.9")
    return ax


def add_legend(ax: "Axes", entries: Iterable[tuple[Any, str]], beside: bool = False) -> None:
    """The labels are set afterwards, since Matplotlib drops those that start with an underscore."""
    if pairs := list(entries):
        handles, labels = zip(*pairs, strict=True)
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        legend = ax.legend(
            handles, [" "] * len(labels), fontsize="small", **place if beside else {}
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **PLAIN)


def short(name: object) -> str:
    return shortened(name, NAME_LENGTH)
