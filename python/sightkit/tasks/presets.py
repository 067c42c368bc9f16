"""The features and classifiers that `ImageClassifier` knows by name."""

from collections.abc import Callable
from typing import Any

from sightkit.arrays.svm.svc import SVC
from sightkit.encoders.bag_of_words import BagOfWords
from sightkit.features.dense_sift import DenseSIFT

# Photographs are shrunk to this. It bounds their time, and keeps patches a similar share of each.
_PHOTO_SIDE = 512


def _spatial_pyramid(seed: int) -> BagOfWords:
    sift = DenseSIFT(step=8, bin_sizes=(4,))
    return BagOfWords(sift, 400, levels=2, max_side=_PHOTO_SIDE, random_state=seed)


def _svm(features: Any, seed: int) -> SVC:
    is_histogram = isinstance(features, BagOfWords)
    kernel = "intersection" if is_histogram else "rbf"
    return SVC(C=10, kernel=kernel, probability=True, multi_class="ovr", random_state=seed)


FEATURES: dict[str, Callable[[int], Any]] = {"auto": _spatial_pyramid, "spm": _spatial_pyramid}
CLASSIFIERS: dict[str, Callable[[Any, int], Any]] = {"auto": _svm, "svm": _svm}
