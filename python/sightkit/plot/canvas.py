"""Matplotlib, imported on use, and the axes that all pictures share."""

from typing import TYPE_CHECKING, Any

from sightkit._base.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "all")


def bare_axes(ax: "Axes | None") -> "Axes":
    """With square units and no ticks."""
    if ax is None:
        ax = matplotlib("pyplot").subplots(layout="constrained")[1]
    ax.set(aspect="equal", xticks=[], yticks=[])
    return ax
