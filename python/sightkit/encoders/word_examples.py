"""The places in images that are most like each visual word."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.quantize import quantize
from sightkit.encoders.base import Encoder
from sightkit.features.dense_sift import DenseSIFT
from sightkit.features.local import LocalFeatures
from sightkit.features.patches import Patches
from sightkit.features.resizing import with_channels
from sightkit.features.textons import Textons
from sightkit.io.images import Pixels, read_image

_DESCRIPTORS_PER_IMAGE = 2000
_SIDE_KEPT = 1024  # Pixels. It bounds the memory of an encoder that shrinks nothing.
_SIFT_CELLS, _TEXTON_SCALES, _KEYPOINT_SCALES = 4, 4, 12  # The side of a patch in those units.


class WordExamples(NamedTuple):
    """What one image offers: for each word that it has, the patch nearest to the word's centre."""

    pixels: Pixels  # Grey, if the extractor sees no colour.
    words: Ids
    counts: Ids  # Of the word among the sampled descriptors.
    distances: Doubles
    boxes: Doubles  # In `pixels`.


def find_encoder(model: Any) -> Encoder | None:
    """The first encoder of images in a fitted model."""
    if isinstance(model, Encoder):
        return None if model.features is None else model
    parts = getattr(model, "parts_", None) or [getattr(model, "features_", None)]
    found = (find_encoder(part) for part in parts if part is not None)
    return next(filter(None, found), None)


def word_examples(encoder: Encoder, images: Sequence[Any]) -> list[WordExamples]:
    """Images without features are left out."""
    encoder._derived()
    found = map_items(lambda image: _examples_in(encoder, image), images, "Finding words")
    return [own for own in found if own is not None]


def _examples_in(encoder: Encoder, image: Any) -> WordExamples | None:
    pixels = read_image(image, encoder.max_side)
    if not len(local := encoder._local_features(pixels)):
        return None
    chosen = np.random.default_rng(0).permutation(len(local))[:_DESCRIPTORS_PER_IMAGE]
    rows, xy = local.descriptors[chosen].astype(np.float32), local.xy[chosen]
    rows = encoder._placed(encoder._projected(rows), xy / local.image_size)
    mixture = getattr(encoder, "mixture_", None)
    centres = mixture.means_ if mixture else encoder.vocabulary_
    words = mixture.predict(rows) if mixture else quantize(rows, centres)
    distances = np.linalg.norm(rows - centres[words], axis=1)
    order = np.argsort(distances, kind="stable")
    present, firsts, counts = np.unique(words[order], return_index=True, return_counts=True)
    best, kept = order[firsts], read_image(pixels, _SIDE_KEPT)
    kept = with_channels(kept, bool(getattr(encoder.features, "color", True)))
    halves = _patch_sides(encoder.features, local)[chosen[best], None] / 2
    size = np.tile(kept.shape[1::-1], 2)
    boxes = np.hstack([xy[best] - halves, xy[best] + halves]) / np.tile(local.image_size, 2)
    return WordExamples(kept, present, counts, distances[best], boxes.clip(0, 1) * size)


def _patch_sides(extractor: Any, local: LocalFeatures) -> Doubles:
    """The side of what each descriptor describes. Failing all else, their spacing."""
    sides: Any = math.sqrt(math.prod(local.image_size) / len(local))
    if local.scales is not None:
        sides = _KEYPOINT_SCALES * np.asarray(local.scales)
    elif isinstance(extractor, DenseSIFT):  # Each bin size has its own grid, in reading order.
        places = local.xy @ np.array([1.0, local.image_size[0]])
        grids = np.cumsum(np.diff(places, prepend=-1) <= 0)
        sides = _SIFT_CELLS * np.ravel(extractor.bin_sizes)[grids]
    elif isinstance(extractor, Patches):
        sides = extractor.size
    elif isinstance(extractor, Textons):
        sides = _TEXTON_SCALES * np.max(extractor.scales)
    return np.full(len(local), sides, float)
