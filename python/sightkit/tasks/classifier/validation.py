"""Cross-validation on features that were extracted once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from sightkit._base.folds import NO_FOLDS, held_out_folds
from sightkit._base.progress import stage
from sightkit._base.rows import Ids, Rows
from sightkit.arrays.svm.base import MarginClassifier
from sightkit.metrics.ranking import score_answers
from sightkit.tasks.classifier.fitting import fitted

_ENOUGH_HELD_OUT = 5000  # Further folds would add time, but little precision.
_FOLDS = 5
_C_FACTORS = (1, 3, 0.3, 10, 0.1, 30, 0.03)  # Of equal scores the first wins, so the default leads.
_GRIDS: dict[str, Sequence[Any]] = {
    "n_neighbors": (5, 1, 3, 9, 15, 25),
    "alpha": (0.01, 0.1, 1, 10),
    "var_smoothing": (1e-3, 1e-6, 1e-1, 1),
    "min_samples_leaf": (1, 2, 5, 10),
}


class NoFoldsError(ValueError):
    """Nothing can be held out."""


def cross_predict(
    classifier: Any,
    vectors: Rows,
    targets: NDArray[Any],
    folds: int,
    seed: int,
    groups: ArrayLike | None,
) -> tuple[Ids, NDArray[Any]]:
    """The held-out samples, and the label or the tags' scores of each."""
    parts = held_out_folds(targets, folds, np.random.default_rng(seed), groups, _ENOUGH_HELD_OUT)
    if not parts:
        return np.empty(0, np.int64), targets[:0]
    held_out = np.concatenate(parts)
    if isinstance(classifier, MarginClassifier):  # Its folds share their work, and copy no rows.
        answers = classifier._cross_predict(vectors, targets, None, parts, [classifier.C])[0]
    else:
        answers = _refit_for_each(classifier, vectors, targets, parts)
    return np.sort(held_out), answers[np.argsort(held_out)]


def _refit_for_each(
    classifier: Any, vectors: Rows, targets: NDArray[Any], parts: list[Ids]
) -> NDArray[Any]:
    model, answers = clone(classifier), []
    for name, value in model.get_params().items():
        if name.endswith("probability"):
            model.set_params(**{name: False})
        elif name.endswith("n_neighbors"):
            model.set_params(**{name: min(value, len(targets) - max(map(len, parts)))})
    with stage("Cross-validating", len(parts)) as advance:
        for part in parts:
            training = np.flatnonzero(~np.isin(np.arange(len(targets)), part))
            fitted(model, vectors[training], targets[training])
            answers.append(
                (model.predict if targets.ndim == 1 else model.decision_function)(vectors[part])
            )
            advance(1)
    return np.concatenate(answers)


def tune(
    classifier: Any, vectors: Rows, targets: NDArray[Any], seed: int, groups: ArrayLike | None
) -> dict[str, Any]:
    """Set the classifier's main parameter to its best value, and return what was tried."""
    parameters = {name.removeprefix("classifier__"): name for name in classifier.get_params()}
    short = next((name for name in ("C", *_GRIDS) if name in parameters), None)
    if short is None:
        raise ValueError(
            f"tune=True knows no parameter of {type(classifier).__name__}; use GridSearchCV"
        )
    name, values = parameters[short], _GRIDS.get(short, ())
    if short == "C":
        values = [classifier.get_params()[name] * factor for factor in _C_FACTORS]
    elif short == "n_neighbors":
        values = [count for count in values if count < len(targets)]

    def score(value: Any) -> float:
        trial = clone(classifier).set_params(**{name: value})
        held_out, answers = cross_predict(trial, vectors, targets, _FOLDS, seed, groups)
        if not len(held_out):
            raise NoFoldsError(NO_FOLDS)
        return score_answers(targets[held_out], answers)

    if isinstance(classifier, MarginClassifier):
        scores = classifier.score_each_C(vectors, targets, values, _FOLDS, groups=groups).tolist()
    else:
        scores = [score(value) for value in values]
    best = values[int(np.argmax(scores))]
    classifier.set_params(**{name: best})
    return {"parameter": short, "best": best, "values": list(values), "scores": scores}
