"""VOC's and COCO's figures from overlaps, with curves and the kind of each false positive.

VOC's rules are those of its development kit, and COCO's those of pycocotools. Equal scores rank by
image, and within an image in the order given. The kinds of error follow Hoiem, Chodpathumwan and
Dai, "Diagnosing error in object detectors", 2012.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.checks import check_choice, check_whole
from sightkit._base.rows import Doubles, Ids
from sightkit.metrics.matching import (
    HIT,
    IGNORED,
    MISS,
    Block,
    Flags,
    Pairs,
    collect_pairs,
    match,
    places_in_groups,
)
from sightkit.metrics.ranking import PROTOCOLS, interpolated_precision

_OUTCOMES = np.array(["background", "hit", "ignored", "near miss", "duplicate", "wrong class"])
_NEAR_MISS, _DUPLICATE, _WRONG_CLASS = 3, 4, 5
_ERRORS = (_NEAR_MISS, _DUPLICATE, _WRONG_CLASS, MISS)
_ENOUGH = 0.5
_NEAR = 0.1  # A false positive that overlaps nothing this much is on the background.
_COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_AT_75 = 5
_COCO_AREAS = np.array([[0, 1e5], [0, 32], [32, 96], [96, 1e5]]) ** 2  # All, then "sml".
_COCO_LIMIT = 100
_COCO_LOWER_LIMITS = (1, 10)


class Objects(NamedTuple):
    """What is there, in all images together."""

    classes: Ids
    areas: Doubles
    difficult: Flags
    crowd: Flags


class Found(NamedTuple):
    """The detections of all images together, image after image."""

    images: Ids
    classes: Ids
    areas: Doubles
    scores: Doubles


@dataclass(frozen=True, eq=False)
class ClassScores:
    """How well one class was found. All but `ap` is at an overlap of 0.5.

    Attributes
    ----------
    objects : int
        Without difficult ones and crowds. If there are none, AP and recall are NaN.
    ap, ap50 : float
    scores, precision, recall : arrays
        The curve: a point for each hit or false positive, from the best score down.
    errors : dict
        The number of false positives of each kind.
    """

    objects: int
    ap: float
    ap50: float
    scores: Doubles
    precision: Doubles
    recall: Doubles
    errors: dict[str, int]


@dataclass(frozen=True, eq=False)
class DetectionScores:
    """How well detections agree with the truth. `scores["AP50"]` is one of the figures.

    Attributes
    ----------
    protocol : str
    figures : dict
        "AP" and "AP50", and for COCO its other ten. One that no object counts towards is NaN.
    classes : dict
        The `ClassScores` of each label.
    errors : dict
        How many false positives are a "near miss", a "duplicate", a "wrong class" or "background".
    outcomes : list of arrays of str
        For each image and detection: "hit", "ignored", or the kind of false positive.
    """

    protocol: str
    figures: dict[str, float]
    classes: dict[Any, ClassScores]
    errors: dict[str, int]
    outcomes: list[NDArray[np.str_]]

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure]

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3f}" for name, value in self.figures.items())
        return f"DetectionScores({self.protocol}: {figures})"


def score_overlaps(
    found: Found,
    objects: Objects,
    blocks: Iterable[Block],
    names: Sequence[Any],
    n_images: int,
    protocol: str,
    max_detections: int | None,
) -> DetectionScores:
    """`blocks` has the overlaps within each image, whatever the classes. `names` has the labels.

    The overlap with a crowd is the share of the detection that lies in it.
    """
    is_coco = check_choice(protocol, "protocol", PROTOCOLS) == "coco"
    limit = _COCO_LIMIT if is_coco else len(found.scores)
    if max_detections is not None:
        limit = check_whole(max_detections, "max_detections", 1)
    order = np.lexsort((-found.scores, found.classes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    ranked = Found._make(column[order] for column in found)
    pairs = collect_pairs(blocks, _NEAR)
    pairs = pairs._replace(detections=ranks[pairs.detections])
    groups = ranked.images * len(names) + ranked.classes
    places = places_in_groups(groups)

    is_alike = ranked.classes[pairs.detections] == objects.classes[pairs.objects]
    alike = pairs.take(is_alike & (places[pairs.detections] < limit))
    outcomes, counts = (_match_coco if is_coco else _match_voc)(alike, groups, ranked, objects)
    outcomes[places >= limit] = IGNORED
    kinds = _diagnose(outcomes[:, 0, 0], pairs, alike, ranked.classes, objects.classes)

    totals = np.stack([np.bincount(objects.classes[c], minlength=len(names)) for c in counts.T], 1)
    precisions = np.full((len(names), *outcomes.shape[1:]), np.nan)
    classes = {}
    bounds = np.searchsorted(ranked.classes, np.arange(len(names) + 1))
    for number, (start, stop) in enumerate(pairwise(bounds)):
        for choice in np.flatnonzero(totals[number]):
            at_hits = _precision_at_hits(outcomes[start:stop, choice].T, totals[number, choice])
            precisions[number, choice] = interpolated_precision(at_hits, protocol)
        classes[names[number]] = _describe_class(
            kinds[start:stop], ranked.scores[start:stop], totals[number, 0], precisions[number, 0]
        )
    figures = {"AP": _mean(precisions[:, 0]), "AP50": _mean(precisions[:, 0, 0])}
    if is_coco:
        figures["AP75"] = _mean(precisions[:, 0, _AT_75])
        figures |= {f"AP{size}": _mean(precisions[:, i]) for i, size in enumerate("sml", 1)}
        shares = (outcomes == HIT).sum(axis=2) / len(_COCO_THRESHOLDS)
        recalls = {f"AR{n}": shares[:, 0] * (places < n) for n in _COCO_LOWER_LIMITS if n < limit}
        recalls[f"AR{limit}"] = shares[:, 0]
        for name, hits in recalls.items():
            figures[name] = _mean_recall(hits, ranked.classes, totals[:, 0])
        for i, size in enumerate("sml", 1):
            figures[f"AR{size}"] = _mean_recall(shares[:, i], ranked.classes, totals[:, i])
    words, ends = _OUTCOMES[kinds[ranks]], np.searchsorted(found.images, np.arange(n_images + 1))
    by_image = [words[start:stop] for start, stop in pairwise(ends)]
    return DetectionScores(protocol, figures, classes, _count_errors(kinds), by_image)


def _match_voc(
    pairs: Pairs, groups: Ids, found: Found, objects: Objects
) -> tuple[NDArray[np.int8], Flags]:
    """A detection may take only the object that it overlaps most. Failing that, a crowd."""
    in_crowd, is_aside = objects.crowd[pairs.objects], objects.difficult | objects.crowd
    parts = zip(pairs.take(~in_crowd).largest(), pairs.take(in_crowd), strict=True)
    pairs, counts = Pairs._make(map(np.concatenate, parts)), ~is_aside[:, None]
    return match(pairs, groups, counts, is_aside, np.array([_ENOUGH])), counts


def _match_coco(
    pairs: Pairs, groups: Ids, found: Found, objects: Objects
) -> tuple[NDArray[np.int8], Flags]:
    """In each range of areas, other objects do not count, and nor do misses of another size."""

    def within(areas: Doubles) -> Flags:
        least, most = _COCO_AREAS.T
        inside: Flags = (areas[:, None] >= least) & (areas[:, None] <= most)
        return inside

    is_aside = objects.difficult | objects.crowd
    counts = within(objects.areas) & ~is_aside[:, None]
    outcomes = match(pairs, groups, counts, is_aside, _COCO_THRESHOLDS)
    outcomes += ((outcomes == MISS) & ~within(found.areas)[:, :, None]) * np.int8(IGNORED)
    return outcomes, counts


def _diagnose(
    outcomes: NDArray[np.int8], pairs: Pairs, alike: Pairs, classes: Ids, object_classes: Ids
) -> NDArray[np.int8]:
    """A miss with enough overlap came too late. Any other is named for what it overlaps most."""
    kinds, nearest = np.full_like(outcomes, MISS), pairs.largest()
    is_alike = classes[nearest.detections] == object_classes[nearest.objects]
    kinds[nearest.detections] = np.where(is_alike, _NEAR_MISS, _WRONG_CLASS)
    kinds[alike.detections[alike.overlaps >= _ENOUGH]] = _DUPLICATE
    return np.where(outcomes == MISS, kinds, outcomes)


def _precision_at_hits(outcomes: NDArray[np.int8], total: int) -> Doubles:
    """From thresholds × ranked detections to thresholds × objects."""
    outcomes = np.ascontiguousarray(outcomes)
    rows, columns = np.nonzero(outcomes == HIT)
    earlier = np.arange(len(rows)) - np.searchsorted(rows, rows)
    at_hits = np.zeros((len(outcomes), total))
    counted = np.cumsum(outcomes != IGNORED, axis=1, dtype=np.int32)
    at_hits[rows, earlier] = (earlier + 1) / counted[rows, columns]
    return at_hits


def _describe_class(
    kinds: NDArray[np.int8], scores: Doubles, total: int, precisions: Doubles
) -> ClassScores:
    counted = kinds != IGNORED
    hits = np.cumsum(kinds[counted] == HIT)
    return ClassScores(
        objects=int(total),
        ap=float(precisions.mean()),
        ap50=float(precisions[0]),
        scores=scores[counted],
        precision=hits / np.arange(1, len(hits) + 1),
        recall=hits / (total or np.nan),
        errors=_count_errors(kinds),
    )


def _count_errors(kinds: NDArray[np.int8]) -> dict[str, int]:
    numbers = np.bincount(kinds, minlength=len(_OUTCOMES))
    return {str(_OUTCOMES[kind]): int(numbers[kind]) for kind in _ERRORS}


def _mean_recall(hits: Doubles, classes: Ids, totals: Ids) -> float:
    return _mean(np.bincount(classes, hits, len(totals)) / np.where(totals, totals, np.nan))


def _mean(values: Doubles) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else math.nan
