"""Detections and poses on their image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.boxes import Detections
from sightkit._base.colours import colour
from sightkit.io.images import read_image
from sightkit.io.sizes import upright_size
from sightkit.plot.canvas import PLAIN, bare_axes, matplotlib, short
from sightkit.plot.tiles import LARGEST_SIDE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def detections(
    image: Any,
    found: Detections,
    *,
    classes: Sequence[Any] | None = None,
    parts: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Boxes with their labels and scores, and thinner ones for their parts.

    With `classes`, such as a detector's `classes_`, a class has one colour in all pictures.
    """
    ax, rectangle = _show(image, ax), matplotlib("patches").Rectangle
    names = list(np.unique(found.labels) if classes is None else classes)
    for row in reversed(range(len(found))):
        box, own = found.boxes[row], colour(names.index(found.labels[row]))
        for part in found.parts[row] if parts and found.parts is not None else ():
            ax.add_patch(rectangle(part[:2], *part[2:] - part[:2], fill=False, ec="w", lw=0.8))
        ax.add_patch(rectangle(box[:2], *box[2:] - box[:2], fill=False, ec=own, lw=2))
        ax.text(
            box[0],
            box[1],
            f"{short(found.labels[row])} {found.scores[row]:.0%}",
            fontsize="small",
            va="bottom",
            bbox={"facecolor": own, "edgecolor": own, "pad": 0.5},
            **PLAIN,
        )
    return ax


def poses(
    image: Any,
    keypoints: ArrayLike,
    skeleton: ArrayLike | None = None,
    *,
    truth: ArrayLike | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One pose, parts × 2, or several, with a line for each pair of `skeleton`. NaN is left out.

    With `truth`, a thin line leads from each keypoint to a cross at its true place.
    """
    points = np.array(keypoints, float, ndmin=3)
    if points.shape[2:] != (2,):
        raise ValueError(f"keypoints must be parts × 2 or n × parts × 2, not {np.shape(keypoints)}")
    edges = np.reshape([] if skeleton is None else skeleton, (-1, 2))
    if not np.isin(edges, range(points.shape[1])).all():
        raise ValueError(f"skeleton must hold pairs of numbers from 0 to {points.shape[1] - 1}")
    if truth is not None and np.shape(truth) != np.shape(keypoints):
        raise ValueError(f"truth must have the shape {np.shape(keypoints)}, not {np.shape(truth)}")
    ax = _show(image, ax)
    for number, edge in enumerate(edges.astype(int)):
        ax.plot(*points[:, edge].T, color=colour(number), lw=3, solid_capstyle="round")
    x, y = points.reshape(-1, 2).T
    ax.scatter(x, y, s=18, c="white", edgecolors="black", lw=0.7, zorder=3)
    if truth is not None:
        true_x, true_y = np.reshape(truth, (-1, 2)).T
        edged = [matplotlib("patheffects").withStroke(linewidth=2, foreground="black")]
        ax.plot([x, true_x], [y, true_y], "w-+", lw=0.8, markevery=[1], path_effects=edged)
    return ax


def _show(image: Any, ax: "Axes | None") -> "Axes":
    """Whole numbers lie on the edges of pixels, as they do in boxes."""
    pixels, (width, height) = read_image(image, LARGEST_SIDE), upright_size(image)
    ax = bare_axes(ax)
    ax.imshow(pixels, "gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    ax.autoscale(False)
    return ax
