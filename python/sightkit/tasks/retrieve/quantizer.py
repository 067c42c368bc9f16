"""From descriptors to what an index stores: a visual word, and a signature within the word."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.blas import one_blas_thread
from sightkit._base.rows import Floats, Ids, Rows, check_rows
from sightkit.arrays.kmeans import KMeans
from sightkit.arrays.quantize import Vocabulary
from sightkit.tasks.retrieve.keypoints import Keypoints, Size

SAMPLES_PER_WORD = 8
_ROUNDS = 4
_USUAL_WORDS, _MOST_WORDS = 2**14, 2**18
_WORDS_PER_ROOT = 8
# A signature's origin is its word, moved this share of the way to the mean of all words. A word
# learned from one descriptor would otherwise leave that descriptor's signature to noise.
_PULL = 0.15


class Entry(NamedTuple):
    """An image's features, each with one word or with several, and a signature for each word."""

    words: Ids
    signatures: NDArray[np.uint64]
    frames: Floats
    size: Size

    def view(self) -> Any:
        return _native.core.FeatureView(self.words, self.signatures, self.frames)


def words_for(features: float) -> int:
    """The size of vocabulary for an index of this many features."""
    balanced = min(max(_USUAL_WORDS, _WORDS_PER_ROOT * math.sqrt(features)), _MOST_WORDS)
    return max(1, int(min(balanced, features / SAMPLES_PER_WORD)))


def learn_words(sample: Rows, count: int, generator: np.random.Generator) -> Rows:
    fitted = KMeans(count, init="random", n_init=1, max_iter=_ROUNDS, random_state=generator)
    words = fitted._fit(sample).cluster_centers_
    # Bytes are a quarter of the size and quicker to search, if rounding to them is as nothing.
    if sample.dtype == np.uint8 and fitted.inertia_ > 4 * sample.size:
        return np.rint(words).astype(np.uint8)
    return words


class Quantizer:
    def __init__(self, words: Rows, directions: Floats) -> None:
        self._vocabulary = Vocabulary(words)
        self.words = self._vocabulary.words
        self.directions = check_rows(directions, "directions").rows.astype(np.float32, copy=False)
        mean = self.words.mean(axis=0, dtype=float)
        self._signer = _native.core.Signer(
            self.directions, self.words + _PULL * (mean - self.words)
        )

    @classmethod
    def around(cls, words: Any, generator: np.random.Generator) -> Self:
        """With random directions, at right angles as far as the descriptors' length allows."""
        words = check_rows(words, "vocabulary").rows
        bits, length = _native.core.SIGNATURE_BITS, words.shape[1]
        shape = (math.ceil(bits / length), length, min(bits, length))
        with one_blas_thread():
            bases = np.linalg.qr(generator.normal(size=shape))[0]
        return cls(words, np.concatenate(bases.mT)[:bits].astype(np.float32, order="C"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.directions)

    def __call__(self, found: Keypoints, words_each: int = 1) -> Entry:
        rows = found.descriptors if len(found.descriptors) else self.words[:0]
        count = min(words_each, len(self.words))
        index = self._vocabulary.index_for(rows)
        words = (
            index.nearest(rows)[:, None] if count == 1 else index.top_k(rows, count, None, None)[1]
        )
        return Entry(words, self._signer.sign(rows, words), found.frames, found.size)
