"""A class for every pixel, from superpixels and an SVM. docs/segment.md describes the method."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, softmax

from sightkit._base.blas import one_blas_thread
from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.extras import import_extra
from sightkit._base.fitted import check_shape
from sightkit._base.masks import VOID, LabelMap
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Floats
from sightkit.arrays.svm.linear import LinearSVC
from sightkit.arrays.svm.svc import SVC
from sightkit.features.regions import LARGEST_SIZE, RegionMap, enlarged
from sightkit.features.resizing import with_channels
from sightkit.io.images import Images, ImageSource, check_images, read_image
from sightkit.io.masks import ColourCode, check_colour_code
from sightkit.metrics.pixels import SegmentationScores, count_pixels, warn_if_only_background
from sightkit.tasks.segment import presets, training
from sightkit.tasks.segment.features import RegionFeatures
from sightkit.tasks.segment.smoothing import smooth
from sightkit.tasks.segment.survey import Example, Scale, Survey, check_examples
from sightkit.tasks.segment.tiles import Tile, TileMap, cut, map_images

_SHARPNESS = 3.0  # The log-odds of a unit of the SVM's margin.
# The decision value d for a class's presence adds weight × log sigmoid(slope × d + bias).
_PRIOR_WEIGHT, _PRIOR_SLOPE, _PRIOR_BIAS = 2.5, 4.0, 2.0
_TEMPERATURE = 1.5  # Smoothing counts the same evidence several times.
_MOST_PROBABILITIES = 2**30


class _Scored(NamedTuple):
    """The regions of a tile's core."""

    numbers: RegionMap
    scores: Floats
    colours: Floats
    spreads: Floats


class Segmenter(Estimator):
    """Learns to label each pixel, from full masks or a few scribbles. It needs the `all` extra.

    Parameters
    ----------
    features : "auto", "deep", an encoder, an extractor, or a list of them
        "auto" is Fisher vectors of SIFT and of patches, and "deep" is `DeepPatches()`. Colour is
        always added.
    region_size : int or "auto"
        The side of a superpixel, and so the finest detail. "auto" takes the largest of 16, 10, 6
        and 4 that can follow the masks.
    max_side : int, None or "auto"
        Work on images shrunk to this; the results still have full size. None keeps the
        magnification. "auto" shrinks only if there are ten training images or more.
    smoothing : float
        How strongly neighbours of similar colour pull at each other. It may be changed after `fit`.
    C : float
        Of the SVM.
    random_state : int, Generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    classes_ : array of uint8
        The numbers that were learned.
    names_, colors_ : dict or None
        As given to `fit`.
    region_size_, max_side_
        What was chosen.
    usual_shape_ : (height, width) or None
        Under "auto", unless the training images are whole scenes: their shape. An image of other
        proportions then shrinks by the factor that they did.
    classifier_ : SVC
    prior_ : LinearSVC or None
        It tells which classes an image holds.
    """

    usual_shape_: tuple[int, int] | None = None

    def __init__(
        self,
        features: Any = "auto",
        *,
        region_size: int | str = "auto",
        max_side: int | str | None = "auto",
        smoothing: float = 1.0,
        C: float = 3.0,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.region_size = region_size
        self.max_side = max_side
        self.smoothing = smoothing
        self.C = C
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        images: Images,
        masks: Sequence[Any] | NDArray[Any],
        *,
        names: Mapping[int, str] | Sequence[str] | None = None,
        colors: ColourCode | None = None,
    ) -> Self:
        """Learn from the labelled pixels.

        Parameters
        ----------
        images : sequence of images
        masks : sequence of arrays or paths
            Each has its image's size, and a class from 0 to 254 for each pixel, or 255 for none.
        names : dict or list, optional
            The name of each class number.
        colors : dict, optional
            The class of each (red, green, blue), if the masks are colour-coded.
        """
        self._forget()
        try:
            self.names_, self.colors_ = _check_names(names), check_colour_code(colors)
            with showing_progress(self.verbose):
                self._fit(check_examples(images, masks, self.colors_))
        except BaseException:
            self._forget()
            raise
        self._mark_fitted()
        return self

    def predict(self, images: Images) -> list[LabelMap]:
        """For each image, an H×W array of class numbers."""
        with showing_progress(self.verbose):
            return list(self._each(images))

    def predict_proba(self, images: Images) -> list[Floats]:
        """For each image, H × W × `classes_` in float32. The likeliest is what `predict` gives."""
        with showing_progress(self.verbose):
            return list(self._each(images, probabilities=True))

    def score(self, images: Images, masks: Sequence[Any] | NDArray[Any]) -> float:
        """The share of the labelled pixels that are right."""
        return self.evaluate(images, masks).pixel_accuracy

    def evaluate(self, images: Images, masks: Sequence[Any] | NDArray[Any]) -> SegmentationScores:
        """All the figures of `metrics.score_segmentation`, without keeping the label maps."""
        with showing_progress(self.verbose):
            scores = SegmentationScores.of(sum(self._count_each(images, masks)))
        warn_if_only_background(scores)
        return scores

    def _fit(self, examples: list[Example]) -> None:
        import_extra("skimage", "all")
        C, generator = check_number(self.C, "C", 0, above=True), check_seed(self.random_state)
        check_number(self.smoothing, "smoothing", 0)
        if self.region_size != "auto":
            check_whole(self.region_size, 'region_size, unless "auto",', 2, LARGEST_SIZE)
        if self.max_side not in ("auto", None):
            check_whole(self.max_side, 'max_side, unless "auto" or None,', 1)
        survey = Survey(examples, generator)
        scale = survey.choose_scale(self.max_side, self.region_size)
        self.max_side_, self.region_size_, self.usual_shape_ = scale
        self.color_ = survey.has_color
        parts = presets.choose(self.features, self.color_, scale.region_size, generator)
        sample = [np.ascontiguousarray(tile.pixels) for tile in survey.sample(scale)]
        is_framed, is_scribbled = survey.is_many and scale.max_side is not None, survey.is_scribbled
        del survey  # It holds whole images.
        with one_blas_thread():
            self.features_ = RegionFeatures(parts, scale.region_size).fit(sample, generator)
        found = training.collect(examples, self.features_, scale, self.color_, generator)
        self.classes_ = np.unique(found.labels)
        if len(self.classes_) < 2:
            raise ValueError(
                f"the masks have only the class {self.classes_[0]}, and it takes two. 255 means "
                '"ignore": give masks of 0 and 255 as `mask > 0`, or through datasets.load_masks'
            )
        if lost := np.setdiff1d(np.flatnonzero(found.areas.any(axis=0)), self.classes_).tolist():
            warnings.warn(f"these classes are too thin to be learned: {lost}", stacklevel=3)
        shares = presets.block_shares(len(self.features_.parts_), is_framed, is_scribbled)
        self.centre_, self.gains_ = training.fit_scaling(found, shares)
        rows = training.as_bytes(found.rows, self.centre_, self.gains_)
        self.classifier_ = training.fit_classifier(rows, found.labels, C)
        self.prior_ = (
            training.fit_prior(found, self.classes_) if is_framed and not is_scribbled else None
        )

    def _each(
        self, images: Images, probabilities: bool = False, finish: Callable[[Any], Any] = np.asarray
    ) -> Iterator[Any]:
        """`finish` of each result. It runs where the result is made."""
        self._derived()

        def work(map_tiles: TileMap, image: ImageSource) -> Any:
            return finish(self._paint(probabilities, map_tiles, image))

        return map_images(work, check_images(images), "Segmenting")

    def _count_each(self, images: Images, masks: Sequence[Any] | NDArray[Any]) -> Iterator[Any]:
        self._derived()
        return map_images(self._count, check_examples(images, masks, self.colors_), "Scoring")

    def _count(self, map_tiles: TileMap, example: Example) -> Any:
        pixels, labels = example.read()
        return count_pixels((labels, self._paint(False, map_tiles, pixels)))

    def _paint(self, probabilities: bool, map_tiles: TileMap, image: ImageSource) -> Any:
        pixels = with_channels(read_image(image), self.color_)
        (height, width), classes = pixels.shape[:2], len(self.classes_)
        if probabilities and height * width * classes > _MOST_PROBABILITIES:
            raise ValueError(
                f"the probabilities of {classes} classes in {width} × {height} pixels would take "
                "more than 4 GiB; shrink the image, or use predict"
            )
        small = Scale(self.max_side_, self.region_size_, self.usual_shape_).shrunk(pixels)
        tiles = cut(small, None, self.region_size_)
        parts: list[_Scored] = map_tiles(self._score_tile, tiles)
        numbers, first = np.empty(small.shape[:2], np.int32), 0
        for tile, part in zip(tiles, parts, strict=True):
            numbers[tile.core_in_image] = part.numbers + first
            first += len(part.scores)
        scores, colours, spreads = map(np.concatenate, list(zip(*parts, strict=True))[1:])
        del parts
        if small.shape != pixels.shape:
            numbers = enlarged(numbers, colours, spreads, pixels)
        chances = softmax(scores / np.float32(_TEMPERATURE), axis=1)
        return (chances if probabilities else self.classes_[chances.argmax(axis=1)])[numbers]

    def _score_tile(self, tile: Tile) -> _Scored:
        regions, blocks, whole = self.features_.describe(tile)
        rows = training.as_bytes(np.hstack(blocks), self.centre_, self.gains_)
        margins = self.classifier_.decision_function(rows)
        scores = _SHARPNESS * (margins if margins.ndim == 2 else margins[:, None] * [-1, 1])
        if self.prior_ is not None:
            presence = self.prior_.decision_function(whole[None])
            scores += _PRIOR_WEIGHT * log_expit(_PRIOR_SLOPE * presence + _PRIOR_BIAS)
        strength = check_number(self.smoothing, "smoothing", 0)
        beliefs = smooth(regions, scores.astype(np.float32), strength)
        return _Scored(regions.map[tile.core].copy(), beliefs, regions.colours, regions.spreads)

    def _derive(self) -> None:
        check_whole(self.region_size_, "region_size_", 2, LARGEST_SIZE)
        if self.max_side_ is not None:
            check_whole(self.max_side_, "max_side_", 1)
        if self.usual_shape_ is not None:
            check_shape(np.asarray(self.usual_shape_), "usual_shape_", 2)
            for side in self.usual_shape_:
                check_whole(side, "usual_shape_", 1)
        _check_names(self.names_)
        check_colour_code(self.colors_)
        if not (isinstance(self.features_, RegionFeatures) and isinstance(self.classifier_, SVC)):
            raise ValueError("the segmenter lacks its features or its classifier")
        (row, whole), prior = self.features_._derived(), self.prior_
        if not (
            self.classes_.dtype == np.uint8
            and np.array_equal(self.classes_, self.classifier_.classes_)
            and VOID not in self.classes_
            and self.classifier_.multi_class_ == "ovr"
            and self.centre_.shape == self.gains_.shape == (row,)
            and np.isfinite([self.centre_, self.gains_]).all()
            and self.classifier_.n_features_in_ == row
            and self.features_.size == self.region_size_
            and isinstance(self.color_, bool)
            and (
                prior is None
                or (
                    isinstance(prior, LinearSVC)
                    and prior.coef_.shape == (len(self.classes_), whole)
                )
            )
        ):
            raise ValueError("the segmenter's classifiers disagree with its classes or features")
        self.classifier_.decision_function(np.zeros((1, row), np.uint8))  # It checks its arrays.


def _check_names(names: Any) -> dict[int, str] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ValueError(f"names must be a list, or a dict from class numbers, not {names!r}")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {check_whole(n, "a class in names", 0, VOID): str(name) for n, name in pairs} or None
