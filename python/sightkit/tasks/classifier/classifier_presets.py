"""The classifiers that `ImageClassifier` knows by name, and the scale that each needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.rows import Rows
from sightkit.arrays.neighbors.classifier import KNeighborsClassifier
from sightkit.arrays.svm.linear import LinearSVC
from sightkit.arrays.svm.svc import SVC
from sightkit.encoders.bag_of_words import BagOfWords
from sightkit.encoders.base import Encoder
from sightkit.features.base import ImageTransformer
from sightkit.features.deep import DeepFeatures
from sightkit.tasks.scaling import FeatureScaler

NAMES = ("auto", "svm", "linear", "knn", "bayes", "tree", "forest")

_PSEUDO_COUNT = 0.01
_MOST_NEIGHBORS, _NEIGHBORS_FOR_TAGS = 25, 10
_LINEAR_C, _KERNEL_C = 3, 10
_MOST_FOR_KERNEL = 100_000  # Images. A kernel machine's time grows with their square.
_MOST_AGAINST_REST = 10_000  # Beyond it, machines for pairs are much quicker and as good.


def _is_histogram(features: Any) -> bool:
    return isinstance(features, BagOfWords) and features.coding != "supervector"


def resolve(name: str, features: Any, count: int, has_tags: bool) -> str:
    """Long codes are made for a linear machine; short descriptors gain from a kernel."""
    if name != "auto":
        return name
    parts = getattr(features, "parts", [features])
    is_long = any(isinstance(p, Encoder | DeepFeatures) and not _is_histogram(p) for p in parts)
    return "linear" if is_long or has_tags or count > _MOST_FOR_KERNEL else "svm"


def scaling_for(classifier: str, features: Any) -> str | None:
    """The method of the `FeatureScaler` that a preset needs after these features."""
    if classifier in ("", "tree", "forest"):
        return None
    if not _is_histogram(features):
        return None if isinstance(features, ImageTransformer) else "standard"
    if classifier == "bayes":
        return None if features.weighting == "counts" else "counts"
    if classifier == "linear":
        return "roots" if features.weighting in ("counts", "l1") else None
    return None if features.weighting == "l1" else "shares"


def make(
    name: str,
    features: Any,
    scaler: FeatureScaler | None,
    vectors: Rows,
    targets: NDArray[Any],
    seed: int,
    choose_k: bool,
) -> Any:
    """`choose_k` is by leaving out one image at a time, which groups would flatter."""
    is_histogram = _is_histogram(features)
    shared: dict[str, Any] = {"class_weight": "balanced", "probability": True, "random_state": seed}
    if name == "svm":
        scheme = "ovr" if len(vectors) <= _MOST_AGAINST_REST else "ovo"
        return SVC(
            C=_KERNEL_C,
            kernel="intersection" if is_histogram else "rbf",
            multi_class=scheme,
            **shared,
        )
    if name == "linear":
        # Compressed features are larger by a factor, and the same machine then has other
        # parameters.
        factor = float(scaler.factor_) if scaler and scaler.method == "bytes" else 1
        return LinearSVC(
            C=_LINEAR_C / factor**2, intercept_scaling=factor, dual=True, tol=1e-3, **shared
        )
    if name == "knn":
        metric, others = "manhattan" if is_histogram else "euclidean", len(targets) - 1
        model = KNeighborsClassifier(
            min(_NEIGHBORS_FOR_TAGS, others), weights="distance", metric=metric
        )
        if targets.ndim == 2 or not choose_k:
            return model
        scores = model.fit(vectors, targets).score_each_k(min(_MOST_NEIGHBORS, others))
        return model.set_params(n_neighbors=int(np.argmax(scores)) + 1)
    # scikit-learn's are imported on use, since each takes longer to import than ours to train.
    if name == "bayes":
        from sklearn.naive_bayes import GaussianNB, MultinomialNB

        return (
            MultinomialNB(alpha=_PSEUDO_COUNT) if is_histogram else GaussianNB(var_smoothing=1e-3)
        )
    if name == "tree":
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(random_state=seed)
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(300, n_jobs=_native.core.num_threads(), random_state=seed)
