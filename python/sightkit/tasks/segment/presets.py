"""The features that `Segmenter` knows by name, and how much each view of a region counts."""

from functools import partial
from typing import Any

import numpy as np

from sightkit._base.checks import check_choice
from sightkit.encoders.base import Encoder
from sightkit.encoders.fisher_vector import FisherVector
from sightkit.features.deep import DeepPatches
from sightkit.features.dense_sift import DenseSIFT
from sightkit.features.patches import Patches

_FINE = 10  # Smaller regions hold few descriptors, and get fewer Gaussians.
_SAMPLE_SIZE, _FINE_SAMPLE_SIZE = 20_000, 4000
# A region's own texture, that with its neighbours and that of the wider area; its own tones, those
# around it, and its position.
_SHARES = (0.2, 0.4, 0.4, 0.1, 0.1, 0.08)
# A few strokes show few surroundings, which would tell the strokes apart and not the classes.
_SCRIBBLED_SHARES = (0.5, 0.3, 0.1, 0.5, 0.1, 0.08)


def choose(features: Any, color: bool, size: int, generator: np.random.Generator) -> list[Any]:
    """Encoders and networks, for regions of a `size`."""
    is_fine, seed = size < _FINE, int(generator.integers(2**31))
    fisher = partial(
        FisherVector, sample_size=_FINE_SAMPLE_SIZE if is_fine else _SAMPLE_SIZE, random_state=seed
    )
    if isinstance(features, str):
        if check_choice(features, "features", ["auto", "deep"]) == "deep":
            return [DeepPatches()]
        step = max(2, size // 4)
        patches = partial(Patches, 4, max(1, size // 5 + is_fine), color=color)
        return [
            fisher(DenseSIFT(step, (2, 4, 6)), 8 if is_fine else 32, pca=31),
            fisher(patches(normalize=False, whiten=False), 8 if is_fine else 16, pca=15),
            fisher(patches(), 8 if is_fine else 16, pca=15),
        ]
    parts = list(features) if isinstance(features, list | tuple) else [features]
    for position, part in enumerate(parts):
        if isinstance(part, Encoder):
            if part.features is None or part.levels or part.occupancy:
                raise ValueError(
                    "an encoder in features needs an extractor, and no levels or occupancy: "
                    "the regions take the place of its cells"
                )
        elif not hasattr(part, "extract"):
            raise ValueError(
                'features must be "auto", "deep", or encoders and extractors such as '
                f"BagOfWords(DenseSIFT()) and Textons(), not {part!r}"
            )
        elif not isinstance(part, DeepPatches):
            parts[position] = fisher(part, 16, pca=32)
    return parts


def block_shares(parts: int, has_position: bool, is_scribbled: bool) -> list[float]:
    """For each block of `RegionFeatures.describe`, its share in the distance within a class."""
    *views, tones, around, position = _SCRIBBLED_SHARES if is_scribbled else _SHARES
    return [view / parts for _ in range(parts) for view in views] + [
        tones,
        around,
        position * has_position,
    ]
