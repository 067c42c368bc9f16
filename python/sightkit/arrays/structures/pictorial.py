"""Pictorial structures (Fischler and Elschlager 1973) with Gaussian springs from examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import check_choice, check_number, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_floats, check_indices
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.spanning_tree import Edges, hang_tree, learn_tree, offset_moments, spring_costs
from sightkit.arrays.structures import constellation
from sightkit.arrays.structures.maps import check_reals
from sightkit.arrays.structures.tree import PartTree, Solver

_PRIORS = ("independent", "star", "tree", "constellation")
_FARTHEST = 1e6


class Placement(NamedTuple):
    locations: Ids  # Parts x (x, y).
    score: float


class PictorialStructure(Estimator):
    """Places parts on their score maps, in a layout like those of the examples.

    A placement's score is the sum of the parts' scores, less `prior_weight` times half the squared
    Mahalanobis distance of its layout. Only the parts' offsets from each other matter.

    Parameters
    ----------
    prior : "independent", "star", "tree" or "constellation"
        No springs; one from the root to each part; one along each edge; or a joint Gaussian, for
        at most 20 parts.
    root : int, optional
        By default, the part from which the others' offsets vary least.
    edges : pairs of parts, optional
        For "tree". By default, the likeliest tree.
    prior_weight : float
        1 suits scores that are log-likelihoods. It can be changed after fitting.
    reg_covar : float
        Added to the variance of every offset, in cells squared.
    n_candidates : int
        For "constellation": the places tried for each part. They are the best peaks of its map,
        and then its best other places. It can be changed after fitting.

    Attributes
    ----------
    n_parts_, root_ : int
    edges_ : (parent, child) pairs
        With `offsets_` and `variances_`, each edges x 2, for "star" and "tree".
    means_, covariance_ : parts x 2, and 2 parts x 2 parts
        Of the offsets from the root, for "constellation".
    """

    def __init__(
        self,
        prior: str = "tree",
        *,
        root: int | None = None,
        edges: Sequence[Sequence[int]] | None = None,
        prior_weight: float = 1.0,
        reg_covar: float = 0.1,
        n_candidates: int = 50,
    ) -> None:
        self.prior = prior
        self.root = root
        self.edges = edges
        self.prior_weight = prior_weight
        self.reg_covar = reg_covar
        self.n_candidates = n_candidates

    def fit(self, locations: ArrayLike, y: Any = None) -> Self:
        """`locations` is examples x parts x (x, y), in cells of the maps, and NaN where missing."""
        self._forget()
        prior = check_choice(self.prior, "prior", _PRIORS)
        reg_covar = check_number(self.reg_covar, "reg_covar", 0, above=True)
        self._search_settings()
        if self.edges is not None and prior != "tree":
            raise ValueError(f"edges are for prior='tree', not for {prior!r}")
        points = _check_locations(locations)
        parts = points.shape[1]
        if prior == "constellation" and parts > constellation.MOST_PARTS:
            raise ValueError(
                f"prior='constellation' takes at most {constellation.MOST_PARTS} parts, "
                f"not {parts}; use prior='tree'"
            )
        means, variances = offset_moments(points)
        root = self._choose_root(variances)
        edges = self._choose_edges(points, root)
        pairs = np.array(edges, np.int64).reshape(-1, 2)
        offsets, variances = means[*pairs.T], variances[*pairs.T] + reg_covar
        for parent, child in pairs[np.isinf(variances[:, 0])]:
            raise ValueError(
                f"no example has both parts {parent} and {child}, so no spring can join them"
            )
        self.n_parts_, self.root_ = parts, root
        if prior == "constellation":
            tree = constellation.tree_gaussian(edges, offsets, variances)
            self.means_, self.covariance_ = constellation.fit_gaussian(
                points, root, tree, reg_covar
            )
        elif prior != "independent":
            self.edges_, self.offsets_, self.variances_ = pairs, offsets, variances
        self._mark_fitted()
        return self

    def infer(self, score_maps: Any) -> Placement:
        """The best (locations, score) on `score_maps`, which are parts x rows x columns."""
        found = self.infer_best(score_maps, 1)
        if not found:
            raise ValueError("no placement has a finite score: a map is -inf everywhere")
        return found[0]

    def infer_best(self, score_maps: Any, n_best: int, *, separation: int = 1) -> list[Placement]:
        """The best placements, best first: fewer than `n_best` if no more have a finite score.

        Each is the best in which every part is at least `separation` cells, along x or along y,
        from the same part of the earlier ones.
        """
        if self._derived()[0] != self._search_settings():
            self._mark_fitted()
        found = self._derived()[1].solve(score_maps, n_best, separation=separation)
        return [Placement(locations, score) for locations, _, score in found]

    def _choose_root(self, variances: Doubles) -> int:
        if self.root is not None:
            return check_whole(self.root, "root", 0, len(variances) - 1)
        costs = spring_costs(variances)
        np.fill_diagonal(costs, 0)
        return int(costs.sum(axis=1).argmin())

    def _choose_edges(self, points: Doubles, root: int) -> Edges:
        parts = points.shape[1]
        if self.prior == "independent":
            return []
        if self.prior == "star":
            return [(root, part) for part in range(parts) if part != root]
        if self.edges is None:
            return learn_tree(points, root)
        return hang_tree(self.edges, parts, root, "edges")

    def _search_settings(self) -> tuple[float, int]:
        return (
            check_number(self.prior_weight, "prior_weight", 0, above=True),
            check_whole(self.n_candidates, "n_candidates", 1),
        )

    def _derive(self) -> tuple[tuple[float, int], PartTree | Solver]:
        weight, candidates = settings = self._search_settings()
        parts = check_whole(self.n_parts_, "n_parts_", 1, 2**16)
        root = check_whole(self.root_, "root_", 0, parts - 1)
        if hasattr(self, "covariance_"):
            check_whole(parts, "n_parts_", 1, constellation.MOST_PARTS)
            check_floats(self.means_, "means_", parts, 2)
            check_floats(self.covariance_, "covariance_", 2 * parts, 2 * parts)
            covariance = self.covariance_ / weight
            return settings, constellation.constellation_solver(
                self.means_, covariance, root, candidates
            )
        parents = np.where(np.arange(parts) == root, -1, root)
        a, means = np.zeros((2, parts, 2))
        if hasattr(self, "edges_"):
            check_indices(self.edges_, "edges_", parts - 1, 2, below=parts)
            check_floats(self.offsets_, "offsets_", parts - 1, 2)
            check_floats(self.variances_, "variances_", parts - 1, 2, above=0)
            children = self.edges_[:, 1]
            parents[children], means[children] = self.edges_[:, 0], self.offsets_
            a[children] = weight / (2 * self.variances_)
        anchors = means.round()
        rest = means - anchors  # a (d - rest)^2 = a d^2 - 2 a rest d + a rest^2
        springs = np.stack([a, -2 * a * rest], axis=2).reshape(parts, 4)
        return settings, PartTree(parents, springs, anchors, biases=-(a * rest**2).sum(axis=1))


def _check_locations(locations: ArrayLike) -> Doubles:
    points = check_reals(locations, "locations").astype(np.float64)
    if points.ndim != 3 or points.shape[2] != 2 or not points.size:
        raise ValueError(f"locations must be examples x parts x 2, but its shape is {points.shape}")
    for example, part, _ in np.argwhere(abs(points) > _FARTHEST):
        raise ValueError(
            f"locations has {points[example, part].tolist()} for part {part} of example {example}; "
            f"each must be NaN or within {_FARTHEST:,.0f} cells of 0"
        )
    points[np.isnan(points).any(axis=2)] = np.nan
    return points
