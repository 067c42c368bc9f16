"""Histograms of visual words, optionally over a spatial pyramid."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import Seed, check_choice, check_whole
from sightkit._base.rows import Floats, Rows, check_rows
from sightkit.arrays.distances import pairwise_distances
from sightkit.encoders.base import Encoder
from sightkit.features.local import Extractor
from sightkit.features.norms import join_cells, level_weights, unit

_WEIGHTINGS = ("counts", "l1", "l2", "sqrt", "tfidf")
_CODINGS = {"hard": "nearest", "soft": "soft", "llc": "llc", "supervector": "nearest"}
_SOFTNESS = 0.5  # The spread of a soft assignment, as a share of the distance between near words.
_WORDS_SAMPLED, _WORDS_AT_ONCE = 256, 32


class BagOfWords(Encoder):
    """Counts how often each visual word is the nearest to one of an image's descriptors.

    Parameters
    ----------
    features : extractor or None
        Such as `DenseSIFT()`. With None, each item is not an image but its array of descriptors,
        or its `LocalFeatures`.
    n_words : int
    levels : int
        Level l adds a histogram for each of 2**l × 2**l cells, so 2 gives 1 + 4 + 16. The output
        runs over levels, cell rows, cell columns and words.
    weighting : "counts", "l1", "l2", "sqrt" or "tfidf"
        "counts" leaves the counts as they are. The others first weigh the levels as Lazebnik,
        Schmid and Ponce do. Then "l1" scales the vector to sum 1, "l2" to length 1, "sqrt" takes
        the roots of "l1", and "tfidf" multiplies by `idf_` before "l2".
    coding : "hard", "soft", "llc" or "supervector"
        "soft" shares a descriptor among its nearest words by a Gaussian of the distance. "llc"
        rebuilds it from them, and keeps each word's largest weight in place of a count.
        "supervector" follows each word's share by the mean offset of its descriptors (Zhou et al.
        2010); it has signs and length 1, and takes no other weighting than the default or "l2".
    n_neighbors : int
        The nearest words that "soft" and "llc" use.
    vocabulary : array, words × length, optional
        Words learned elsewhere, in place of `n_words` new ones.
    sample_size : int, optional
        How many descriptors k-means sees: by default 100,000, or 30 for each word if that is more.
    max_side : int, optional
        Shrink larger images to this before extracting features.
    random_state : int, generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    vocabulary_ : array, words × length
    idf_ : array
        With "tfidf": 1 + ln((1 + images) / (1 + images with the word)), as in scikit-learn.
    """

    def __init__(
        self,
        features: Extractor | None = None,
        n_words: int = 400,
        *,
        levels: int = 0,
        weighting: str = "l1",
        coding: str = "hard",
        n_neighbors: int = 5,
        vocabulary: ArrayLike | None = None,
        sample_size: int | None = None,
        max_side: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.n_words = n_words
        self.levels = levels
        self.weighting = weighting
        self.coding = coding
        self.n_neighbors = n_neighbors
        self.vocabulary = vocabulary
        self.sample_size = sample_size
        self.max_side = max_side
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """The coding and the weighting may be changed after `fit`."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            self._learn_spacing()  # It also voids what was derived.
        return self

    def _learn(self, items: Sequence[Any]) -> None:
        is_signed = check_choice(self.coding, "coding", _CODINGS) == "supervector"
        check_choice(self.weighting, "weighting", ("l1", "l2") if is_signed else _WEIGHTINGS)
        super()._learn(items)
        if self.weighting == "tfidf":
            self._mark_fitted()
            self.idf_ = np.ones(len(self.vocabulary_), np.float32)
            parts = self._describe_all(items, "Counting words")
            with_word = sum((rows[:, : len(self.idf_)] > 0).sum(axis=0) for rows in parts)
            self.idf_ += np.log((1 + len(items)) / (1 + np.asarray(with_word)))

    def _learn_centres(self, sample: Callable[[int], Rows], generator: np.random.Generator) -> None:
        if self.vocabulary is None:
            self.vocabulary_ = self._learn_words(self.n_words, sample, generator).cluster_centers_
        else:
            self.vocabulary_ = check_rows(self.vocabulary, "vocabulary").rows.copy()
        self._learn_spacing()

    def _learn_spacing(self) -> None:
        self.spacing_ = 1.0  # The usual distance from a word to the nearest other.
        if self.coding in ("soft", "supervector"):
            some = self.vocabulary_[:: math.ceil(len(self.vocabulary_) / _WORDS_SAMPLED)]
            nearest = np.concatenate(
                [
                    np.min(distances, axis=1, where=distances > 0, initial=np.inf)
                    for part in np.array_split(some, math.ceil(len(some) / _WORDS_AT_ONCE))
                    for distances in [pairwise_distances(part, self.vocabulary_)]
                ]
            )
            self.spacing_ = float(np.median(nearest)) if np.isfinite(nearest).all() else 1.0

    def _derive(self) -> Any:
        coding = _CODINGS[check_choice(self.coding, "coding", _CODINGS)]
        neighbors = check_whole(self.n_neighbors, "n_neighbors", 1, 32)
        order = int(self.coding == "supervector")
        return self._word_encoder(
            self.vocabulary_, coding, order, neighbors, _SOFTNESS * self.spacing_
        )

    def _finisher(self) -> Callable[[Floats], Floats]:
        if self.coding == "supervector":
            return self._super_vector
        weighting = check_choice(self.weighting, "weighting", _WEIGHTINGS)
        if weighting == "tfidf" and not hasattr(self, "idf_"):
            raise ValueError('weighting="tfidf" is learned from the images; call fit again')
        weights = level_weights(self.levels)[:, None] * (self.idf_ if weighting == "tfidf" else 1)

        def finish(sums: Floats) -> Floats:
            counts = sums[..., 0]
            if weighting == "counts":
                return counts
            counts = counts * weights
            if weighting in ("l2", "tfidf"):
                return unit(counts, -2)
            totals = counts.sum(axis=(-2, -1), keepdims=True)
            counts /= np.where(totals > 0, totals, 1)
            return np.sqrt(counts) if weighting == "sqrt" else counts

        return finish

    def _super_vector(self, sums: Floats) -> Floats:
        roots = np.sqrt(np.maximum(sums[..., :1], 1))
        sums[..., 0] *= self.spacing_ / 4  # So that shares and offsets weigh alike.
        sums /= roots
        return join_cells(unit(sums, -2), self.levels)
