"""A classifier of points in the plane."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sightkit._base.checks import check_whole
from sightkit._base.colours import colour
from sightkit._base.rows import Doubles, Ids, check_rows
from sightkit.plot.canvas import add_legend, axes, matplotlib, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BORDER = 0.1
_CLASSES_NAMED = 12
_ON_MARGIN = 1 + 1e-3  # Solvers stop about this close.


def boundary(
    model: Any, X: ArrayLike, y: ArrayLike, *, resolution: int = 300, ax: "Axes | None" = None
) -> "Axes":
    """The region of each class, under the training points `X`, n × 2, and their labels `y`.

    It takes any fitted classifier or pipeline. An SVM's support vectors are ringed, and with two
    classes its margin is dashed, where the decision value is −1 and 1.
    """
    points, labels = check_rows(X, "X").rows.astype(float), np.asarray(y)
    if points.shape[1] != 2 or labels.shape != (len(points),):
        raise ValueError(
            f"X must be n × 2 with n labels in y, not {points.shape} and {labels.shape}"
        )
    check_is_fitted(model)
    classes, steps = model.classes_, check_whole(resolution, "resolution", 2, 2000)
    if not np.isin(labels, classes).all():
        raise ValueError("y has labels that the model lacks; give the points that it was fitted to")
    border = _BORDER * np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)
    xs, ys = np.linspace(points.min(axis=0) - border, points.max(axis=0) + border, steps).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    winners = np.searchsorted(classes, model.predict(grid)).reshape(steps, steps)
    colours = matplotlib("colors").to_rgba_array([colour(n) for n in range(len(classes))])
    ax, extent = axes(ax), (xs[0], xs[-1], ys[0], ys[-1])
    ax.imshow(0.78 + 0.22 * colours[winners, :3], origin="lower", extent=extent, aspect="auto")
    across, up = points.T
    dots = [
        (
            ax.scatter(
                across[labels == name],
                up[labels == name],
                s=22,
                color=own,
                ec="0.2",
                lw=0.5,
                zorder=3,
            ),
            short(name),
        )
        for name, own in zip(classes, colours, strict=True)
    ]
    entries: list[tuple[Any, str]] = [*dots] if len(dots) <= _CLASSES_NAMED else []
    machine = model.steps[-1][1] if hasattr(model, "steps") else model
    is_svm = type(machine).__name__.endswith("SVC")
    if is_svm and len(classes) == 2:
        decisions = model.decision_function(grid).reshape(steps, steps)
        ax.contour(
            xs, ys, decisions, [-1, 0, 1], colors="k", linestyles=["--", "-", "--"], linewidths=1
        )
        entries.append((matplotlib("lines").Line2D([], [], c="k", ls="--", lw=1), "Margin"))
    else:
        for number in np.unique(winners):
            ax.contour(xs, ys, winners == number, [0.5], colors="k", linewidths=0.7)
    if is_svm:
        rows = _support(model, machine, points, labels)
        rings = ax.scatter(across[rows], up[rows], s=90, fc="none", ec="k", lw=0.8, zorder=4)
        entries.append((rings, "Support vectors"))
    add_legend(ax, entries, beside=True)
    return ax


def _support(model: Any, machine: Any, points: Doubles, labels: Any) -> Ids:
    """A linear machine keeps no list of them: they are the points on or within a margin."""
    if hasattr(machine, "support_"):
        if machine.support_.max(initial=0) >= len(points):
            raise ValueError("X must be the points that the model was fitted to")
        return np.asarray(machine.support_)
    decisions = model.decision_function(points).reshape(len(points), -1)
    signs = np.where(labels[:, None] == model.classes_[-decisions.shape[1] :], 1, -1)
    return np.flatnonzero((signs * decisions <= _ON_MARGIN).any(axis=1))
