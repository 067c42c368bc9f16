"""The tree of springs under which example locations are likeliest.

The log-likelihood of a Gaussian spring is minus the log of its standard deviations, so the best
tree is a minimum spanning tree (Felzenszwalb and Huttenlocher 2005).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.rows import Doubles

Edges = list[tuple[int, int]]

_LEAST_VARIANCE = 1e-12


def offset_moments(locations: Doubles) -> tuple[Doubles, Doubles]:
    """The mean and variance of part j's location less part i's, each parts x parts x 2.

    Each variance counts one more example, of the typical spread, and the doubt about the mean, so
    that parts seldom seen together do not seem rigidly joined. If they never are, it is infinite.
    """
    parts = locations.shape[1]
    means, squares = np.zeros((2, parts, parts, 2))
    counts = np.zeros((parts, parts, 1))
    for i in range(parts):
        offsets = locations - locations[:, i, None]
        seen = np.isfinite(offsets).all(axis=2, keepdims=True)
        counts[i] = seen.sum(axis=0)
        means[i] = np.where(seen, offsets, 0).sum(axis=0) / np.maximum(counts[i], 1)
        squares[i] = (np.where(seen, offsets - means[i], 0) ** 2).sum(axis=0)
    freedom = np.maximum(counts - 1, 0)[~np.eye(parts, dtype=bool)].sum()
    typical = squares.sum(axis=(0, 1)) / max(freedom, 1)
    variances = (squares + typical) * (counts + 1) / np.maximum(counts, 1) ** 2
    return means, np.where(counts > 0, variances, np.inf)


def spring_costs(variances: Doubles) -> Doubles:
    """Lower for a pair of parts that keep their places better. Always finite."""
    costs: Doubles = np.log(np.clip(variances, _LEAST_VARIANCE, np.finfo(float).max)).sum(axis=2)
    return costs


def learn_tree(locations: ArrayLike, root: int = 0) -> Edges:
    """The (parent, child) pairs that span the parts of `locations`: n x parts x 2, NaN if missing.

    Each parent is `root` or the child of an earlier pair.
    """
    costs = spring_costs(offset_moments(np.asarray(locations, dtype=np.float64))[1])
    parts = len(costs)
    parents, waiting = np.full(parts, root), np.arange(parts) != root
    edges = []
    for _ in range(parts - 1):  # Prim's algorithm.
        cheapest = costs[parents, np.arange(parts)]
        child = int(np.where(waiting, cheapest, np.inf).argmin())
        edges.append((int(parents[child]), child))
        waiting[child] = False
        parents[costs[child] < cheapest] = child
    return edges


def check_pairs(pairs: Any, parts: int, name: str) -> Edges:
    checked = []
    for given in pairs if np.iterable(pairs) else [pairs]:
        pair = np.asarray(given)
        is_pair = pair.shape == (2,) and pair.dtype.kind in "iu"
        if not (is_pair and 0 <= min(pair) <= max(pair) < parts):
            raise ValueError(
                f"{name} must hold pairs of parts from 0 to {parts - 1}, not {given!r}"
            )
        checked.append((int(pair[0]), int(pair[1])))
    return checked


def hang_tree(edges: Sequence[Sequence[int]], parts: int, root: int, name: str) -> Edges:
    """A user's pairs of parts in the form that `learn_tree` gives. Errors call them `name`."""
    neighbors: list[list[int]] = [[] for _ in range(parts)]
    for one, other in check_pairs(edges, parts, name):
        neighbors[one].append(other)
        neighbors[other].append(one)
    parents, order = {root: -1}, [root]
    for part in order:
        for other in sorted(set(neighbors[part]) - {parents[part]}):
            if other in parents:
                raise ValueError(f"{name} must form a tree, but ({part}, {other}) closes a loop")
            parents[other] = part
            order.append(other)
    if len(order) < parts:
        apart = min(set(range(parts)) - set(order))
        raise ValueError(f"{name} must form a tree, but nothing joins part {apart} to part {root}")
    return [(parents[part], part) for part in order[1:]]
