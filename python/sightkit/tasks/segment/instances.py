"""The mask of a detected object: its exemplars' masks, averaged and moved onto edges."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sightkit._base.extras import import_extra
from sightkit._base.masks import VOID, Masks, check_object_masks
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit.features.regions import Regions, enlarged, find_regions
from sightkit.io.images import Pixels, read_image
from sightkit.io.masks import check_mask_size, name_of, read_named_mask
from sightkit.io.sizes import upright_size
from sightkit.tasks.segment.smoothing import smooth

Stencils: TypeAlias = NDArray[np.uint8]

STENCIL_SIDE = 48

_MARGIN = 0.15  # Of a box's sides: the object may reach that far beyond it.
_CROP_SIDE, _REGION_SIZE = 128, 7
_DOUBT = 0.05  # That an exemplar's mask is wrong where it is sure.
_COLOUR_REACH = 12.0  # Grey levels within which regions are of one colour.
_COLOUR_WEIGHT, _SMOOTHING, _ROUNDS = 1.0, 1.0, 3
_MOST_BYTES = 2**33
_MOST_BOX = 4  # Times the area of its image.


def cut_stencils(images: Sequence[Any], boxes: list[Doubles], masks: Any) -> Stencils:
    """For every box, the part of its mask that lies in it, as a small square from 0 to 255."""
    import_extra("skimage", "all")
    if isinstance(masks, str) or not hasattr(masks, "__len__") or len(masks) != len(images):
        raise ValueError(f"masks must have one entry for each of the {len(images)} images")
    jobs = list(zip(count(), images, boxes, masks))
    return np.concatenate(list(map_items(_stencils_in, jobs, "Cutting out masks")))


def _stencils_in(job: tuple[int, Any, Doubles, Any]) -> Stencils:
    position, image, boxes, given = job
    stencils = np.zeros((len(boxes), STENCIL_SIDE, STENCIL_SIDE), np.uint8)
    if not len(boxes):
        return stencils
    shape, image = upright_size(image)[::-1], name_of(image, f"image {position}")
    masks = _each_mask(given, f"masks[{position}]", len(boxes))
    for stencil, box, (mask, name) in zip(stencils, boxes, masks, strict=True):
        check_mask_size(mask.shape, name, shape, image)
        low, high = np.floor(box[:2]), np.ceil(box[2:])
        if (
            (high - low).min() < 1
            or (high - low).prod() > _MOST_BOX * mask.size
            or (np.abs(box) > 2**30).any()
        ):
            continue  # No detector uses such a box.
        inside = Image.fromarray(mask).crop((*low, *high)).convert("L")
        if mask.any() and not inside.getbbox():
            raise ValueError(
                f"{name} has no pixel in its box {box.tolist()}; are they in one order?"
            )
        area = tuple(box - np.tile(low, 2))
        stencil[:] = np.asarray(inside.resize(stencil.shape, Image.Resampling.BILINEAR, area))
    return stencils


def _each_mask(given: Any, name: str, objects: int) -> Iterator[tuple[Masks, str]]:
    """With what to call it."""
    is_list = isinstance(given, list | tuple) and (not given or np.ndim(given[0]) != 1)
    if is_list or (isinstance(given, np.ndarray) and given.ndim == 3):
        if len(given) != objects:
            raise ValueError(f"{name} has {len(given)} masks for {objects} boxes")
        for number, one in enumerate(given):
            called = name_of(one, f"{name}[{number}]")
            yield check_object_masks(read_named_mask(one, called)[None], called)[0], called
        return
    name = name_of(given, name)
    numbers = read_named_mask(given, name)
    if objects == 1 and not (numbers % VOID).any():
        numbers = numbers // VOID  # Black and white.
    if (found := np.setdiff1d(numbers, [0, VOID]).tolist()) != [*range(1, objects + 1)]:
        raise ValueError(f"{name} must number its {objects} objects from 1, but has {found}")
    for number in found:
        yield numbers == number, f"{name}, object {number},"


def blank_masks(objects: int, pixels: Pixels) -> Masks:
    height, width = pixels.shape[:2]
    if objects * height * width > _MOST_BYTES:
        raise ValueError(
            f"{objects:,} masks of {width} × {height} pixels would take more than 8 GiB; "
            "raise min_score, or shrink the image"
        )
    return np.zeros((objects, height, width), bool)


def paint_mask(
    mask: Masks, pixels: Pixels, box: Doubles, stencils: Stencils, places: Doubles, weights: Doubles
) -> None:
    """Fill in `mask` around `box`, from stencils that matched at `places` with some weights."""
    margin = _MARGIN * (box[2:] - box[:2])
    low = np.floor(box[:2] - margin).clip(0).astype(int)
    high = np.minimum(np.ceil(box[2:] + margin), pixels.shape[1::-1]).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    crop = np.ascontiguousarray(pixels[window])
    small = read_image(crop, _CROP_SIDE)
    regions = find_regions(small, max(2, round(_REGION_SIZE * max(small.shape) / _CROP_SIDE)))
    xy = low + regions.xy * (high - low) / small.shape[1::-1]
    is_object = _refined(regions, _expected(xy, stencils, places, weights))
    mask[window] = is_object[enlarged(regions.map, regions.colours, regions.spreads, crop)]


def _expected(xy: Doubles, stencils: Stencils, places: Doubles, weights: Doubles) -> Doubles:
    """The weighted mean of the stencils at each point."""
    shares = (xy - places[:, None, :2]) / (places[:, None, 2:] - places[:, None, :2])
    x, y = np.moveaxis(np.floor(shares * STENCIL_SIDE).clip(-1, STENCIL_SIDE).astype(int) + 1, 2, 0)
    framed = np.pad(stencils, [(0, 0), (1, 1), (1, 1)])
    values = framed[np.arange(len(stencils))[:, None], y, x]
    mean: Doubles = np.average(values, axis=0, weights=weights) / 255
    return mean


def _refined(regions: Regions, expected: Doubles) -> Masks:
    """As GrabCut: the colours inside and outside are learned, the regions relabelled, and again."""
    prior = np.log((expected + _DOUBT) / (1 - expected + _DOUBT))
    gaps = ((regions.colours[:, None] - regions.colours) ** 2).sum(axis=2)
    likeness = regions.areas / (1 + gaps / _COLOUR_REACH**2) ** 2
    inside, odds = expected, prior
    for _ in range(_ROUNDS):
        within, without = ((likeness * share).sum(axis=1) + 1 for share in (inside, 1 - inside))
        scores = (prior + _COLOUR_WEIGHT * np.log(within / without))[:, None] * [0, 1]
        odds = np.diff(smooth(regions, scores.astype(np.float32), _SMOOTHING))[:, 0]
        inside = (1 + np.tanh(odds / 2)) / 2
    is_object: Masks = odds > 0 if (odds > 0).any() else expected >= expected.max() / 2
    return is_object
