"""The features that `ImageClassifier` knows by name, and how "auto" chooses."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from sightkit._base.checks import check_choice
from sightkit.encoders.bag_of_words import BagOfWords
from sightkit.encoders.combined import CombinedFeatures
from sightkit.encoders.fisher_vector import FisherVector
from sightkit.encoders.vlad import VLAD
from sightkit.features.color_histogram import ColorHistogram
from sightkit.features.deep import DeepFeatures
from sightkit.features.dense_sift import DenseSIFT
from sightkit.features.gist import GIST
from sightkit.features.hog import HOG
from sightkit.features.lbp import LBP
from sightkit.features.patches import Patches
from sightkit.features.survey import has_color, survey, usual_size
from sightkit.features.textons import Textons
from sightkit.features.tiny_image import TinyImage
from sightkit.io.images import Pixels

# Photographs are shrunk to this. It bounds their time, and keeps patches a similar share of each.
_PHOTO_SIDE, _PYRAMID_SIDE = 400, 512
_THUMBNAIL_SIDE, _SMALL_SIDE = 48, 160
_FEWEST_CENTRES, _FEW_IMAGES = 32, 300
# Beyond these numbers of images, shorter codes keep the training rows within about 2 GB.
_MOST_WITH_PYRAMID, _MOST_WITH_ALL_COMPONENTS = 20_000, 90_000


class _Facts:
    """What a sample of the images shows. It is read only if a preset asks."""

    def __init__(self, images: Sequence[Any], seed: int) -> None:
        self._images, self.count, self.seed = images, len(images), seed

    @cached_property
    def sample(self) -> list[Pixels]:
        return survey(self._images, _PHOTO_SIDE)

    @cached_property
    def size(self) -> tuple[int, int]:
        return usual_size(self.sample)

    @cached_property
    def has_color(self) -> bool:
        return any(map(has_color, self.sample))

    @property
    def step(self) -> int:
        return 2 if max(self.size) <= _SMALL_SIDE else 4

    def centres(self, most: int) -> int:
        """Each should serve many images: the offsets of all of them from it sum to zero."""
        return min(most, max(_FEWEST_CENTRES, self.count))

    @property
    def aggregation(self) -> dict[str, Any]:
        """What the Fisher vectors and VLAD have in common."""
        return {
            "occupancy": 0.1 if self.count > _FEW_IMAGES else 0.4,
            "position": True,
            "max_side": _PHOTO_SIDE,
            "random_state": self.seed,
        }

    def sift(self) -> DenseSIFT:
        sizes = [size for size in (2, 4, 6, 8, 12) if 6 * size <= min(self.size)]
        return DenseSIFT(self.step, tuple(sizes) or (2,))


def _fisher(facts: _Facts) -> FisherVector:
    return FisherVector(
        facts.sift(),
        facts.centres(128 if facts.count <= _MOST_WITH_ALL_COMPONENTS else 32),
        pca=62,
        levels=int(facts.count <= _MOST_WITH_PYRAMID),
        **facts.aggregation,
    )


def _hog(facts: _Facts) -> HOG:
    if max(facts.size) <= _THUMBNAIL_SIDE:
        cell = max(1, round(max(facts.size) / 10))
        return HOG(cell, 12, variant="pyramid", levels=2, size=facts.size)
    width, height = (max(8, round(side * min(1, 128 / max(facts.size)))) for side in facts.size)
    return HOG(variant="felzenszwalb", size=(width, height))


def _for_thumbnails(facts: _Facts) -> tuple[list[tuple[Any, float]], str]:
    tiny = TinyImage(8 if facts.has_color else 14, color=facts.has_color, normalize=False)
    colors = (ColorHistogram(6), 0.4) if facts.has_color else (ColorHistogram(4), 0.02)
    return [
        (_hog(facts), 1),
        (tiny, 0.3),
        (LBP(), 0.1),
        colors,
    ], "a HOG pyramid, pixels, LBP and colours"


def _for_photographs(facts: _Facts) -> tuple[list[tuple[Any, float]], str]:
    patches = Patches(4 if facts.has_color else 6, facts.step, color=facts.has_color)
    parts: list[tuple[Any, float]] = [
        (
            FisherVector(patches, facts.centres(64), pca=30, **facts.aggregation),
            0.4 if facts.has_color else 0.2,
        ),
        (LBP(levels=1), 0.12),
        (ColorHistogram(6, levels=1, max_side=None), 0.2 if facts.has_color else 0.04),
    ]
    if not any(len(facts.sift().extract(pixels)) for pixels in facts.sample):
        return parts[1:], "LBP and colours, since there is no contrast for SIFT"
    return [(_fisher(facts), 1), *parts], "Fisher vectors of SIFT and of patches, LBP and colours"


_PRESETS: dict[str, Callable[[_Facts], Any]] = {
    "fisher": _fisher,
    "vlad": lambda f: VLAD(f.sift(), f.centres(128), pca=62, **f.aggregation),
    "spm": lambda f: BagOfWords(
        DenseSIFT(8), 400, levels=2, max_side=_PYRAMID_SIDE, random_state=f.seed
    ),
    "hog": _hog,
    "lbp": lambda _: LBP(levels=2, max_side=_PHOTO_SIDE),
    "gist": lambda _: GIST(),
    "textons": lambda f: BagOfWords(
        Textons(step=f.step, color=f.has_color),
        256,
        levels=1,
        max_side=_PHOTO_SIDE,
        random_state=f.seed,
    ),
    "color": lambda _: ColorHistogram(),
    "tiny": lambda f: TinyImage(color=f.has_color),
    "deep": lambda _: DeepFeatures(),
}


def choose(name: str, images: Sequence[Any], seed: int) -> tuple[Any, str]:
    """The transformer, and what to call it."""
    facts = _Facts(images, seed)
    if check_choice(name, "features", ["auto", *_PRESETS]) != "auto":
        return _PRESETS[name](facts), name
    side = max(facts.size)
    weighed, called = (_for_thumbnails if side <= _THUMBNAIL_SIDE else _for_photographs)(facts)
    parts, weights = zip(*weighed, strict=True)
    size = f"at least {side}" if side == _PHOTO_SIDE else "about {} x {}".format(*facts.size)
    reason = f"{facts.count:,} {'colour' if facts.has_color else 'grey'} images of {size} pixels"
    return CombinedFeatures(parts, weights, max_side=_PHOTO_SIDE), f"{called}, for {reason}"
