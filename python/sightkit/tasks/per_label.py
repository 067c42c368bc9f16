"""Classifiers of tags, from classifiers of labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from sightkit._base.estimators import Estimator
from sightkit._base.rows import Doubles, Rows
from sightkit.arrays.neighbors.classifier import KNeighborsClassifier
from sightkit.tasks.classifier.fitting import fitted


class PerLabel(Estimator):
    """A copy of `classifier` for each column of a matrix of 0 and 1."""

    def __init__(self, classifier: Any = None) -> None:
        self.classifier = classifier

    def fit(self, X: Rows, y: NDArray[Any]) -> Self:
        # A tag that all images have, or none, stands as that constant.
        self.members_ = [
            fitted(clone(self.classifier), X, column) if np.ptp(column) else int(column[0])
            for column in y.T
        ]
        self.n_features_in_ = X.shape[1]
        self._mark_fitted()
        return self

    def predict(self, X: Rows) -> NDArray[Any]:
        return self._each(X, lambda member: member.predict(X))

    @available_if(lambda self: hasattr(self.classifier, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Doubles:
        return self._each(X, lambda member: member.predict_proba(X)[:, 1])

    def decision_function(self, X: Rows) -> Doubles:
        if not hasattr(self.classifier, "decision_function"):
            chances: Doubles = self.predict_proba(X)
            return chances - 0.5
        return self._each(X, lambda member: member.decision_function(X), absent=-1)

    def _verify(self) -> None:
        for member in self.members_:
            if not isinstance(member, int) and (
                type(member) is not type(self.classifier)
                or member.classes_.tolist() != [0, 1]
                or member.n_features_in_ != self.n_features_in_
            ):
                raise ValueError("a tag's classifier does not fit the others")

    def _each(self, X: Rows, answer: Any, absent: int = 0) -> NDArray[Any]:
        columns = [
            np.full(len(X), m or absent) if isinstance(m, int) else answer(m) for m in self.members_
        ]
        return np.column_stack(columns)


class TagsByNeighbors(Estimator):
    """`PerLabel` for a `KNeighborsClassifier`, with one copy of the rows and one search."""

    def __init__(self, classifier: Any = None) -> None:
        self.classifier = classifier

    def fit(self, X: Rows, y: NDArray[Any]) -> Self:
        self.voter_ = clone(self.classifier).fit(X, y)
        self.classes_, self.n_features_in_ = np.arange(y.shape[1]), X.shape[1]
        self._mark_fitted()
        return self

    def predict(self, X: Rows) -> NDArray[Any]:
        return np.asarray(self.voter_.predict(X))

    def predict_proba(self, X: Rows) -> Doubles:
        votes = zip(self.voter_.predict_proba(X), self.voter_.classes_, strict=True)
        return np.column_stack([shares @ (classes == 1) for shares, classes in votes])

    def decision_function(self, X: Rows) -> Doubles:
        return self.predict_proba(X) - 0.5

    def _verify(self) -> None:
        voter = self.voter_
        if not (
            isinstance(voter, KNeighborsClassifier)
            and voter.outputs_2d_
            and (len(voter.classes_), voter.n_features_in_)
            == (len(self.classes_), self.n_features_in_)
        ):
            raise ValueError("the neighbours do not fit the tags")
