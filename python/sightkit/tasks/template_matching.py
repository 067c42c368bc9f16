"""Finds a template in an image, at one scale or several. `match/correlation.h` gives the scores."""

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sightkit import _native
from sightkit._base.boxes import Detections, suppress
from sightkit._base.checks import check_number
from sightkit._base.rows import Doubles, Floats
from sightkit.features.resizing import with_channels
from sightkit.io.images import ImageSource, Pixels, read_image, resized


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
        scores = _native.core.match_template(pixels, resized([pattern], (width, height), color)[0])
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
