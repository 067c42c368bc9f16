"""A joint Gaussian over the parts' offsets from a root, and its tables for branch and bound.

Coordinates run x0, y0, x1, y1 ... and the root's rows and columns of a covariance are zero.
cpp/sightkit/parts/constellation.h describes the search.
"""

import numpy as np

from sightkit import _native
from sightkit._base.rows import Doubles
from sightkit.arrays.structures.spanning_tree import Edges
from sightkit.arrays.structures.tree import Solver

MOST_PARTS = 20

_ROUNDS = 30
_TREE_EXAMPLES = 5  # The tree's Gaussian counts as this many examples.


def tree_gaussian(edges: Edges, offsets: Doubles, variances: Doubles) -> tuple[Doubles, Doubles]:
    """The joint means and covariance of a tree's springs."""
    paths = np.zeros((len(edges) + 1, len(edges)))
    for number, (parent, child) in enumerate(edges):
        paths[child] = paths[parent]
        paths[child, number] = 1
    sums = np.kron(paths, np.eye(2))
    return paths @ offsets, (sums * variances.ravel()) @ sums.T


def fit_gaussian(
    locations: Doubles, root: int, tree: tuple[Doubles, Doubles], reg_covar: float
) -> tuple[Doubles, Doubles]:
    """By EM over the missing parts, drawn towards the `tree`'s Gaussian for want of examples."""
    parts = locations.shape[1]
    locations = locations[(~np.isnan(locations[..., 0])).sum(axis=1) > 1]
    points = locations.reshape(len(locations), 2 * parts)
    missing = np.isnan(points)
    patterns, kinds = np.unique(missing, axis=0, return_inverse=True)
    groups = [np.flatnonzero(kinds.ravel() == k) for k in range(len(patterns))]
    # It takes all the coordinates to the other parts' offsets from the root.
    relative = np.kron(np.eye(parts) - np.eye(parts)[root], np.eye(2))
    others = np.repeat(np.arange(parts) != root, 2)
    noise = reg_covar * relative @ relative.T / 2
    means, covariance = tree[0].ravel(), tree[1]
    for _ in range(_ROUNDS if missing.any() else min(len(points), 1)):
        rows = relative[others]
        precision = rows.T @ np.linalg.solve(covariance[others][:, others], rows)
        errors = np.where(missing, 0, points - means)
        pulls, doubt = errors @ precision, np.zeros_like(precision)
        for pattern, group in zip(patterns, groups, strict=True):
            block, entries = np.ix_(pattern, pattern), np.ix_(group, pattern)
            given = np.linalg.inv(precision[block])
            errors[entries] = -pulls[entries] @ given
            doubt[block] += len(group) * given
        offsets = errors @ relative.T
        shift = offsets.mean(axis=0)
        means, offsets = means + shift, offsets - shift
        scatter = offsets.T @ offsets + relative @ doubt @ relative.T + len(points) * noise
        covariance = (scatter + _TREE_EXAMPLES * tree[1]) / (len(points) + _TREE_EXAMPLES)
    return means.reshape(parts, 2), covariance


def constellation_solver(means: Doubles, covariance: Doubles, root: int, candidates: int) -> Solver:
    """Each next part is the one whose place tells most about the others'."""
    parts = len(means)
    costs, gains, shares = np.zeros((parts, parts, 3)), np.zeros((parts, parts, 2, 2)), [0.0]
    gains[0] = np.eye(2)
    order, waiting = [root], [part for part in range(parts) if part != root]
    blocks = covariance.reshape(parts, 2, parts, 2).transpose(0, 2, 1, 3)[waiting][:, waiting]
    for placed in range(1, parts):
        each = np.arange(len(waiting))
        whiten = np.linalg.inv(np.linalg.cholesky(blocks[each, each]))
        precisions = whiten.mT @ whiten
        costs[placed, waiting] = precisions.reshape(-1, 4)[:, [0, 1, 3]] * [0.5, 1, 0.5]
        correlations = whiten[:, None] @ blocks @ whiten.mT[None]
        flat = correlations.transpose(0, 2, 1, 3).reshape(2 * len(each), -1)
        shares.append(float(1 / np.linalg.eigvalsh(flat)[-1]))
        chosen = int((correlations**2).sum(axis=(1, 2, 3)).argmax())
        gain = gains[placed, waiting] = blocks[:, chosen] @ precisions[chosen]
        blocks = (blocks - gain[:, None] @ blocks[chosen][None])[each != chosen][:, each != chosen]
        order.append(waiting.pop(chosen))
    tables = (table.take(order, axis=1).reshape(parts, -1) for table in (costs, gains))
    model = _native.core.Constellation(means[order], next(tables), next(tables), shares, candidates)
    return Solver(model, order, [1] * parts)
