"""From labelled or tagged images to a classifier of new ones."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sightkit._base.boxes import Detections
from sightkit._base.checks import Seed, check_choice, check_seed, check_whole
from sightkit._base.estimators import Classifier
from sightkit._base.fitted import check_shape
from sightkit._base.parallel import Portable, groups_for_cluster, map_items
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids, Rows
from sightkit.arrays.neighbors.classifier import KNeighborsClassifier
from sightkit.arrays.svm.linear import LinearSVC
from sightkit.features.base import ImageTransformer
from sightkit.io.images import Images, check_images
from sightkit.metrics import mean_average_precision
from sightkit.tasks.classifier import (
    cache,
    classifier_presets,
    feature_presets,
    regions,
    validation,
)
from sightkit.tasks.classifier.fitting import fitted
from sightkit.tasks.classifier.tags import check_tags, tag_matrix
from sightkit.tasks.per_label import PerLabel, TagsByNeighbors
from sightkit.tasks.scaling import FeatureScaler

_IMAGES_AT_ONCE, _VALUES_AT_ONCE = 1536, 1 << 23  # So that memory does not grow with their number.
# Training features beyond this are kept in 8 bits, where that is possible.
_MOST_FLOATS = 200_000_000
_IMAGES_FOR_SCALE = 64
_IMAGES_FOR_WORKER = 64


class HeldOut(NamedTuple):
    """`predicted[i]` is for image `images[i]`, from a classifier that did not see it.

    It is a label, or a score for each tag.
    """

    images: Ids
    predicted: NDArray[Any]


def _offers(method: str) -> Any:
    def check(model: "ImageClassifier") -> bool:
        part = getattr(model, "classifier_", model.classifier)
        return isinstance(part, str) or hasattr(part, method)

    return available_if(check)


class ImageClassifier(Classifier):
    """Features and a classifier, trained together on images. docs/classify.md lists the presets.

    Parameters
    ----------
    features : "auto", another preset's name, or a transformer from images to a matrix
    classifier : "auto", "svm", "linear", "knn", "bayes", "tree", "forest", or any classifier
        The presets get features on the scale that they need. A classifier of your own gets them as
        they are.
    tune : bool
        Choose the classifier's main parameter, such as C, by cross-validation.
    random_state : int, generator or None
        Seeds the presets, and any part of your own that has no seed.
    verbose : bool
        Say what was chosen, and show progress on a terminal.

    Attributes
    ----------
    classes_ : array
    choice_ : str
        The features and the classifier, and why "auto" chose them.
    features_, scaler_, classifier_
        The fitted parts. The scaler may be None.
    tuning_ : dict
        With `tune`: the "parameter", its "values", their "scores" and the "best".
    """

    def __init__(
        self,
        features: Any = "auto",
        classifier: Any = "auto",
        *,
        tune: bool = False,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.tune = tune
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Images, labels: Any, groups: ArrayLike | None = None) -> Self:
        """Train on a sequence of images: paths, PIL images or arrays, of any sizes.

        `labels` has a label for each image, or a list of tags, or is an array of images × tags of 0
        and 1; `predict` answers in the same form. In tuning, images with one name in `groups` stay
        on one side of every split.
        """
        self._fit(images, labels, groups)
        return self

    def fit_held_out(
        self, images: Images, labels: Any, groups: ArrayLike | None = None, folds: int = 5
    ) -> HeldOut:
        """Fit, and also predict folds of the images from the others, until 5,000 are predicted.

        Features are learned once, from all the images; sightkit's use no labels. Images without
        which their class would be missing are never held out.
        """
        folds = check_whole(folds, "folds", 2)
        vectors, targets, seed = self._fit(images, labels, groups)
        with showing_progress(self.verbose):
            return HeldOut(
                *validation.cross_predict(
                    self.classifier_, vectors, targets, folds, seed + 1, groups
                )
            )

    def predict(self, images: Images) -> Any:
        """A label for each image, or its tags in the form that `fit` was given."""
        answers = self._apply("predict", images)
        return (
            [self.classes_[row > 0].tolist() for row in answers]
            if self.form_ == "tags"
            else answers
        )

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, images: Images) -> Doubles:
        """The probability of each of `classes_`."""
        return self._apply("predict_proba", images)

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, images: Images) -> Doubles:
        """The classifier's scores, if it has them. Higher is surer."""
        return self._apply("decision_function", images)

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def score_regions(self, images: Images, boxes: Iterable[ArrayLike]) -> list[Doubles]:
        """For each image, the probability of each of `classes_` in each of its boxes.

        `boxes` has an array of n × 4, (x0, y0, x1, y1), for each image. They are cut out as by
        `crop_regions`. A box that lies wholly outside its image scores 0 for every class.
        """
        self._derived()
        with showing_progress(self.verbose):
            scored = regions.scored_regions(self.predict_proba, len(self.classes_), images, boxes)
            return [scores for _, scores in scored]

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_regions(
        self,
        images: Images,
        boxes: Iterable[ArrayLike],
        *,
        background: Any = None,
        min_score: float | None = 0.5,
        max_overlap: float = 0.3,
    ) -> list[Detections]:
        """For each image, those of its boxes that hold an object, clipped to it, best first.

        Parameters
        ----------
        images, boxes
            As in `score_regions`.
        background : label, optional
            The class that means "no object". It is never reported.
        min_score : float or None
            A box is reported for each class with at least this probability. None keeps all.
        max_overlap : float
            The largest intersection over union with a better box of the same class.
        """
        self._derived()
        with showing_progress(self.verbose):
            scored = regions.scored_regions(self.predict_proba, len(self.classes_), images, boxes)
            return regions.best_regions(scored, self.classes_, background, min_score, max_overlap)

    def score(self, images: Images, labels: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, or for tags the mean average precision."""
        self._derived()
        if self.form_ == "labels":
            return float(super().score(images, labels, sample_weight))
        if sample_weight is not None:
            raise ValueError("average precision takes no sample_weight")
        if hasattr(labels, "columns"):
            labels = labels[self.classes_.tolist()]
        truth = labels if self.form_ == "matrix" else tag_matrix(labels, self.classes_)
        return mean_average_precision(truth, self._apply("decision_function", images))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _fit(
        self, images: Images, labels: Any, groups: ArrayLike | None
    ) -> tuple[Rows, NDArray[Any], int]:
        self._forget()
        items = check_images(images)
        targets = self._check_targets(labels, len(items))
        seed = int(check_seed(self.random_state).integers(2**31))
        name = self.classifier if isinstance(self.classifier, str) else ""
        if isinstance(self.classifier, str):
            check_choice(name, "classifier", classifier_presets.NAMES)
        with showing_progress(self.verbose):
            if isinstance(self.features, str):
                features, described = feature_presets.choose(self.features, items, seed)
            else:
                features = _seeded_copy(self.features, seed)
                described = type(self.features).__name__
            name = classifier_presets.resolve(name, features, len(items), targets.ndim == 2)
            self.choice_ = (
                f"features: {described}; classifier: {name or type(self.classifier).__name__}"
            )
            if self.verbose:
                print(f"Chose {self.choice_}", file=sys.stderr)
            vectors = self._extract(features, name, items, targets)
            classifier = (
                _seeded_copy(self.classifier, seed)
                if not name
                else classifier_presets.make(
                    name,
                    self.features_,
                    self.scaler_,
                    vectors,
                    targets,
                    seed,
                    groups is None and not self.tune,
                )
            )
            if targets.ndim == 2 and not isinstance(classifier, LinearSVC):
                is_joint = isinstance(classifier, KNeighborsClassifier)
                classifier = (TagsByNeighbors if is_joint else PerLabel)(classifier)
            if self.tune:
                self.tuning_ = validation.tune(classifier, vectors, targets, seed, groups)
            elif name == "knn" and groups is not None and targets.ndim == 1:
                with suppress(validation.NoFoldsError):
                    validation.tune(classifier, vectors, targets, seed, groups)
            with stage("Training the classifier"):
                self.classifier_ = fitted(classifier, vectors, targets)
        self.width_ = int(vectors.shape[1])
        self._mark_fitted()
        return vectors, targets, seed

    def _check_targets(self, labels: Any, count: int) -> NDArray[Any]:
        labels = labels if labels is None or hasattr(labels, "shape") else list(labels)
        if tagging := check_tags(labels, count):
            self.form_, self.classes_ = tagging.form, tagging.classes
            return tagging.matrix
        self.form_, codes = "labels", self._encode_labels(labels, count)
        return self.classes_[codes]

    def _extract(
        self, features: Any, classifier: str, items: Sequence[Any], targets: NDArray[Any]
    ) -> Rows:
        """Fit the features and the scaler, and give the training rows."""
        scaling = classifier_presets.scaling_for(classifier, features)
        vectors: Rows
        if not isinstance(features, ImageTransformer):
            self.features_, vectors = features, features.fit_transform(items, targets)
            self.scaler_ = None
            if scaling:
                self.scaler_ = FeatureScaler(scaling).fit(self._scaled(vectors))
            return self._scaled(vectors)

        self.features_, self.scaler_ = cache.fitted(features, items), None
        width = cache.transformed(self.features_, items[:1]).shape[1]
        if classifier == "linear" and not scaling and len(items) * width > _MOST_FLOATS:
            sample = items[:: max(1, len(items) // _IMAGES_FOR_SCALE)]
            self.scaler_ = FeatureScaler("bytes").fit(cache.transformed(self.features_, sample))
        if self.scaler_ or cache.is_on() or groups_for_cluster(items, 1):
            vectors, end = np.empty((len(items), width), np.int8 if self.scaler_ else np.float32), 0
            for rows in self._batches(items, width, lambda rows: rows):
                vectors[end : (end := end + len(rows))] = rows
        else:
            vectors = self.features_.transform(items)
        if scaling:
            self.scaler_ = FeatureScaler(scaling).fit(vectors)
            return self._scaled(vectors)
        return vectors

    def _batches(
        self, items: Sequence[Any], width: int, finish: Callable[[Rows], Rows]
    ) -> Iterator[Rows]:
        """`finish` of the rows of each batch. On a cluster, only that comes back."""

        def work(batch: Sequence[Any]) -> Rows:
            return finish(self._scaled(cache.transformed(self.features_, batch)))

        step = min(_IMAGES_AT_ONCE, max(1, _VALUES_AT_ONCE // width))
        # A foreign transformer may open files, or change itself, in ways that only work here.
        if isinstance(self.features_, ImageTransformer) and (
            groups := groups_for_cluster(items, min(step, _IMAGES_FOR_WORKER))
        ):
            carried = cache.carried(work)
            yield from map_items(Portable(lambda: carried), groups, "Describing images")
        elif len(items) <= step:  # The features then show their own, finer progress.
            yield work(items)
        else:
            with stage("Describing images", len(items)) as advance:
                for first in range(0, len(items), step):
                    yield work(batch := items[first : first + step])
                    advance(len(batch))

    def _scaled(self, vectors: Any) -> Rows:
        if self.scaler_ is None and not isinstance(self.classifier, str):
            return vectors  # type: ignore[no-any-return]
        dense: Rows = vectors.toarray() if hasattr(vectors, "toarray") else vectors
        return dense if self.scaler_ is None else self.scaler_.transform(dense)

    def _derive(self) -> None:
        if self.form_ == "labels" and not np.array_equal(self.classes_, self.classifier_.classes_):
            raise ValueError("the classes are not those of the classifier")

    def _verify(self) -> None:
        check_choice(self.form_, "form_", ["labels", "tags", "matrix"])
        classifier, width = self.classifier_, check_whole(self.width_, "width_", 1)
        outputs = classifier.members_ if isinstance(classifier, PerLabel) else classifier.classes_
        check_shape(self.classes_, "classes_", len(outputs))
        widths = {part.n_features_in_ for part in (classifier, self.scaler_) if part is not None}
        if isinstance(self.features_, ImageTransformer):
            widths.add(self.features_._width() or width)
        if widths != {width} or not hasattr(self.features_, "transform"):
            raise ValueError("the features, the scaler and the classifier differ in width")
        super()._verify()

    def _apply(self, method: str, images: Images) -> Rows:
        self._derived()

        def finish(rows: Rows) -> Any:
            return getattr(self.classifier_, method)(rows)

        with showing_progress(self.verbose):
            return np.concatenate(list(self._batches(check_images(images), self.width_, finish)))


def _seeded_copy(estimator: Any, seed: int) -> Any:
    copy = clone(estimator)
    for part in getattr(copy, "parts", ()):
        part.set_params(**_missing_seeds(part, seed))
    return copy.set_params(**_missing_seeds(copy, seed))


def _missing_seeds(estimator: Any, seed: int) -> dict[str, int]:
    parameters = estimator.get_params().items()
    return {
        name: seed for name, value in parameters if name.endswith("random_state") and value is None
    }
