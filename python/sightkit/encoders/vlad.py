"""Vectors of locally aggregated descriptors (Jégou, Douze, Schmid and Pérez 2010)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sightkit._base.checks import Seed
from sightkit._base.rows import Floats, Rows
from sightkit.encoders.base import Encoder
from sightkit.features.local import Extractor
from sightkit.features.norms import join_cells, rooted


class VLAD(Encoder):
    """For each word, the sum of the offsets of the descriptors that are nearest to it.

    Signed square roots are taken, each word's part is scaled to length 1 (Arandjelović and
    Zisserman 2013), and then the whole. The output runs over cells, words and columns.

    Parameters
    ----------
    features, n_words, levels, sample_size, max_side, random_state, verbose
        As in `BagOfWords`.
    pca : int, optional
        Project the descriptors on at most this many principal directions first.
    position : bool
        Follow each descriptor by its place in the image.
    occupancy : float
        If above 0, the roots of the words' shares follow, as this part of the squared length.
        Offsets alone say little when classes differ so much that each has words of its own.

    Attributes
    ----------
    vocabulary_ : array, words × columns
    """

    def __init__(
        self,
        features: Extractor | None = None,
        n_words: int = 64,
        *,
        pca: int | None = None,
        position: bool = False,
        occupancy: float = 0,
        levels: int = 0,
        sample_size: int | None = None,
        max_side: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.n_words = n_words
        self.pca = pca
        self.position = position
        self.occupancy = occupancy
        self.levels = levels
        self.sample_size = sample_size
        self.max_side = max_side
        self.random_state = random_state
        self.verbose = verbose

    def _learn_centres(self, sample: Callable[[int], Rows], generator: np.random.Generator) -> None:
        self.vocabulary_ = self._learn_words(self.n_words, sample, generator).cluster_centers_

    def _derive(self) -> Any:
        scales = tuple(np.full(self.vocabulary_.shape, value, np.float32) for value in (1, 0))
        return self._word_encoder(self.vocabulary_, "nearest", 1)._replace(scales=scales)

    def _finisher(self) -> Callable[[Floats], Floats]:
        ones, zeros = self._derived().scales
        return lambda sums: join_cells(rooted(sums, ones, zeros, True), self.levels)
