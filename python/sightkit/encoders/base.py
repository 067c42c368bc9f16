"""The path that all encoders share: a bounded sample, a space, centres, and pooled moments."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone

from sightkit import _native
from sightkit._base.blas import one_blas_thread
from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.fitted import check_shape
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Floats, Rows, check_rows
from sightkit.arrays.kmeans import KMeans
from sightkit.encoders.sampling import sample_descriptors
from sightkit.features.base import BLANK, ImageTransformer
from sightkit.features.dense_sift import DenseSIFT
from sightkit.features.keypoint_sift import KeypointSIFT
from sightkit.features.local import NO_POSITIONS, Extractor, LocalFeatures, check_local
from sightkit.features.norms import check_levels, root_shares
from sightkit.features.patches import Patches
from sightkit.features.regions import Regions
from sightkit.features.textons import Textons
from sightkit.io.images import Pixels, check_images, read_image

if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

_SAMPLE_SIZE, _SAMPLES_PER_CENTRE = 100_000, 30
_KMEANS_ROUNDS = 20
_POSITION_SHARE = 0.5  # Of the descriptors' spread, across the whole image.


class Coder(NamedTuple):
    """What a fitted encoder derives."""

    native: "_sightkit_core.Encoder"
    centres: int
    length: int  # Of a descriptor.
    scales: tuple[Floats, ...] = ()  # For `norms.rooted`.


class Encoder(ImageTransformer):
    """A subclass learns its centres, and says how pooled moments become a vector."""

    features: Extractor | None
    levels: int
    max_side: int | None
    sample_size: int | None
    random_state: Seed
    verbose: bool
    vocabulary_: Rows
    pca: int | None = None
    position: bool = False
    occupancy: float = 0
    _learns = True

    def transform(self, X: Any) -> Floats:
        """One float32 row for each item. An image without features gives zeros."""
        with showing_progress(self.verbose):
            return super().transform(X)

    def _learn_centres(self, sample: Callable[[int], Rows], generator: np.random.Generator) -> None:
        """`sample(n)` gives enough descriptors for n centres, in the space of the centres."""
        raise NotImplementedError

    def _finisher(self) -> Callable[[Floats], Floats]:
        """The function from cells × centres × moments to a vector. It may work in place.

        Axes before those three run over separate vectors.
        """
        raise NotImplementedError

    def _check_items(self, items: Any) -> Sequence[Any]:
        check_levels(self.levels)
        if self.features is None:
            if isinstance(items, np.ndarray) and items.ndim == 2:
                raise ValueError("give one array of descriptors for each image, in a list")
            return check_images(list(items))
        if not hasattr(self.features, "extract"):
            raise ValueError(
                f"features must be an extractor such as DenseSIFT(), or None, not {self.features!r}"
            )
        return check_images(items)

    def _learn(self, items: Sequence[Any]) -> None:
        generator = check_seed(self.random_state)
        self.features_ = None  # Unless the extractor learns too.
        self.pca_codes_: Any = None
        self.position_scale_ = 0.0
        with showing_progress(self.verbose):
            if isinstance(self.features, Patches):
                self.features_ = clone(self.features).fit(items, max_side=self.max_side)
            self._learn_centres(
                lambda centres: self._sample_in_space(items, centres, generator), generator
            )

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        (encoder, centres, *_), finish = self._derived(), self._finisher()
        if (share := check_number(self.occupancy, "occupancy", 0)) >= 1:
            raise ValueError(f"occupancy must be less than 1, not {share}")

        def describe(items: Sequence[Any]) -> Floats:
            pooled = [
                encoder.encode(local.descriptors, local.xy, self.levels, *local.image_size)
                for local in map(self._fitting_features, items)
            ]
            count = len(pooled)
            sums = pooled[0] if count == 1 else np.array(pooled)
            sums = sums.reshape(count, len(pooled[0]), centres, -1)
            if not share:
                return finish(sums).reshape(count, -1)
            masses = root_shares(sums[..., 0].reshape(count, -1).copy(), self.levels)
            codes = finish(sums).reshape(count, -1) * np.float32((1 - share) ** 0.5)
            return np.hstack([codes, masses * np.float32(share**0.5)])

        return describe

    def _effort(self) -> int:
        return 16

    def _pool_regions(self, pixels: Pixels, regions: Regions) -> Floats:
        """A row of moments for each region. Rows add up to those of a larger area."""
        local = self._fitting_features(pixels)
        scale = np.divide(regions.map.shape[::-1], local.image_size, dtype=np.float32)
        owners = regions.at(local.xy * scale)
        sums: Floats = self._derived().native.pool(
            local.descriptors, local.xy, owners, len(regions), *local.image_size
        )
        return sums

    def _finish_rows(self, sums: Floats) -> Floats:
        """The vector for each row of `_pool_regions`, as if it were a whole image. In place."""
        count, centres = len(sums), self._derived().centres
        return self._finisher()(sums.reshape(count, 1, centres, -1)).reshape(count, -1)

    def _fitting_features(self, item: Any) -> LocalFeatures:
        local, length = self._local_features(item), self._derived().length
        if len(local) and local.descriptors.shape[1] != length:
            raise ValueError(
                f"descriptors has {local.descriptors.shape[1]} columns but the vocabulary has "
                f"{length}; they must be the same"
            )
        return local

    def _native_encoder(
        self,
        mixture: "_sightkit_core.Mixture",
        means: Rows,
        coding: str,
        order: int,
        neighbors: int = 1,
        spread: float = 1,
    ) -> Coder:
        core = _native.core
        projection = None
        length = means.shape[1] - 2 * (self.position_scale_ > 0)
        if self.pca_codes_ is not None:
            check_shape(self.pca_codes_, "pca_codes_", length, None)
            projection = core.Projection(self.pca_codes_, self.pca_steps_, self.pca_mean_)
            length = len(self.pca_mean_)
        kind = getattr(core.Coding, coding)
        return Coder(
            core.Encoder(mixture, projection, kind, order, neighbors, spread, self.position_scale_),
            len(means),
            length,
        )

    def _verify(self) -> None:
        self._width()
        extractor: Any = self.features_ or self.features
        if extractor is not None and not hasattr(extractor, "extract"):
            raise ValueError("the encoder's features are no extractor")
        is_own = isinstance(extractor, DenseSIFT | Patches | Textons)  # Others may need an extra.
        if is_own and extractor.extract(BLANK).descriptors.shape[1] != self._derived().length:
            raise ValueError("the vocabulary is not one of this extractor's descriptors")

    def _width(self) -> int:
        (encoder, centres, *_), levels = self._derived(), check_levels(self.levels)
        sums = encoder.encode(np.empty((0, 0), np.uint8), NO_POSITIONS, levels, 1, 1)
        shares = len(sums) * centres if self.occupancy else 0
        return self._finisher()(sums.reshape(len(sums), centres, -1)).size + shares

    def _word_encoder(
        self, words: Rows, coding: str, order: int, neighbors: int = 1, spread: float = 1
    ) -> Coder:
        words = check_rows(words, "the vocabulary").rows
        mixture = _native.core.Mixture(None, words, words[:0])
        return self._native_encoder(mixture, words, coding, order, neighbors, spread)

    def _count_centres(self, wanted: int, sample: Rows) -> int:
        if len(sample) < wanted:
            message = (
                f"{len(sample)} descriptors are too few for {wanted} centres: each becomes one"
            )
            warnings.warn(message, stacklevel=2)
        return min(wanted, len(sample))

    def _learn_words(
        self, wanted: int, sample: Callable[[int], Rows], generator: np.random.Generator
    ) -> KMeans:
        rows = sample(check_whole(wanted, "n_words", 1))
        count = self._count_centres(wanted, rows)
        return KMeans(count, max_iter=_KMEANS_ROUNDS, random_state=generator)._fit(rows)

    def _local_features(self, item: Any) -> LocalFeatures:
        """Checked for the core. An image without descriptors may give them any width."""
        if isinstance(self.features, KeypointSIFT) and self.max_side is None:
            item = self.features.extract(item)  # It shrinks a JPEG as it decodes it.
        elif self.features is not None:
            item = (self.features_ or self.features).extract(read_image(item, self.max_side))
        elif isinstance(item, str | os.PathLike):
            raise ValueError("to encode images, pass an extractor such as features=DenseSIFT()")
        local = check_local(item)
        if len(local.xy) < len(local) and (self.levels > 0 or self.position):
            raise ValueError(
                "a spatial pyramid, like position=True, needs positions: give LocalFeatures("
                "descriptors, xy, image_size) for each image"
            )
        return local

    def _sample_in_space(
        self, items: Sequence[Any], centres: int, generator: np.random.Generator
    ) -> Rows:
        size = max(_SAMPLE_SIZE, _SAMPLES_PER_CENTRE * centres)
        if self.sample_size is not None:
            size = check_whole(self.sample_size, "sample_size", centres)
        rows, places = sample_descriptors(self._local_features, items, size, generator)
        if self.pca is not None:
            self._learn_projection(rows, check_whole(self.pca, "pca", 1))
        rows = self._projected(rows)
        if self.position:
            spread = math.sqrt(rows.var(axis=0, dtype=float).sum()) or 1.0
            self.position_scale_ = _POSITION_SHARE * spread
        return self._placed(rows, places)

    def _projected(self, rows: Rows) -> Rows:
        if self.pca_codes_ is None:
            return rows
        centred = np.subtract(rows, self.pca_mean_, dtype=np.float32)
        return np.asarray(centred @ (self.pca_codes_.T * self.pca_steps_), np.float32)

    def _placed(self, rows: Rows, places: Floats) -> Rows:
        """`places` are shares of the image's width and height."""
        if not self.position_scale_:
            return rows
        return np.hstack([rows, (places - 0.5) * self.position_scale_], dtype=np.float32)

    def _learn_projection(self, rows: Rows, width: int) -> None:
        """The principal directions, rounded to 8 bits so that bytes are projected as bytes."""
        self.pca_mean_ = rows.mean(axis=0, dtype=float).astype(np.float32)
        centred = np.subtract(rows, self.pca_mean_, dtype=np.float32)
        scatter = (centred.T @ centred).astype(float)
        with one_blas_thread():
            axes = np.linalg.eigh(scatter)[1].T[::-1][:width]
        peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
        self.pca_codes_ = np.ascontiguousarray(np.rint(127 * axes / peaks), np.int8)
        self.pca_steps_ = (np.abs(peaks[:, 0]) / 127).astype(np.float32)
