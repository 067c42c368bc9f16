"""The path that encoders share: features from each item, a bounded sample, a row for each item."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sightkit._base.checks import check_whole
from sightkit._base.estimators import Transformer
from sightkit._base.parallel import map_items
from sightkit._base.rows import Floats, Rows, check_rows
from sightkit.features.local import Extractor, LocalFeatures
from sightkit.io.images import check_images, read_image

_MOST_LEVELS = 6
_IMAGES_SAMPLED = 500  # At a time: more are read only if these have too few descriptors.
_NO_POSITIONS = np.empty((0, 2), np.float32)


class Encoder(Transformer):
    features: Extractor | None
    levels: int
    max_side: int | None

    def _check_items(self, items: Any) -> Sequence[Any]:
        check_whole(self.levels, "levels", 0, _MOST_LEVELS)
        if self.features is None:
            if isinstance(items, np.ndarray) and items.ndim == 2:
                raise ValueError("give one array of descriptors for each image, in a list")
            return check_images(list(items))
        if not hasattr(self.features, "extract"):
            raise ValueError(
                f"features must be an extractor such as DenseSIFT(), or None, not {self.features!r}"
            )
        return check_images(items)

    def _local_features(self, item: Any) -> LocalFeatures:
        """Checked for the core. An image without descriptors may give them any width."""
        if self.features is not None:
            item = self.features.extract(read_image(item, self.max_side))
        elif isinstance(item, str | os.PathLike):
            raise ValueError("to encode images, pass an extractor such as features=DenseSIFT()")
        is_placed = isinstance(item, LocalFeatures)
        given = item.descriptors if is_placed else item
        if given is None or np.size(given) == 0:  # OpenCV gives None.
            return LocalFeatures(np.empty((0, 0), np.uint8), _NO_POSITIONS, (1, 1))
        descriptors = check_rows(given, "descriptors").rows
        if is_placed:
            xy = check_rows(item.xy, "xy").rows.astype(np.float32, copy=False)
            if xy.shape != (len(descriptors), 2):
                raise ValueError(f"xy has shape {xy.shape} for {len(descriptors)} descriptors")
            return LocalFeatures(descriptors, xy, item.image_size)
        if self.levels > 0:
            raise ValueError(
                "a spatial pyramid needs positions: give LocalFeatures(descriptors, xy, "
                "image_size) for each image, or set levels=0"
            )
        return LocalFeatures(descriptors, _NO_POSITIONS, (1, 1))

    def _sample(self, items: Sequence[Any], size: int, generator: np.random.Generator) -> Rows:
        """About `size` descriptors, in equal shares from images chosen at random."""
        order = generator.permutation(len(items))
        seed = int(generator.integers(2**63))

        def draw(task: tuple[int, int]) -> Rows:
            index, quota = task
            descriptors = self._local_features(items[index]).descriptors
            if len(descriptors) <= quota:
                return descriptors
            chosen = np.random.default_rng([seed, index]).choice(len(descriptors), quota, False)
            return descriptors[chosen]

        parts: list[Rows] = []
        for first in range(0, len(order), _IMAGES_SAMPLED):
            if (missing := size - sum(map(len, parts))) <= size // 2:
                break
            wave = order[first : first + _IMAGES_SAMPLED].tolist()
            tasks = [(index, math.ceil(missing / len(wave))) for index in wave]
            parts += filter(len, map_items(draw, tasks, "Sampling descriptors"))
        if not parts:
            raise ValueError(
                "no image has any features: they are all flat, or smaller than a patch"
            )
        if len(widths := {part.shape[1] for part in parts}) > 1:
            raise ValueError(f"descriptors must all have one length, not {sorted(widths)}")
        return np.concatenate(parts)

    def _encode_all(
        self, items: Sequence[Any], encode: Callable[[LocalFeatures], Floats], width: int
    ) -> Floats:
        vectors = np.empty((len(items), width), np.float32)
        rows = map_items(lambda item: encode(self._local_features(item)), items, "Encoding images")
        for index, row in enumerate(rows):
            vectors[index] = row
        return vectors
