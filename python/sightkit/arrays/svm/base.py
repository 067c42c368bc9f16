"""What the kernel and the linear classifier share: weights, probabilities and the search over C."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.class_weight import compute_class_weight

from sightkit import _native
from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.estimators import Classifier
from sightkit._base.fitted import check_shape
from sightkit._base.folds import held_out_folds
from sightkit._base.probabilities import put_first
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, check_weights
from sightkit.arrays.svm.calibration import fit_sharpness
from sightkit.metrics import mean_average_precision


class Problem(Protocol):
    """A training set, to be solved for one C or one subset after another."""

    labels: Ids
    weights: Doubles

    def solve(self, C: float, left_out: Ids | None = None, start: Any = None) -> Any: ...

    def decide(self, solution: Any, samples: Ids) -> Doubles:
        """The decision value of each machine. With two classes, it is positive for the first."""


class MarginClassifier(Classifier):
    C: float
    class_weight: Mapping[Any, float] | str | None
    probability: bool
    random_state: Seed
    verbose: bool | int

    def score_each_C(
        self,
        X: ArrayLike,
        y: ArrayLike,
        Cs: Sequence[float],
        folds: int = 5,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Doubles:
        """The cross-validated accuracy of each value in `Cs`. The estimator itself is not fitted.

        All runs share the kernel's values, and each starts from the solution for the C below it.
        Samples with one name in `groups` stay in one fold. With several labels for each sample, the
        score is the mean average precision.
        """
        values = [self._check_C(C) for C in Cs]
        if not values:
            raise ValueError("Cs must hold at least one value")
        y = y.toarray() if hasattr(y, "toarray") else y
        codes = np.asarray(y) if np.ndim(y) == 2 else np.unique(y, return_inverse=True)[1]
        parts = held_out_folds(codes, check_whole(folds, "folds", 2), self._generator(), groups)
        if not parts:
            raise ValueError("cross-validation needs a class with at least two samples")
        answers, held_out = (
            self._cross_predict(X, y, sample_weight, parts, values),
            np.concatenate(parts),
        )
        truth, weights = np.asarray(y)[held_out], check_weights(sample_weight, len(codes))[held_out]
        if answers[0].ndim == 2:
            return np.array([mean_average_precision(truth, scores) for scores in answers])
        return np.array(
            [np.average(labels == truth.ravel(), weights=weights) for labels in answers]
        )

    def _cross_predict(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        parts: list[Ids],
        Cs: Sequence[float],
    ) -> list[NDArray[Any]]:
        """For each C, the label of each sample of the parts in turn, or its decisions for tags."""
        model: Self = clone(self)
        problem = model._pose(X, y, sample_weight)
        answers: list[list[Any]] = [[] for _ in Cs]
        with (
            showing_progress(self.verbose),
            stage("Cross-validating", len(parts) * len(Cs)) as advance,
        ):
            for part in parts:
                solution = None
                for at in np.argsort(Cs):
                    solution = problem.solve(Cs[at], part, solution)
                    decisions = problem.decide(solution, part)
                    is_one_label = problem.labels.ndim == 1
                    answers[at].append(
                        model.classes_[model._winners(decisions)] if is_one_label else decisions
                    )
                    advance(1)
        return [np.concatenate(answer) for answer in answers]

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Problem:
        raise NotImplementedError

    @property
    def _against_rest(self) -> bool:
        return len(self.classes_) > 2

    def _verify(self) -> None:
        check_shape(self.classes_, "classes_", None)
        check_whole(len(self.classes_), "the number of classes", 2)
        check_number(getattr(self, "sharpness_", 0), "sharpness_")
        super()._verify()

    def _check_C(self, C: float) -> float:
        return check_number(C, "C", 0, above=True)

    def _generator(self) -> np.random.Generator:
        """Without a seed, fits repeat: chance has no part in the problem that is solved."""
        return check_seed(0 if self.random_state is None else self.random_state)

    def _class_weights(self, labels: Ids, weights: Doubles) -> Doubles:
        masses = np.bincount(labels, weights)
        if np.count_nonzero(masses) < 2:
            raise ValueError("sample_weight leaves only one class; a classifier needs two")
        if self.class_weight is None:
            return np.ones(len(masses))
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            balanced: Doubles = masses.sum() / len(masses) / np.where(masses > 0, masses, math.inf)
            return balanced
        factors = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        return np.array([check_number(factor, "each class_weight", 0) for factor in factors])

    def _calibrate(self, problem: Problem, solution: Any) -> None:
        if self.probability:
            self.sharpness_ = fit_sharpness(
                problem.labels,
                problem.weights,
                lambda part: problem.decide(problem.solve(self.C, part, solution), part),
                self._probabilities,
                self._generator(),
            )

    def _scores(self, decisions: Doubles) -> Doubles:
        return _native.core.class_scores(len(self.classes_), self._against_rest, decisions)

    def _winners(self, decisions: Doubles) -> Ids:
        winners: Ids = self._scores(decisions).argmax(axis=1)
        return winners

    def _probabilities(self, decisions: Doubles, sharpness: float) -> Doubles:
        classes = len(self.classes_)
        return _native.core.class_probabilities(classes, self._against_rest, decisions, sharpness)

    def _calibrated(self, decisions: Doubles) -> Doubles:
        if not hasattr(self, "sharpness_"):
            raise ValueError("the model was fitted with probability=False; fit it again")
        chances = self._probabilities(decisions, self.sharpness_)
        is_one_label = not getattr(self, "is_multi_label_", False)
        return put_first(chances, self._winners(decisions)) if is_one_label else chances
