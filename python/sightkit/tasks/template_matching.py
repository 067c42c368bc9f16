"""Finds a template in an image by normalised correlation (Lewis, "Fast Template Matching", 1995).

With each channel's mean taken from the template t and from the window w under it,

    score = t·w / (‖t‖ ‖w‖),  or 0 where either is flat.

As t sums to zero, t·w needs no window means, and is one correlation: it is done by FFT, a tile at a
time. ‖w‖ comes from sums in integers. In floats it would be rounding noise on flat areas, and
dividing by that gives high scores where there is nothing.
"""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from sightkit import _native
from sightkit._base.boxes import Detections, suppress
from sightkit._base.checks import check_number
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Floats
from sightkit.features.resizing import with_channels
from sightkit.io.images import ImageSource, Pixels, read_image, resized

_TILE_SIDE = 384  # A tile this large stays in the cache.
_TEMPLATES_PER_TILE = 4  # Along a side. Tiles overlap by one template, and that work is done twice.
_PIXELS_WORTH_THREADS = 100_000
# Measured on stripes of full contrast, t·w in float32 errs by half this × ‖t‖ × √(its pixels).
_FLOAT32_ERROR = 2e-4
_SCORE_TOLERANCE = 0.01


class _Peaks(NamedTuple):
    boxes: Doubles
    scores: Doubles
    scales: Doubles


@dataclass(frozen=True, eq=False)
class TemplateMatch:
    """Where a template fits best, and how well it fits everywhere.

    Attributes
    ----------
    box : array of 4
        (x0, y0, x1, y1), in the pixels of the upright image.
    score : float
        From −1 to 1. It is 1 where the image is the template, up to brightness and contrast.
    scale : float
        Which of `scales` fitted best.
    scores : array, (H − h + 1) × (W − w + 1)
        At that scale, `scores[y, x]` is for the box whose top left corner is (x, y).
    """

    box: Doubles
    score: float
    scale: float
    scores: Floats = field(repr=False)
    _at_other_scales: list[_Peaks] = field(repr=False)

    def matches(self, min_score: float = 0.8, max_overlap: float = 0.1) -> Detections:
        """Every peak of at least `min_score`, at any scale, best first. Its label is its scale.

        One whose intersection over union with a better one exceeds `max_overlap` is left out.
        """
        min_score = check_number(min_score, "min_score", 0)
        max_overlap = check_number(max_overlap, "max_overlap", 0)
        peaks = zip(self._peaks(), *self._at_other_scales, strict=True)
        found = Detections(*(np.concatenate(column) for column in peaks))
        found = found[found.scores >= min_score]
        return found[suppress(found.boxes, found.scores, max_overlap=max_overlap)]

    def _peaks(self) -> _Peaks:
        """The positive scores that no neighbour beats."""
        (height, width), around = self.scores.shape, np.pad(self.scores, 1)
        is_peak = self.scores > 0
        for down, right in product(range(3), repeat=2):
            is_peak &= self.scores >= around[down : down + height, right : right + width]
        y, x = np.divmod(np.flatnonzero(is_peak), width)
        corners = np.column_stack([x, y])
        boxes = np.hstack([corners, corners + (self.box[2:] - self.box[:2])])
        return _Peaks(boxes, self.scores[y, x].astype(np.float64), np.full(len(y), self.scale))


def match_template(
    image: ImageSource, template: ImageSource, scales: ArrayLike = 1.0
) -> TemplateMatch:
    """Slide `template` over `image`, and score each place by zero-mean normalised correlation.

    Colour counts if both have it. Where the image or the template is flat, the score is 0.

    Parameters
    ----------
    image, template : path, PIL image or array
    scales : number or sequence of numbers
        Factors to resize the template by, such as `np.geomspace(0.5, 2, 15)`. Those that make it
        larger than the image are left out.
    """
    pixels, pattern = read_image(image), read_image(template)
    color = pixels.ndim == pattern.ndim == 3
    pixels, pattern = with_channels(pixels, color), with_channels(pattern, color)
    best, others = None, list[_Peaks]()
    for (width, height), scale in _sizes(pixels, pattern, scales).items():
        scores = _score_map(pixels, resized([pattern], (width, height), color)[0])
        y, x = divmod(int(scores.argmax()), scores.shape[1])
        box = np.array([x, y, x + width, y + height], np.float64)
        match = TemplateMatch(box, float(scores[y, x]), scale, scores, others)
        if best is None:
            best = match
            continue
        best, worse = (match, best) if match.score > best.score else (best, match)
        others.append(worse._peaks())  # Far smaller than its map.
    assert best is not None
    return best


def _sizes(pixels: Pixels, pattern: Pixels, scales: ArrayLike) -> dict[tuple[int, int], float]:
    """Each (width, height) of the template that fits in the image, and its scale."""
    factors = [check_number(s, "each of scales", 0, above=True) for s in np.ravel(scales).tolist()]
    if not factors:
        raise ValueError("scales must hold at least one number")
    own, room = pattern.shape[1::-1], pixels.shape[1::-1]
    sizes: dict[tuple[int, int], float] = {}
    for scale in factors:
        width, height = (max(1, round(min(side * scale, 2**31))) for side in own)
        if width <= room[0] and height <= room[1]:
            sizes.setdefault((width, height), scale)
    if not sizes:
        scaled = "" if factors == [1] else f" at every scale down to {min(factors):g}"
        raise ValueError(
            f"the template ({own[0]} × {own[1]}) is larger than the image ({room[0]} × {room[1]})"
            f"{scaled}; give the image first, or shrink the template with scales"
        )
    return sizes


def _score_map(pixels: Pixels, pattern: Pixels) -> Floats:
    image, template = (np.atleast_3d(p).transpose(2, 0, 1) for p in (pixels, pattern))
    (_, height, width), (_, all_rows, all_columns) = template.shape, image.shape
    scores = np.zeros((all_rows - height + 1, all_columns - width + 1), np.float32)
    weights = template.astype(np.float64, order="C")
    weights -= weights.mean(axis=(1, 2), keepdims=True)
    if not weights.any():
        return scores
    weights *= math.sqrt(height * width / np.square(weights).sum())
    shape = _tile_side(all_rows, height), _tile_side(all_columns, width)
    rows, columns = shape[0] - height + 1, shape[1] - width + 1
    spectrum = _spectrum(weights.astype(np.float32), shape).conj()
    least_spread = _FLOAT32_ERROR / _SCORE_TOLERANCE * height * width

    def score_tile(corner: tuple[int, int]) -> None:
        y, x = corner
        tile = np.ascontiguousarray(image[:, y : y + shape[0], x : x + shape[1]])
        spreads = _spreads(tile, height, width)
        if spreads.min() >= least_spread:
            products = _correlate(tile, spectrum, shape, len(spreads))
        else:  # A nearly flat window would magnify float32's error.
            products = _correlate(tile, _spectrum(weights, shape).conj(), shape, len(spreads))
        part = scores[y : y + rows, x : x + columns]
        np.divide(products[:, : part.shape[1]], spreads, out=part)
        part.clip(-1, 1, out=part)

    corners = product(range(0, len(scores), rows), range(0, scores.shape[1], columns))
    list(map_items(score_tile, list(corners), "Matching the template"))
    return scores


def _tile_side(image: int, template: int) -> int:
    """A fast length for the FFT, such that equal tiles cover the image with little to spare."""
    places = image - template + 1
    tiles = math.ceil(places / (max(_TILE_SIDE, _TEMPLATES_PER_TILE * template) - template))
    return int(fft.next_fast_len(math.ceil(places / tiles) + template - 1, real=True))


def _workers(shape: tuple[int, int]) -> int:
    return _native.core.num_threads() if math.prod(shape) >= _PIXELS_WORTH_THREADS else 1


def _spectrum(planes: NDArray[Any], shape: tuple[int, int]) -> Any:
    """An axis at a time, so that the rows of padding are not transformed."""
    workers = _workers(shape)
    along_rows = fft.rfft(planes, shape[1], workers=workers)
    return fft.fft(along_rows, shape[0], axis=1, overwrite_x=True, workers=workers)


def _correlate(tile: Pixels, spectrum: Any, shape: tuple[int, int], rows: int) -> Any:
    """The first rows of the circular correlation, summed over channels, in `spectrum`'s type."""
    # Centring changes no product, and lessens the rounding.
    products = _spectrum(np.subtract(tile, 128, dtype=spectrum.real.dtype), shape)
    workers = _workers(shape)
    products *= spectrum
    for channel in products[1:]:
        products[0] += channel
    along_rows = fft.ifft(products[0], axis=0, overwrite_x=True, workers=workers)
    return fft.irfft(along_rows[:rows], shape[1], workers=workers)


def _spreads(tile: Pixels, height: int, width: int) -> Floats:
    """√(height × width) ‖w‖ for each window, and infinity for a flat one."""
    channels, rows, columns = tile.shape
    count = height * width
    kind = np.uint32 if count * channels * 255**2 < 2**32 else np.uint64
    planes: NDArray[Any] = tile.reshape(channels, -1).astype(kind)

    def window_sums(plane: NDArray[Any]) -> Doubles:
        return _run_sums(_run_sums(plane, height, columns), width, 1).astype(np.float64)

    variances = window_sums(np.einsum("ci,ci->i", planes, planes))
    variances *= count
    for plane in planes:
        sums = window_sums(plane)
        variances -= np.square(sums, out=sums)
    spreads = np.full((rows - height + 1, columns), np.inf, np.float32)
    flattened = spreads.ravel()[: len(variances)]
    flattened[:] = variances
    # One pixel off by one level gives count − 1, which is far above float64's error.
    flattened[flattened < count / 4] = np.inf
    return np.sqrt(spreads, out=spreads)[:, : columns - width + 1]


def _run_sums(values: NDArray[Any], length: int, stride: int) -> NDArray[Any]:
    """The sum of `length` values, `stride` apart, from each start.

    Doubling the runs takes a few vectorised additions, which beat one serial `cumsum`.
    """
    sums, run = values, 1
    for digit in f"{length:b}"[1:]:
        sums = sums[: -run * stride] + sums[run * stride :]
        run *= 2
        if digit == "1":
            sums = sums[:-stride]
            sums += values[run * stride :]
            run += 1
    return sums
