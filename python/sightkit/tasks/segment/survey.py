"""A segmenter's training data, and the scale at which to work on it."""

import math
from functools import partial
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sightkit._base.masks import VOID, LabelMap
from sightkit._base.parallel import Groups, map_items
from sightkit._base.rows import Ids
from sightkit.features.regions import find_regions
from sightkit.features.resizing import with_channels
from sightkit.features.survey import has_color
from sightkit.io.images import Pixels, check_images, read_image
from sightkit.io.masks import ColourCode, check_mask_size, name_of, read_named_mask
from sightkit.tasks.segment.tiles import Tile, cut

MANY_IMAGES = 10  # With fewer, nothing can be learned of whole images.

_IMAGES_SURVEYED, _TILES_SAMPLED, _TILES_TRIED = 48, 48, 8
_PIXELS_SURVEYED, _IMAGES_AT_ONCE = 100_000_000, 8
_PHOTO_SIDE = 320
_REGION_SIZES = (16, 10, 6, 4)
_REGIONS_ACROSS = 64  # At least, for scribbles: they do not show how fine the objects are.
_SCRIBBLED_SIZE = 6  # Finer regions than this were no better.
_PURITY = 0.9  # The class accuracy that the best labelling of the regions must reach.
_SCRIBBLED = 0.25  # Less than this share of the pixels has a label.
_SEEN_EVERYWHERE = 0.6  # The share of the images, above which a class says little about them.


class Example(NamedTuple):
    number: int
    image: Any
    mask: Any
    colors: ColourCode | None

    def read(self) -> tuple[Pixels, LabelMap]:
        name = name_of(self.mask, f"mask {self.number}")
        pixels, labels = read_image(self.image), read_named_mask(self.mask, name, self.colors)
        image = name_of(self.image, f"image {self.number}")
        check_mask_size(labels.shape, name, pixels.shape[:2], image)
        return pixels, labels


class Scale(NamedTuple):
    max_side: int | None
    region_size: int
    usual_shape: tuple[int, int] | None = None  # Images shrink by the factor that this one does.

    def shrunk(self, pixels: Pixels) -> Pixels:
        side, shape, usual = self.max_side, pixels.shape[:2], self.usual_shape
        if side and usual and not _is_same_frame(shape, usual):
            side = max(1, round(side * max(shape) / max(usual)))
        return read_image(pixels, side)


def _is_same_frame(shape: tuple[int, ...], usual: tuple[int, int]) -> bool:
    """A resized photograph keeps its proportions, to a pixel. Square ones tell nothing."""
    (short, long), (usual_short, usual_long) = sorted(shape), sorted(usual)
    return usual_short < usual_long and abs(short - long * usual_short / usual_long) <= 1


def check_examples(images: Any, masks: Any, colors: ColourCode | None) -> list[Example]:
    images = check_images(images)
    if isinstance(masks, np.ndarray) and masks.ndim == 2:
        raise ValueError("masks must be a sequence of masks: put a single one in a list")
    if isinstance(masks, str) or not hasattr(masks, "__len__") or len(masks) != len(images):
        raise ValueError(f"masks must hold one mask for each of the {len(images):,} images")
    return list(map(Example, count(), images, masks, repeat(colors)))


def labelled_tiles(pixels: Pixels, labels: LabelMap, scale: Scale, color: bool) -> list[Tile]:
    """The tiles of the image at its working size that have a label in their core."""
    pixels = with_channels(scale.shrunk(pixels), color)
    if labels.shape != pixels.shape[:2]:
        labels = _shrunk(labels, pixels.shape[0], pixels.shape[1])
    tiles = cut(pixels, labels, scale.region_size)
    return [tile for tile in tiles if labels[tile.core_in_image].min() != VOID]


def _shrunk(labels: LabelMap, height: int, width: int) -> LabelMap:
    """By nearest neighbour, but any label beats none, so that a thin scribble is not lost."""
    nearest = np.asarray(Image.fromarray(labels).resize((width, height), Image.Resampling.NEAREST))
    for axis, side in enumerate((height, width)):
        labels = np.minimum.reduceat(labels, np.arange(side) * labels.shape[axis] // side, axis)
    return np.where(nearest == VOID, labels, nearest)


class Survey:
    """What some of the examples, from all along the list, show."""

    def __init__(self, examples: list[Example], generator: np.random.Generator) -> None:
        self._generator, self._pairs = generator, list[tuple[Pixels, LabelMap]]()
        order = generator.permutation(len(examples)).tolist()
        # A few at a time, since they may be large.
        for group in Groups([examples[i] for i in order], _IMAGES_AT_ONCE):
            for pixels, labels in map_items(Example.read, group, "Looking at images"):
                if labels.min() != VOID and not self._has_enough():
                    self._pairs.append((pixels, labels))
            if self._has_enough():
                break
        if not self._pairs:
            raise ValueError('no pixel has a label: every mask is all 255, which means "ignore"')
        areas = np.array([Image.fromarray(labels).histogram() for _, labels in self._pairs])
        is_seen = areas[:, :VOID] > 0
        shapes = np.array([labels.shape for _, labels in self._pairs])
        self.side = int(np.median(shapes.max(axis=1)))
        self._shape = self._pairs[0][1].shape[0], self._pairs[0][1].shape[1]
        self.has_color = any(has_color(pixels) for pixels, _ in self._pairs)
        self.is_scribbled = bool(areas[:, VOID].sum() > (1 - _SCRIBBLED) * areas.sum())
        self.is_many = len(examples) >= MANY_IMAGES
        classes_vary = is_seen[:, is_seen.any(axis=0)].mean() < _SEEN_EVERYWHERE
        # Pictures of whole scenes, as against crops of one specimen at one magnification.
        self._are_scenes = self.is_many and (classes_vary or np.ptp(shapes, axis=0).any())

    def choose_scale(self, max_side: Any, region_size: Any) -> Scale:
        """The coarsest scale whose regions can follow the masks, within what is not "auto"."""
        sizes = [region_size] if region_size != "auto" else list(_REGION_SIZES)
        sides = [max_side]
        if max_side == "auto":
            sides = [_PHOTO_SIDE << n for n in range(16) if _PHOTO_SIDE << n < self.side]
            sides = [
                *sides * self.is_many,
                max(self.side, _PHOTO_SIDE) if self._are_scenes else None,
            ]
        if self.is_scribbled and not self._are_scenes:
            sides = sides[-1:]
            most = min(self.side, sides[0] or self.side) / _REGIONS_ACROSS
            sizes = [size for size in sizes if size <= max(most, _SCRIBBLED_SIZE)] or sizes
        usual = self._shape if max_side == "auto" and not self._are_scenes else None
        scales = [Scale(side, sizes[0], usual) for side in sides]
        scales += [Scale(sides[-1], size, usual) for size in sizes[1:]]
        return next((scale for scale in scales[:-1] if self._purity(scale) >= _PURITY), scales[-1])

    def sample(self, scale: Scale, count: int = _TILES_SAMPLED) -> list[Tile]:
        each = math.ceil(count / len(self._pairs))
        tiles: list[Tile] = []
        for own in map_items(
            lambda pair: labelled_tiles(*pair, scale, self.has_color),
            self._pairs[:count],
            "Cutting tiles",
        ):
            tiles += [own[i] for i in self._generator.permutation(len(own))[:each]]
        return tiles

    def _has_enough(self) -> bool:
        held = sum(labels.size for _, labels in self._pairs)
        return held >= _PIXELS_SURVEYED or len(self._pairs) == _IMAGES_SURVEYED

    def _purity(self, scale: Scale) -> float:
        tiles = self.sample(scale, _TILES_TRIED)
        counted = map_items(partial(_count_reachable, scale.region_size), tiles, "Choosing a scale")
        reached, areas = np.sum(list(counted), axis=0)
        return float(np.mean(reached[areas > 0] / areas[areas > 0]))


def _count_reachable(size: int, tile: Tile) -> Ids:
    """For each class, its pixels in regions where it is the commonest, and all its pixels."""
    assert tile.labels is not None
    counts = find_regions(np.ascontiguousarray(tile.pixels), size).tally(tile.labels, VOID + 1)
    counts = counts[:, :VOID]
    reached = np.bincount(counts.argmax(axis=1), counts.max(axis=1), VOID)
    return np.stack([reached, counts.sum(axis=0)]).astype(np.int64)
