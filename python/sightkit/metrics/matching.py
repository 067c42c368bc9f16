"""The one matcher of detections to objects. It sees only overlaps, so shapes may be of any kind.

Both VOC and COCO go through an image's detections of a class from the best down, and let each take
an object. Only that order is sequential: round r settles the r-th contender of every image and
class at once, at every threshold and for every choice of the objects that count.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sightkit._base.rows import Doubles, Ids

Flags: TypeAlias = NDArray[np.bool_]
# Overlaps of detections (rows) with objects (columns), after the numbers of the first of each.
Block: TypeAlias = tuple[int, int, Doubles]

MISS, HIT, IGNORED = 0, 1, 2


class Pairs(NamedTuple):
    """The entries of overlap matrices that are large enough to matter."""

    detections: Ids
    objects: Ids
    overlaps: Doubles

    def take(self, which: NDArray[Any]) -> "Pairs":
        return Pairs(self.detections[which], self.objects[which], self.overlaps[which])

    def largest(self) -> "Pairs":
        """One for each detection. Of equal overlaps, that with the earliest object."""
        ordered = self.take(np.lexsort((self.objects, -self.overlaps, self.detections)))
        return ordered.take(run_starts(ordered.detections))


def collect_pairs(blocks: Iterable[Block], least: float) -> Pairs:
    parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for first_detection, first_object, matrix in blocks:
        rows, columns = np.nonzero(matrix >= least)
        parts.append((rows + first_detection, columns + first_object, matrix[rows, columns]))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def run_starts(keys: Ids) -> Ids:
    """Where each run of equal keys begins. Keys are not negative."""
    return np.flatnonzero(np.diff(keys, prepend=-1))


def places_in_groups(groups: Ids) -> Ids:
    """For each item, how many earlier ones are in its group."""
    order, places = np.argsort(groups, kind="stable"), np.empty_like(groups)
    starts = run_starts(groups[order])
    places[order] = np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))
    return places


def match(
    pairs: Pairs, groups: Ids, counts: Flags, is_shared: Flags, thresholds: Doubles
) -> NDArray[np.int8]:
    """MISS, HIT or IGNORED, as detections × choices × thresholds.

    A detection takes the free object that it overlaps most, preferring those that count, and of
    equals the last. If it takes one that does not count, it is ignored.

    Parameters
    ----------
    pairs
        What each detection may take. Within a group, better detections have lower numbers.
    groups
        For each detection. Those of different groups have no object in common.
    counts : objects × choices
    is_shared
        For each object, whether it stays free however often it is taken.
    """
    settings = (counts.shape[1], len(thresholds))
    outcomes = np.full((len(groups), *settings), MISS, np.int8)
    is_free = np.ones((len(counts), *settings), bool)
    pairs = pairs.take(pairs.overlaps >= thresholds.min())
    contenders, inverse = np.unique(pairs.detections, return_inverse=True)
    rounds = places_in_groups(groups[contenders])[inverse]
    order = np.lexsort((pairs.objects, pairs.overlaps, pairs.detections, rounds))
    for start, stop in pairwise([*run_starts(rounds[order]), len(order)]):
        detections, objects, overlaps = pairs.take(order[start:stop])
        # A pair's merit is its place from 1, raised above all places if its object counts.
        size, firsts = len(objects), run_starts(detections)
        merits = (np.arange(1, size + 1)[:, None] + size * counts[objects]).astype(np.int32)
        is_open = is_free[objects] & (overlaps[:, None, None] >= thresholds)
        best = np.maximum.reduceat(merits[:, :, None] * is_open, firsts)
        outcomes[detections[firsts]] = np.where(best > size, HIT, np.where(best, IGNORED, MISS))
        is_taken = merits[:, :, None] == np.repeat(best, np.diff(firsts, append=size), axis=0)
        is_free[objects] &= ~is_taken | is_shared[objects, None, None]
    return outcomes
