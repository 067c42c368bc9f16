"""What the neighbour search and the neighbour classifier share."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.utils import Tags

from sightkit._base.checks import Seed, check_choice, check_number, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_floats, check_indices, check_shape
from sightkit._base.parallel import limited_to
from sightkit._base.rows import Doubles, Ids, Rows, check_rows
from sightkit.arrays.chunks import Chunks, check_data, example_of
from sightkit.arrays.distances import Metric
from sightkit.arrays.neighbors import approximate, tangent
from sightkit.arrays.neighbors.collection import Collection
from sightkit.arrays.neighbors.shards import Shards, join_nearest

_EXACT = ("auto", "brute", "kd_tree", "ball_tree")
_TANGENT_CANDIDATES = 32
_TRIAL_QUERIES, _TRIAL_NEIGHBORS, _FEWEST_TRIED = 1000, 32, 10


class State(NamedTuple):
    rows: Collection
    method: approximate.Cells | approximate.Hashing | None
    efforts: dict[tuple[int, float], float]  # By k and recall.


class Neighbors(Estimator):
    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    recall: float
    random_state: Seed
    n_samples_fit_: int
    rows_: Rows
    ids_: Ids | None
    tags_: Rows | None
    removed_: Rows | None
    shards_: Shards | None = None  # In place of those four, after a fit to a Dask array.

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances and ids of each query's nearest rows, nearest first.

        Equal distances go to the lower id. Without X, each row of the index is a query, in the
        order of their ids, and is not its own neighbour.
        """
        distances, ids = self._kneighbors(X, n_neighbors)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """A sparse matrix of queries × ids, with 1 or the "distance" for each neighbour."""
        distances, ids = self._kneighbors(X, n_neighbors)
        starts = np.arange(0, ids.size + 1, ids.shape[1])
        return self._graph(distances.ravel(), ids.ravel(), starts, mode, X is None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = bool(Metric(self.metric, 2).needs_histograms)
        return tags

    def _graph(
        self, distances: Doubles, ids: Ids, starts: Ids, mode: str, by_id: bool
    ) -> csr_matrix:
        is_plain = check_choice(mode, "mode", ["connectivity", "distance"]) == "connectivity"
        values = np.ones(len(ids)) if is_plain else distances
        # A removed id gets an empty row, so that row i and column i are the same.
        if by_id and self.shards_ is None:
            rows = self._derived().rows
            starts = starts[
                np.searchsorted(rows.ids_of(rows.places()), np.arange(self.n_samples_fit_ + 1))
            ]
        return csr_matrix((values, ids, starts), shape=(len(starts) - 1, self.n_samples_fit_))

    def _check_training_rows(self, X: ArrayLike) -> Rows | Chunks:
        options = self.metric_params or {}
        is_tangent = self.metric == "tangent"
        known = ["candidates", "shape"] if is_tangent else ["p"]
        if set(options) - set(known):
            raise ValueError(f"metric_params may hold only {known}, not {sorted(options)}")
        metric = Metric.named("euclidean" if is_tangent else self.metric, options.get("p", self.p))
        check_whole(self.n_neighbors, "n_neighbors", 1)
        check_whole(self.leaf_size, "leaf_size", 1)
        check_choice(self.algorithm, "algorithm", [*_EXACT, *approximate.METHODS])
        if metric.name == "hamming_bits" and self.algorithm not in _EXACT:
            raise ValueError(f"algorithm={self.algorithm!r} is not for 'hamming_bits': use 'auto'")
        rows = check_data(self, X, reset=True, not_negative_for=metric.needs_histograms)
        metric.check_type(example_of(rows), "X")
        self.effective_metric_, self.effective_p_ = metric
        if isinstance(rows, Chunks):
            if is_tangent:
                raise ValueError("'tangent' needs the rows in memory, and X is a Dask array")
            self.tangent_shape_: tuple[int, int] | None = None
            return rows
        self.tangent_shape_ = (
            tangent.check_shape(options.get("shape"), rows.shape[1]) if is_tangent else None
        )
        if self.tangent_shape_:
            self.candidates_ = check_whole(
                options.get("candidates", _TANGENT_CANDIDATES), "candidates", 1
            )
        return self._in_space(rows)

    def _in_space(self, rows: Rows) -> Rows:
        return tangent.smooth(rows, self.tangent_shape_) if self.tangent_shape_ else rows

    def _index(self, rows: Rows | Chunks) -> None:
        metric, method, tags = self._metric(), None, None
        self.method_ = "exact" if self.algorithm in _EXACT else self.algorithm
        if isinstance(rows, Chunks):
            self._index_chunks(rows)
            return
        with limited_to(self.n_jobs):
            if self.method_ in approximate.METHODS:
                self._check_recall()
                kind, generator = approximate.METHODS[self.method_], check_seed(self.random_state)
                self.layout_ = kind.learn(rows, metric, generator)
                method = kind(self.layout_, metric)
                tags = method.tags(rows)
            collection = Collection.of(metric, rows, None, tags)
            if method is not None and tags is not None:
                trials = approximate.sample_of(len(rows), _TRIAL_QUERIES, generator)
                k = min(max(self.n_neighbors, _TRIAL_NEIGHBORS) + 1, len(rows))
                truth = _without_self(*collection.index.top_k(rows[trials], k, None, None), trials)[
                    1
                ]
                self.efforts_ = method.efforts(rows[trials], truth, tags)
        self.n_rows_at_fit_ = len(rows)
        self._adopt(State(collection, method, {}), len(rows))

    def _index_chunks(self, chunks: Chunks) -> None:
        from sightkit.arrays.neighbors.nearest import NearestNeighbors

        shared = NearestNeighbors().get_params().keys() & self.get_params().keys()
        searcher = NearestNeighbors(**{name: getattr(self, name) for name in shared})
        if self.method_ != "exact":
            self._check_recall()
            searcher.random_state = int(check_seed(self.random_state).integers(2**31))
        self.shards_, self.n_samples_fit_ = Shards(chunks, searcher), len(chunks)
        self._mark_fitted()

    def _check_in_memory(self, action: str) -> None:
        if self.shards_ is not None:
            raise ValueError(f"cannot {action} an index of a Dask array, which holds its rows")

    def _adopt(self, state: State, ids_given: int) -> None:
        """In one step, since other threads may be searching."""
        rows = state.rows
        fitted = {
            "rows_": rows.rows,
            "ids_": rows.ids,
            "tags_": rows.tags,
            "removed_": rows.removed,
        }
        self.__dict__.update(fitted, n_samples_fit_=ids_given, _derived_cache=[state])

    def _metric(self) -> Metric:
        return Metric.named(self.effective_metric_, self.effective_p_)

    def _verify(self) -> None:
        count, width = len(self.rows_), self.n_features_in_
        check_shape(self.rows_, "rows_", count, width)
        given = check_whole(self.n_samples_fit_, "n_samples_fit_", count, 2**62)
        check_whole(self.n_rows_at_fit_, "n_rows_at_fit_", 1, given)
        if self.ids_ is not None or given != count:
            check_indices(self.ids_, "ids_", count, below=given)
        if self.ids_ is not None and (self.ids_[1:] <= self.ids_[:-1]).any():
            raise ValueError("ids_ must rise")
        if self.removed_ is not None or self.shards_ is not None:
            raise ValueError("a saved index has no removed rows and no shards")
        if self.tangent_shape_ is not None:
            self.tangent_shape_ = tangent.check_shape(self.tangent_shape_, width)
            check_whole(self.candidates_, "candidates_", 1)
        if self.method_ != "exact":
            check_shape(self.layout_, "layout_", None, width)
            approximate.METHODS[self.method_].check(self.layout_, self.tags_, count)
            tried = min(_TRIAL_QUERIES, self.n_rows_at_fit_)
            check_floats(self.efforts_, "efforts_", tried, None, above=0)
        super()._verify()

    def _derive(self) -> State:
        metric = self._metric()
        rows = check_rows(self.rows_, "rows_", not_negative_for=metric.needs_histograms).rows
        collection = Collection.of(metric, rows, self.ids_, self.tags_)
        if self.removed_ is not None:
            collection = collection.without(collection.ids_of(np.flatnonzero(self.removed_)))
        kind = None if self.method_ == "exact" else approximate.METHODS[self.method_]
        return State(collection, kind(self.layout_, metric) if kind else None, {})

    def _fitted_attributes(self) -> dict[str, Any]:
        """Removed rows are left out."""
        self._check_in_memory("save")
        attributes = super()._fitted_attributes()
        if attributes.get("removed_") is not None:
            rows, ids, tags = self._derived().rows.remaining()
            if not len(rows):
                raise ValueError("every row has been removed, so there is no index to save")
            attributes |= {"rows_": rows, "ids_": ids, "tags_": tags, "removed_": None}
        return attributes

    def _check_queries(self, X: ArrayLike) -> Rows | Chunks:
        metric = self._metric()
        queries = check_data(self, X, reset=False, not_negative_for=metric.needs_histograms)
        metric.check_type(example_of(queries), "X")
        return queries

    def _check_recall(self) -> float:
        if (recall := check_number(self.recall, "recall", 0, above=True)) > 1:
            raise ValueError(f"recall must be at most 1, not {self.recall!r}")
        return recall

    def _kneighbors(self, X: ArrayLike | None, n_neighbors: int | None) -> tuple[Doubles, Ids]:
        _ = self._cache
        queries = None if X is None else self._check_queries(X)
        if self.shards_ is not None:
            k = self._check_k(n_neighbors, len(self.shards_), X is None)
            found = self.shards_.nearest(queries, k + (X is None), self.recall)
            return _without_self(*found, np.arange(len(self.shards_))) if X is None else found
        state: State = self._derived()
        rows = state.rows
        k = self._check_k(n_neighbors, rows.count, X is None)
        if isinstance(queries, Chunks):
            return join_nearest(queries.answers(partial(self._kneighbors, n_neighbors=k)))
        if queries is None:
            found = _without_self(*self._search(state, rows.remaining()[0], k + 1), rows.places())
        else:
            found = self._search(state, self._in_space(queries), k)
        return found[0], rows.ids_of(found[1])

    def _check_k(self, n_neighbors: int | None, count: int, without_self: bool) -> int:
        k = check_whole(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors", 1)
        if k + without_self > count:
            besides = " besides the query itself" if without_self else ""
            raise ValueError(
                f"n_neighbors is {k}, which is more than the index has{besides} "
                f"(n_samples_fit = {count})"
            )
        return k

    def _search(self, state: State, queries: Rows, k: int) -> tuple[Doubles, Ids]:
        if not self.tangent_shape_:
            return self._search_by_metric(state, queries, k)
        count = min(max(k, self.candidates_), state.rows.count)
        candidates = self._search_by_metric(state, queries, count)[1]
        with limited_to(self.n_jobs):
            return tangent.rerank(state.rows.rows, queries, candidates, k, self.tangent_shape_)

    def _search_by_metric(self, state: State, queries: Rows, k: int) -> tuple[Doubles, Ids]:
        with limited_to(self.n_jobs):
            if (
                state.method is None
                or (recall := self._check_recall()) == 1
                or not self.efforts_.size
            ):
                return state.rows.index.top_k(queries, k, state.rows.removed, None)
            if (k, recall) not in state.efforts:
                # A row's very nearest is often its own near-copy, which a new query does not have.
                tried = self.efforts_[:, : max(k, _FEWEST_TRIED)]
                effort = np.quantile(tried, recall, method="higher") * max(1, k / tried.shape[1])
                state.efforts[k, recall] = float(effort)
            # After removals, the neighbours lie further out.
            thinning = max(1, self.n_rows_at_fit_ / state.rows.count)
            return approximate.search(
                state.method, state.rows, queries, k, state.efforts[k, recall] * thinning
            )


def _without_self(distances: Doubles, places: Ids, own: Ids) -> tuple[Doubles, Ids]:
    """Drop each query's own row, or the furthest where enough duplicates have hidden it."""
    is_other = places != own[:, None]
    is_other[is_other.all(axis=1), -1] = False
    shape = (len(places), places.shape[1] - 1)
    return distances[is_other].reshape(shape), places[is_other].reshape(shape)
