"""The features and classifiers that `ImageClassifier` knows by name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sightkit._base.rows import Ids, Rows
from sightkit.arrays.neighbors.classifier import KNeighborsClassifier
from sightkit.arrays.svm.linear import LinearSVC
from sightkit.arrays.svm.svc import SVC
from sightkit.encoders.bag_of_words import BagOfWords
from sightkit.features.dense_sift import DenseSIFT

# Photographs are shrunk to this. It bounds their time, and keeps patches a similar share of each.
_PHOTO_SIDE = 512
_PSEUDO_COUNT = 0.01
_MOST_NEIGHBORS = 25


def _spatial_pyramid(seed: int) -> BagOfWords:
    sift = DenseSIFT(step=8, bin_sizes=(4,))
    return BagOfWords(sift, 400, levels=2, max_side=_PHOTO_SIDE, random_state=seed)


FEATURES: dict[str, Callable[[int], Any]] = {"auto": _spatial_pyramid, "spm": _spatial_pyramid}

CLASSIFIERS = ("auto", "svm", "linear", "knn", "bayes", "tree", "forest")


def scaling_for(classifier: str, features: Any) -> str | None:
    """The method of the `FeatureScaler` that a preset needs after these features."""
    if classifier in ("tree", "forest"):
        return None
    if not isinstance(features, BagOfWords):
        return "standard"
    if classifier == "bayes":
        return None if features.weighting == "counts" else "counts"
    if classifier == "linear":
        return "roots" if features.weighting in ("counts", "l1") else None
    return None if features.weighting == "l1" else "shares"


def make_classifier(name: str, features: Any, vectors: Rows, labels: Ids, seed: int) -> Any:
    is_histogram = isinstance(features, BagOfWords)
    if name == "linear":
        return LinearSVC(C=3, probability=True, random_state=seed)
    if name == "knn":
        model = KNeighborsClassifier(
            weights="distance", metric="manhattan" if is_histogram else "euclidean"
        )
        scores = model.fit(vectors, labels).score_each_k(min(_MOST_NEIGHBORS, len(labels) - 1))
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
    if name == "forest":
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(300, n_jobs=-1, random_state=seed)
    kernel = "intersection" if is_histogram else "rbf"
    return SVC(C=10, kernel=kernel, probability=True, multi_class="ovr", random_state=seed)
