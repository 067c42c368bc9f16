"""Classification by the votes of the nearest rows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import Tags

from sightkit._base.checks import Seed, check_choice
from sightkit._base.estimators import Classifier
from sightkit._base.fitted import check_indices, check_shape
from sightkit._base.probabilities import put_first
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.neighbors.base import Neighbors

_VOTES_AT_ONCE = 1 << 22


class KNeighborsClassifier(Classifier, Neighbors):
    """A k-nearest-neighbour classifier under scikit-learn's names.

    A tied vote goes to the class of the nearest neighbour among those tied. A two-dimensional `y`
    gives one vote for each column, which serves several labels per sample.

    Parameters
    ----------
    n_neighbors : int
    weights : "uniform", "distance" or a function from distances to weights
        Under "distance" a vote is 1 / distance, and neighbours at distance 0 decide alone.
    algorithm, leaf_size, p, metric, metric_params, n_jobs, recall, random_state
        As in `NearestNeighbors`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[Doubles], ArrayLike] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        recall: float = 0.95,
        random_state: Seed = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.recall = recall
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Index the rows, and keep their labels."""
        rows = self._check_training_rows(X)
        if not callable(self.weights):
            self._weigh(np.ones((1, 1)))  # It checks the name.
        labels = y.toarray() if issparse(y) else np.asarray(y)
        self.outputs_2d_ = labels.ndim == 2 and labels.shape[1] > 1
        columns = labels.T if self.outputs_2d_ else [y]
        classes, codes = zip(*(self._encode(column, len(rows)) for column in columns), strict=True)
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        self.labels_ = np.array(codes)  # For each output, each row's place in its classes.
        self._index(rows)
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """With None, each training row is predicted from the others."""
        distances, ids = self._kneighbors(X, None)
        weights = self._weigh(distances)
        columns = [
            classes[_winners(labels[ids], weights, len(classes))]
            for classes, labels in self._outputs()
        ]
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the vote; a list of those if `y` had several columns."""
        distances, ids = self._kneighbors(X, None)
        weights = self._weigh(distances)
        shares = []
        for classes, labels in self._outputs():
            votes = _tally(labels[ids], weights, len(classes))
            winners = _first_best(labels[ids], votes)
            shares.append(put_first(votes / votes.sum(axis=1, keepdims=True), winners))
        return shares if self.outputs_2d_ else shares[0]

    def score_each_k(self, max_k: int) -> Doubles:
        """The leave-one-out accuracy on the training data of k = 1 ... `max_k`, from one search.

        The best `n_neighbors` is `scores.argmax() + 1`.
        """
        distances, ids = self._kneighbors(None, max_k)
        is_right = np.ones(ids.shape, bool)
        for classes, labels in self._outputs():
            if callable(self.weights):  # A weight may then depend on all k distances.
                for k in range(1, max_k + 1):
                    weights = self._weigh(distances[:, :k])
                    is_right[:, k - 1] &= (
                        _winners(labels[ids[:, :k]], weights, len(classes)) == labels
                    )
                continue
            weights = self._weigh(distances)
            for batch in _batches(len(ids), len(classes)):
                winners = _running_winners(labels[ids[batch]], weights[batch], len(classes))
                is_right[batch] &= winners == labels[batch, None]
        scores: Doubles = is_right.mean(axis=0)
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def _outputs(self) -> list[tuple[NDArray[Any], Ids]]:
        classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        return list(zip(classes, self.labels_, strict=True))

    def _verify(self) -> None:
        for classes, labels in self._outputs():
            check_shape(classes, "classes_", None)
            check_indices(labels, "labels_", len(self.rows_), below=len(classes))
        if self.ids_ is not None:
            raise ValueError("the rows of a classifier have no ids")
        super()._verify()

    def _weigh(self, distances: Doubles) -> Doubles:
        if callable(self.weights):
            weights = np.asarray(self.weights(distances), float)
            if (
                weights.shape != distances.shape
                or not (weights >= 0).all()
                or np.isinf(weights).any()
            ):
                raise ValueError(
                    "weights must give a finite number of at least 0 for each distance"
                )
            return np.where(weights.any(axis=1, keepdims=True), weights, 1)
        if check_choice(self.weights or "uniform", "weights", ["uniform", "distance"]) == "uniform":
            return np.ones_like(distances)
        if self.effective_metric_ == "inner_product":
            raise ValueError(
                "weights='distance' is undefined for 'inner_product', which can be negative"
            )
        # Relative to the nearest, which neither overflows nor divides by zero.
        nearest = distances[:, :1]
        return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)


def _batches(count: int, classes: int) -> list[slice]:
    step = max(1, _VOTES_AT_ONCE // classes)
    return [slice(first, first + step) for first in range(0, count, step)]


def _tally(labels: Ids, weights: Doubles, classes: int) -> Doubles:
    places = labels + classes * np.arange(len(labels))[:, None]
    votes = np.bincount(places.ravel(), weights.ravel(), len(labels) * classes)
    return np.asarray(votes, float).reshape(len(labels), classes)


def _first_best(labels: Ids, votes: Doubles) -> Ids:
    queries = np.arange(len(labels))
    winners: Ids = labels[queries, votes[queries[:, None], labels].argmax(axis=1)]
    return winners


def _winners(labels: Ids, weights: Doubles, classes: int) -> Ids:
    batches = _batches(len(labels), classes)
    return np.concatenate(
        [_first_best(labels[b], _tally(labels[b], weights[b], classes)) for b in batches]
    )


def _running_winners(labels: Ids, weights: Doubles, classes: int) -> Ids:
    """Column k holds the winners among the first k + 1 neighbours."""
    queries = np.arange(len(labels))
    votes = np.zeros((len(labels), classes))
    first_seen = np.full(votes.shape, labels.shape[1])
    winners, leader = np.empty_like(labels), labels[:, 0]
    for k, (label, weight) in enumerate(zip(labels.T, weights.T, strict=True)):
        votes[queries, label] += weight
        first_seen[queries, label] = np.minimum(first_seen[queries, label], k)
        lead = votes[queries, label] - votes[queries, leader]
        is_nearer = first_seen[queries, label] < first_seen[queries, leader]
        leader = winners[:, k] = np.where((lead > 0) | ((lead == 0) & is_nearer), label, leader)
    return winners
