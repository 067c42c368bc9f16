"""From labelled images to a classifier of new ones."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags

from sightkit._base.checks import Seed, check_choice, check_seed, check_whole
from sightkit._base.estimators import Classifier
from sightkit._base.folds import held_out_folds
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, Rows
from sightkit.io.images import Images, check_images
from sightkit.tasks.presets import CLASSIFIERS, FEATURES, make_classifier, scaling_for
from sightkit.tasks.scaling import FeatureScaler

_IMAGES_AT_ONCE = 4096  # In prediction, so that memory does not grow with their number.


class HeldOut(NamedTuple):
    """`predicted[i]` is the label for image `images[i]` from a classifier that did not see it."""

    images: Ids
    predicted: NDArray[Any]


class ImageClassifier(Classifier):
    """Features and a classifier, trained together on images.

    Parameters
    ----------
    features : "auto", "spm", or a transformer from images to a matrix
        "spm" is a spatial pyramid of 400 dense SIFT words.
    classifier : "auto", "svm", "linear", "knn", "bayes", "tree", "forest", or any classifier
        The presets get features on the scale that they need. A classifier of your own gets them as
        they are.
    random_state : int, generator or None
        Seeds the presets, and any part of your own that has no seed.
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    classes_ : array
    features_, scaler_, classifier_
        The fitted parts. The scaler may be None.
    """

    def __init__(
        self,
        features: Any = "auto",
        classifier: Any = "auto",
        *,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Images, labels: ArrayLike) -> Self:
        """Train on a sequence of images: paths, PIL images or arrays, of any sizes."""
        self._fit(images, labels)
        return self

    def fit_held_out(self, images: Images, labels: ArrayLike, folds: int = 5) -> HeldOut:
        """Fit, and also predict each fold of the images from the others.

        Features are learned once, from all the images; the presets' use no labels. The only image
        of a class is never held out.
        """
        folds = check_whole(folds, "folds", 2)
        vectors, codes = self._fit(images, labels)
        classifier = clone(self.classifier_)
        if "probability" in classifier.get_params():
            classifier.set_params(probability=False)
        parts = held_out_folds(codes, folds, check_seed(self.random_state))
        if self.classifier == "knn" and parts:
            classifier.n_neighbors = min(classifier.n_neighbors, len(codes) - len(parts[0]))
        predicted = np.full(len(codes), -1)
        with showing_progress(self.verbose), stage("Cross-validating", len(parts)) as advance:
            for part in parts:
                classifier.fit(
                    np.delete(vectors, part, axis=0), self.classes_[np.delete(codes, part)]
                )
                predicted[part] = np.searchsorted(self.classes_, classifier.predict(vectors[part]))
                advance(1)
        held_out = np.flatnonzero(predicted >= 0)
        return HeldOut(held_out, self.classes_[predicted[held_out]])

    def predict(self, images: Images) -> NDArray[Any]:
        return self._apply("predict", images)

    def predict_proba(self, images: Images) -> Doubles:
        """The probability of each of `classes_`."""
        return self._apply("predict_proba", images)

    def decision_function(self, images: Images) -> Doubles:
        return self._apply("decision_function", images)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _fit(self, images: Images, labels: ArrayLike) -> tuple[Rows, Ids]:
        self._forget()
        items = check_images(images)
        codes = self._encode_labels(labels, len(items))
        seed = int(check_seed(self.random_state).integers(2**31))
        if isinstance(self.features, str):
            features = FEATURES[check_choice(self.features, "features", FEATURES)](seed)
        else:
            features = _seeded_copy(self.features, seed)
        is_preset = isinstance(self.classifier, str)
        if is_preset:
            scaling = scaling_for(
                check_choice(self.classifier, "classifier", CLASSIFIERS), features
            )
        else:
            scaling, classifier = None, _seeded_copy(self.classifier, seed)
        with showing_progress(self.verbose):
            vectors = features.fit_transform(items, self.classes_[codes])
            self.scaler_ = FeatureScaler(scaling).fit(vectors) if scaling else None
            vectors = self._scaled(vectors)
            if is_preset:
                classifier = make_classifier(self.classifier, features, vectors, codes, seed)
            with stage("Training the classifier"):
                classifier.fit(vectors, self.classes_[codes])
        self.features_, self.classifier_ = features, classifier
        self._mark_fitted()
        return vectors, codes

    def _scaled(self, vectors: Rows) -> Rows:
        return vectors if self.scaler_ is None else self.scaler_.transform(vectors)

    def _derive(self) -> None:
        if not np.array_equal(self.classes_, self.classifier_.classes_):
            raise ValueError("the classes are not those of the classifier")

    def _apply(self, method: str, images: Images) -> Rows:
        self._derived()
        finish, items = getattr(self.classifier_, method), check_images(images)
        batches = (items[at : at + _IMAGES_AT_ONCE] for at in range(0, len(items), _IMAGES_AT_ONCE))
        with showing_progress(self.verbose):
            return np.concatenate(
                [finish(self._scaled(self.features_.transform(batch))) for batch in batches]
            )


def _seeded_copy(estimator: Any, seed: int) -> Any:
    copy = clone(estimator)
    parameters = copy.get_params().items()
    unseeded = [
        name for name, value in parameters if name.endswith("random_state") and value is None
    ]
    return copy.set_params(**dict.fromkeys(unseeded, seed))
