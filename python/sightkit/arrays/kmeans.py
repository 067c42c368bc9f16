"""k-means clustering. cpp/sightkit/cluster describes the algorithms."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from sightkit import _native
from sightkit._base.checks import Seed, check_choice, check_number, check_seed, check_whole
from sightkit._base.dask.chunks import Chunks, by_chunk, check_data, example_of
from sightkit._base.estimators import Transformer
from sightkit._base.fitted import check_shape
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, Rows, check_rows, check_weights
from sightkit.arrays.chunked_lloyd import ChunkedLloyd, assign, offset_sums
from sightkit.arrays.distances import pairwise_distances
from sightkit.arrays.quantize import Vocabulary


class KMeans(ClassNamePrefixFeaturesOutMixin, ClusterMixin, Transformer):  # type: ignore[misc]
    """k-means with exact assignments, under scikit-learn's names.

    X may be a Dask array, whose chunks then stay where they are. See docs/scaling.md.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random" or an array of starting centres
    n_init : int or "auto"
        Runs from different starts, of which the best is kept. "auto" is 10 for "random", else 1.
    max_iter : int
    tol : float
        A run ends when the squared moves of the centres sum to at most this share of the data's
        mean variance.
    verbose : bool
        Show progress on a terminal.
    random_state : int, generator or None
    copy_x, algorithm
        As in scikit-learn, where they do not change the result. Here X is never written to, and
        there is one algorithm.

    Attributes
    ----------
    cluster_centers_ : array, n_clusters × features
        float64 for float64 data, else float32.
    labels_ : array
        The nearest centre to each training row.
    inertia_ : float
        The weighted sum of squared distances to the nearest centre.
    inertia_history_ : array
        The inertia at the start and after each round.
    n_iter_ : int
    counts_ : array
        The weight of the rows that each centre stands for.
    """

    cluster_centers_: Rows
    counts_: Doubles
    inertia_history_: Doubles

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: bool | int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which are read in place if they are uint8, float32 or float64."""
        found = np.count_nonzero(self._fit(X, sample_weight).counts_)
        if found < self.n_clusters:
            message = f"X has only {found} distinct points, fewer than n_clusters={self.n_clusters}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch: each centre becomes the mean of all rows it has been given.

        The first batch is clustered as by `fit`. `labels_` and `inertia_` describe the last batch
        under the centres that it met.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, sample_weight=sample_weight)
        rows = self._check_X(X, reset=False).rows
        weights = check_weights(sample_weight, len(rows))
        self.labels_, self.inertia_ = self._assign(rows, weights)
        self.inertia_history_ = np.append(self.inertia_history_, self.inertia_)
        self.counts_ = self.counts_ + np.bincount(self.labels_, weights, len(self.counts_))
        moves = offset_sums(rows, weights, self.cluster_centers_, self.labels_)
        moves /= np.where(self.counts_ > 0, self.counts_, 1)[:, None]
        self.cluster_centers_ = (self.cluster_centers_ + moves).astype(self.cluster_centers_.dtype)
        return self

    def predict(self, X: ArrayLike) -> Ids:
        """The nearest centre to each row."""
        return by_chunk(self._nearest, check_data(self, X, reset=False))

    def transform(self, X: ArrayLike) -> Rows:
        """The distance from each row to each centre."""
        data = check_data(self, X, reset=False)
        return by_chunk(partial(pairwise_distances, Y=self.cluster_centers_), data)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The negative of the inertia of X."""
        data = check_data(self, X, reset=False)
        weights = check_weights(sample_weight, len(data))
        squares = by_chunk(lambda rows: assign(self._derived(), rows)[1], data)
        return -float((weights * squares).sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows = check_data(self, X, reset=True)
        weights = check_weights(sample_weight, len(rows))
        clusters = check_whole(self.n_clusters, "n_clusters", 1)
        rounds = check_whole(self.max_iter, "max_iter", 0)
        tolerance = check_number(self.tol, "tol", 0)
        check_choice(self.algorithm, "algorithm", ["lloyd", "elkan"])
        if len(rows) < clusters:
            raise ValueError(f"n_samples={len(rows)} should be >= n_clusters={clusters}")
        generator = check_seed(self.random_state)
        start = self._given_start(example_of(rows).shape[1])

        def in_memory(rows: Rows, count: int) -> Iterator[tuple[Rows, Ids, Doubles]]:
            for _ in range(count):
                centres = self._start(rows, weights, generator) if start is None else start
                yield _native.core.lloyd(rows, weights, centres, rounds, tolerance)

        def in_chunks(chunks: Chunks, count: int) -> Iterator[tuple[Rows, Ids, Doubles]]:
            lloyd = ChunkedLloyd(chunks, None if sample_weight is None else weights)
            for _ in range(count):
                centres = lloyd.start(self._start, clusters, generator) if start is None else start
                yield lloyd.run(centres, rounds, tolerance)

        count = self._count_runs()
        runs = in_chunks(rows, count) if isinstance(rows, Chunks) else in_memory(rows, count)
        with showing_progress(self.verbose), stage("Clustering"):
            centres, self.labels_, history = min(runs, key=lambda run: run[2][-1])
        self.cluster_centers_ = centres.astype(np.result_type(example_of(rows), np.float32))
        self.inertia_history_ = history
        self.inertia_ = float(history[-1])
        self.n_iter_ = len(history) - 1
        self.counts_ = np.bincount(self.labels_, weights, clusters).astype(float)
        self._mark_fitted()
        return self

    def _verify(self) -> None:
        check_shape(self.counts_, "counts_", None)
        shape = len(self.counts_), self.n_features_in_
        check_shape(self.cluster_centers_, "cluster_centers_", *shape)
        super()._verify()

    def _derive(self) -> Vocabulary:
        return Vocabulary(self.cluster_centers_)

    def _assign(self, rows: Rows, weights: Doubles) -> tuple[Ids, float]:
        labels, squares = assign(self._derived(), rows)
        return labels, float((weights * squares).sum())

    def _nearest(self, rows: Rows) -> Ids:
        return self._derived().nearest(rows)  # type: ignore[no-any-return]

    def _count_runs(self) -> int:
        if self.n_init == "auto":
            return 10 if isinstance(self.init, str) and self.init == "random" else 1
        runs = check_whole(self.n_init, "n_init", 1)
        return runs if isinstance(self.init, str) else 1  # Runs from one start all end alike.

    def _given_start(self, width: int) -> Rows | None:
        if isinstance(self.init, str):
            check_choice(self.init, "init", ["k-means++", "random"])
            return None
        centres = check_rows(self.init, "init").rows
        if centres.shape != (wanted := (self.n_clusters, width)):
            raise ValueError(f"init has shape {centres.shape}, but must have shape {wanted}")
        return centres

    def _start(self, rows: Rows, weights: Doubles, generator: np.random.Generator) -> Rows:
        if self.init == "k-means++":
            seed = int(generator.integers(2**63))
            return rows[_native.core.seed_centres(rows, weights, self.n_clusters, seed)]
        repeat = int(np.count_nonzero(weights)) < self.n_clusters
        return rows[generator.choice(len(rows), self.n_clusters, repeat, weights / weights.sum())]
