"""The parts of a pose model, from the keypoints alone: their tree, their size and their types."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.kmeans import KMeans
from sightkit.arrays.structures.spanning_tree import (
    Edges,
    check_pairs,
    hang_tree,
    offset_moments,
    spring_costs,
)
from sightkit.metrics.keypoints import extents
from sightkit.tasks.scanning.template import CHANNELS, Template

PART_CELLS = 5  # A side of each filter.

_OBJECT_CELLS = (12, 36)  # The least and the most along an object's longer side.
_PIXELS_PER_CELL = 3.5  # That a typical object should bring.
_SPACING = 3.5  # Cells between neighbouring parts along a limb.
_MOST_BETWEEN = 2  # Parts on a limb.
_UNSHORTENED = 75  # The percentile of an object's limbs that is taken to lie in the image's plane.
_LEAST_VIEWS = 100  # For each type.
_FIRST_SPRING = (0.08, 0, 0.08, 0)
_FIRST_BIAS = 0.1  # Times the logarithm of how often two types go together.
_REACH = 4


class Layout(NamedTuple):
    """Each part lies on a keypoint, or on the way from its parent keypoint to one."""

    parents: Ids
    ends: Ids  # Parts × 2: the keypoints before and after it.
    shares: Doubles  # Of the way between those.

    @property
    def keypoint_parts(self) -> Ids:
        parts = np.flatnonzero(self.shares == 1)
        return parts[np.argsort(self.ends[parts, 1])]

    def centres(self, keypoints: Doubles) -> Doubles:
        """... × parts × 2, NaN where a keypoint that it needs is."""
        before, after = (keypoints[..., ends, :] for ends in self.ends.T)
        shares = self.shares[:, None]
        return np.where(shares == 1, after, before + shares * (after - before))


def choose_tree(keypoints: Doubles, skeleton: Any) -> Edges:
    """The most rigid tree that uses as much of the skeleton as it can, hung from its middle."""
    count = keypoints.shape[1]
    costs = spring_costs(offset_moments(keypoints / extents(keypoints)[:, None, None])[1])
    costs += 1 - costs.min()
    is_bone = np.zeros((count, count), bool)
    for pair in check_pairs(skeleton, count, "skeleton"):
        is_bone[pair] = is_bone[pair[::-1]] = True
    tree = minimum_spanning_tree(np.where(is_bone, costs, costs + costs.max()))
    root = shortest_path(tree, directed=False, unweighted=True).sum(axis=1).argmin()
    return hang_tree(np.transpose(tree.nonzero()).tolist(), count, int(root), "skeleton")


def cell_sizes(keypoints: Doubles, tree: Edges) -> tuple[Doubles, float]:
    """For each pose the size of a cell in pixels, and the cells along a typical pose.

    Limbs give the scale, since a crouching object is as large as a stretched one.
    """
    sizes, lengths = extents(keypoints), _lengths(keypoints, tree)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of NaN alone.
        usual = np.nanmedian(lengths / sizes[:, None], axis=0)
        scales = np.nanpercentile(
            lengths / np.where(usual > 0, usual, np.nan), _UNSHORTENED, axis=1
        )
    scales = np.where(scales > sizes / 3, scales, sizes)
    cells = float(np.clip(np.median(sizes) / _PIXELS_PER_CELL, *_OBJECT_CELLS))
    return scales * np.median(sizes / scales) / cells, cells


def lay_out(keypoints: Doubles, tree: Edges) -> Layout:
    """The keypoints are in cells. Long limbs get parts between their ends."""
    root = tree[0][0]
    parents, ends, shares, part_of = [-1], [(root, root)], [1.0], {root: 0}
    for (parent, child), lengths in zip(tree, _lengths(keypoints, tree).T, strict=True):
        length = np.median(lengths[np.isfinite(lengths)]) if np.isfinite(lengths).any() else 0
        steps = int(np.clip(round(length / _SPACING), 1, _MOST_BETWEEN + 1))
        parents += [part_of[parent], *range(len(parents), len(parents) + steps - 1)]
        ends += [(parent, child)] * steps
        shares += [step / steps for step in range(1, steps + 1)]
        part_of[child] = len(parents) - 1
    return Layout(np.array(parents), np.array(ends), np.array(shares))


def blank_template(
    centres: Doubles, parents: Ids, most_types: int, generator: np.random.Generator
) -> tuple[Template, Ids]:
    """A template without filters, and each view's type of each part, or -1 if it is unknown.

    Types are clusters of a part's offset from its parent; the root's, of those of its children.
    """
    types, anchors = np.full(centres.shape[:2], -1), []
    for part, parent in enumerate(parents):
        others = [parent] if part else np.flatnonzero(parents == 0)
        offsets = (centres[:, [part]] - centres[:, others]).reshape(len(centres), -1)
        is_known = np.isfinite(offsets).all(axis=1)
        places = len(np.unique(offsets[is_known].round(), axis=0))
        count = min(most_types, is_known.sum() // _LEAST_VIEWS, places)
        if count:
            clusters = KMeans(count, n_init=3, random_state=generator).fit(offsets[is_known])
            types[is_known, part] = clusters.labels_
            anchors.append(clusters.cluster_centers_[:, :2])
        else:
            anchors.append(
                offsets[is_known, :2].sum(axis=0, keepdims=True) / max(is_known.sum(), 1)
            )
    counts = np.array([len(own) for own in anchors])
    biases = []
    for part, parent in enumerate(parents):
        above = types[:, parent] if part else np.zeros(len(types), int)
        together = np.zeros((counts[parent] if part else 1, counts[part]))
        is_known = (above >= 0) & (types[:, part] >= 0)
        np.add.at(together, (above[is_known], types[is_known, part]), 1)
        biases.append(np.log(together.ravel() / max(together.max(), 1) + 0.01))
    sides = np.full(len(parents), PART_CELLS)
    template = Template(
        np.column_stack([parents, sides, sides, counts, 0 * sides]),
        np.rint(np.concatenate(anchors)).astype(np.int64),
        np.zeros(counts.sum() * PART_CELLS**2 * CHANNELS, np.float32),
        np.tile(np.array(_FIRST_SPRING), (counts.sum(), 1)),
        _FIRST_BIAS * np.concatenate(biases),
        _REACH,
        (0.0, 0.0),
    )
    return template, types


def _lengths(keypoints: Doubles, tree: Edges) -> Doubles:
    parents, children = np.transpose(tree)
    lengths: Doubles = np.linalg.norm(keypoints[:, children] - keypoints[:, parents], axis=2)
    return lengths
