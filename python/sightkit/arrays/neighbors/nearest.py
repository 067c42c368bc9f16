"""Search for the nearest rows."""

import math
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix

from sightkit._base.checks import Seed, check_number
from sightkit._base.dask.chunks import Chunks, by_chunk
from sightkit._base.parallel import limited_to
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.neighbors.base import Neighbors, State
from sightkit.arrays.neighbors.collection import Collection
from sightkit.arrays.neighbors.shards import join_within


class NearestNeighbors(Neighbors):
    """Finds the rows that a direct float64 computation would find, under scikit-learn's names.

    A row's id is its position in the data given to `fit`; added rows continue the count. `fit`
    keeps a uint8, float32 or float64 array without copying it, so do not write to it afterwards.
    The data, the queries or both may be Dask arrays. See docs/scaling.md.

    Parameters
    ----------
    n_neighbors : int
    radius : float
    algorithm : str
        "auto" is exact, and chooses between a k-d tree and a sweep by itself; "brute", "kd_tree"
        and "ball_tree" mean the same. "cells" (k-means) and "lsh" (hashing) are approximate.
    leaf_size : int
        Accepted for scikit-learn's sake. A leaf always fills one register tile.
    metric, p
        As in `pairwise_distances`. Also "tangent", for rows that are small grey images: it re-ranks
        the nearest by Euclidean distance, forgiving small shifts, turns and changes of stroke.
    metric_params : dict, optional
        May hold "p". For "tangent": "shape" (height, width; square by default) and "candidates"
        (32).
    n_jobs : int, optional
        The most threads to use. By default, all.
    recall : float
        The share of the true neighbours that an approximate search should find, on queries like
        the data. It can be changed without a new fit.
    random_state : int, generator or None
        For the approximate algorithms.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of ids given out, those of removed rows included.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        recall: float = 0.95,
        random_state: Seed = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.recall = recall
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Index the rows of X."""
        self._index(self._check_training_rows(X))
        return self

    def add(self, X: ArrayLike) -> Ids:
        """Add rows without fitting again, and return their ids."""
        self._check_in_memory("add to")
        state: State = self._derived()
        if np.shape(X) == (0, self.n_features_in_):
            return np.empty(0, np.int64)
        rows = self._in_space(by_chunk(np.asarray, self._check_queries(X)))
        ids = np.arange(self.n_samples_fit_, self.n_samples_fit_ + len(rows))
        with limited_to(self.n_jobs):
            tags = state.method.tags(rows) if state.method else None
            grown = state.rows.with_added(rows, ids, tags)
        self._adopt(state._replace(rows=grown), self.n_samples_fit_ + len(rows))
        return ids

    def remove(self, ids: ArrayLike) -> Self:
        """Remove rows. The others keep their ids, and no id is used again."""
        self._check_in_memory("remove from")
        state: State = self._derived()
        wanted = np.ravel(ids)
        if wanted.size and wanted.dtype.kind not in "iu":
            raise ValueError(f"ids must be whole numbers, not {wanted.dtype}")
        if wanted.size:
            self._adopt(
                state._replace(rows=state.rows.without(wanted.astype(np.int64))),
                self.n_samples_fit_,
            )
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, an array of the distances and one of the ids of the rows within `radius`.

        The border counts as within. The search is always exact, and the nearest always come first.
        """
        distances, ids, starts = self._within(X, radius)
        return (
            (_split(distances, starts), _split(ids, starts))
            if return_distance
            else _split(ids, starts)
        )

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> csr_matrix:
        """A sparse matrix of queries × ids, with 1 or the "distance" for each row in reach."""
        return self._graph(*self._within(X, radius), mode, X is None)

    def _within(self, X: ArrayLike | None, radius: float | None) -> tuple[Doubles, Ids, Ids]:
        _ = self._cache
        if self.tangent_shape_:
            raise ValueError("'tangent' only re-ranks the nearest rows, so it has no radius search")
        least = -math.inf if self.effective_metric_ == "inner_product" else 0
        radius = check_number(
            self.radius if radius is None else radius, "radius", least, finite=False
        )
        queries = None if X is None else self._check_queries(X)
        if self.shards_ is not None:
            found = self.shards_.within(queries, radius)
            return _without_self(*found, np.arange(len(self.shards_))) if X is None else found
        if isinstance(queries, Chunks):
            return join_within(queries.answers(partial(self._within, radius=radius)))
        rows: Collection = self._derived().rows
        with limited_to(self.n_jobs):
            found = rows.index.within(
                rows.remaining()[0] if queries is None else queries, radius, rows.removed
            )
        distances, places, starts = _without_self(*found, rows.places()) if X is None else found
        return distances, rows.ids_of(places), starts


def _without_self(
    distances: Doubles, places: Ids, starts: Ids, own: Ids
) -> tuple[Doubles, Ids, Ids]:
    is_other = places != np.repeat(own, np.diff(starts))
    return distances[is_other], places[is_other], np.concatenate([[0], is_other.cumsum()])[starts]


def _split(values: NDArray[Any], starts: Ids) -> NDArray[np.object_]:
    return np.fromiter((values[a:b] for a, b in pairwise(starts.tolist())), object, len(starts) - 1)
