"""Histograms of visual words, optionally over a spatial pyramid."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.checks import Seed, check_choice, check_seed, check_whole
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Floats, check_rows
from sightkit.arrays.kmeans import KMeans
from sightkit.arrays.quantize import Vocabulary
from sightkit.encoders.base import Encoder
from sightkit.features.local import Extractor, LocalFeatures

_WEIGHTINGS = ("counts", "l1", "l2", "sqrt", "tfidf")
_SAMPLE_SIZE, _SAMPLES_PER_WORD = 100_000, 30
_ROUNDS = 20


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
        self.vocabulary = vocabulary
        self.sample_size = sample_size
        self.max_side = max_side
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary from a sequence of images, or of their descriptors."""
        if self.weighting == "tfidf":
            self.fit_transform(X)
        else:
            self._learn_vocabulary(self._check_items(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        items = self._check_items(X)
        self._learn_vocabulary(items)
        counts = self._count(items)
        if self.weighting == "tfidf":
            with_word = np.count_nonzero(counts[:, : len(self.vocabulary_)], axis=0)
            self.idf_ = (1 + np.log((1 + len(counts)) / (1 + with_word))).astype(np.float32)
        return self._weigh(counts)

    def transform(self, X: Any) -> Floats:
        """One float32 row for each item. An image without features gives zeros."""
        return self._weigh(self._count(self._check_items(X)))

    def _learn_vocabulary(self, items: Sequence[Any]) -> None:
        self._forget()
        check_choice(self.weighting, "weighting", _WEIGHTINGS)
        if self.vocabulary is not None:
            self.vocabulary_ = check_rows(self.vocabulary, "vocabulary").rows.copy()
        else:
            words = check_whole(self.n_words, "n_words", 1)
            size = max(_SAMPLE_SIZE, _SAMPLES_PER_WORD * words)
            if self.sample_size is not None:
                size = check_whole(self.sample_size, "sample_size", words)
            generator = check_seed(self.random_state)
            with showing_progress(self.verbose):
                sample = self._sample(items, size, generator)
                if len(sample) < words:
                    message = f"{len(sample)} descriptors are too few for n_words={words}"
                    warnings.warn(f"{message}: each becomes a word", stacklevel=3)
                clusters = KMeans(min(words, len(sample)), max_iter=_ROUNDS, random_state=generator)
                self.vocabulary_ = clusters.fit(sample).cluster_centers_
        self._mark_fitted()

    def _derive(self) -> Vocabulary:
        return Vocabulary(self.vocabulary_)

    def _count(self, items: Sequence[Any]) -> Floats:
        vocabulary = self._derived()
        width = len(self.vocabulary_) * len(self._cell_weights())

        def count(local: LocalFeatures) -> Floats:
            if not len(local):
                return np.zeros(width, np.float32)
            index = vocabulary.index_for(local.descriptors)
            return _native.core.count_words(
                index, local.descriptors, local.xy, self.levels, *local.image_size
            ).ravel()

        with showing_progress(self.verbose):
            return self._encode_all(items, count, width)

    def _cell_weights(self) -> Floats:
        levels = np.arange(self.levels + 1)
        weights = 2.0 ** (np.maximum(levels, 1) - 1 - self.levels) if self.levels else [1]
        return np.repeat(weights, 4**levels).astype(np.float32)

    def _weigh(self, counts: Floats) -> Floats:
        """In place."""
        if check_choice(self.weighting, "weighting", _WEIGHTINGS) == "counts":
            return counts
        words = self.idf_ if self.weighting == "tfidf" else np.ones(len(self.vocabulary_), "f")
        counts *= np.outer(self._cell_weights(), words).ravel()
        if self.weighting in ("l1", "sqrt"):
            norms = counts.sum(axis=1)
        else:
            norms = np.sqrt(np.einsum("ij,ij->i", counts, counts))
        counts /= np.where(norms > 0, norms, 1)[:, None]
        return np.sqrt(counts, out=counts) if self.weighting == "sqrt" else counts
