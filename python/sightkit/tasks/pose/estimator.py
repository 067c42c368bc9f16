"""Pose by a tree of parts with mixtures of types (Yang and Ramanan 2011)."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.boxes import check_boxes
from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.parallel import Portable, map_items
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Images, Pixels, check_images, read_image
from sightkit.metrics import pck
from sightkit.tasks.pose import layout
from sightkit.tasks.pose.flips import flip_order
from sightkit.tasks.pose.training import PER_OCTAVE, PoseTrainer
from sightkit.tasks.pose.views import make_views
from sightkit.tasks.scanning.scanner import Scanner
from sightkit.tasks.scanning.template import Template

_MOST_KEYPOINTS = 300
_SMALLEST_POSE = 12  # Pixels along its longer side.
_LARGEST_CELL = 6.5  # Pixels, in training. More would add no detail.
_LEAST_EXTENT = 0.5  # Of a typical pose's, that an image must have room for each way.
_SMALLER = 0.9  # Than the 5th percentile of the training poses, to search down to.
_BOX_MARGIN, _BOX_SMALLEST = 0.25, 0.6
_ROUNDS = 3
_VOTERS, _SHARPNESS, _RADIUS = 30, 5.0, 0.6


class PoseEstimator(Estimator):
    """Finds the keypoints of one object of any kind in each image. See docs/pose.md.

    Parameters
    ----------
    skeleton : pairs of int, optional
        Keypoints that are joined, from 0. Loops are cut and gaps closed to make a tree, which
        without a skeleton is learned whole.
    flip_pairs : "auto", pairs of int, or None
        The keypoints that change places in a mirror, such as a left and a right hand. "auto"
        infers them from the keypoints. None trains without flipped images.
    n_types : int
        The most appearances that a part has, such as the directions of a limb.
    cache_size : float
        Megabytes of hard negatives to keep.
    random_state : int, Generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    skeleton_ : list of (parent, child)
    flip_pairs_ : list of pairs, or None if no image was flipped
    names_ : list of str or None
    n_poses_, n_skipped_ : int
        The training poses that were used, and those too small or with under two keypoints.
    """

    skeleton_: list[tuple[int, int]]
    flip_pairs_: list[tuple[int, int]] | None
    names_: list[str] | None
    n_poses_: int
    n_skipped_: int
    templates_: list[dict[str, Any]]
    keypoint_parts_: Ids
    least_cell_: float
    extent_: float  # The cells along a typical pose.

    def __init__(
        self,
        skeleton: Sequence[Sequence[int]] | None = None,
        flip_pairs: str | Sequence[Sequence[int]] | None = "auto",
        *,
        n_types: int = 6,
        cache_size: float = 400,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.skeleton = skeleton
        self.flip_pairs = flip_pairs
        self.n_types = n_types
        self.cache_size = cache_size
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Images, keypoints: ArrayLike, names: Sequence[str] | None = None) -> Self:
        """Learn from one pose for each entry of `images`. An image with several is repeated.

        `keypoints` is n × keypoints × 2, as (x, y), and NaN where one is missing.
        """
        self._forget()
        images, generator = check_images(images), check_seed(self.random_state)
        given = _check_keypoints(keypoints, len(images), names)
        used = np.flatnonzero(layout.extents(given) >= _SMALLEST_POSE)
        if not len(used):
            raise ValueError(
                f"no pose is usable: each needs two keypoints at least {_SMALLEST_POSE} pixels "
                "apart"
            )
        poses = given[used]
        tree = layout.choose_tree(poses, [] if self.skeleton is None else self.skeleton)
        flips = flip_order(poses, self.flip_pairs)
        cells, extent = layout.cell_sizes(poses, tree)
        cell = min(float(np.median(cells)), _LARGEST_CELL)
        parts = layout.lay_out(poses / cells[:, None, None], tree)
        others = _sharing_an_image(images)
        trainer = PoseTrainer(
            [images[i] for i in used],
            poses,
            [given[others[i]] for i in used],
            make_views(poses, cell / cells, cell, flips, generator),
            parts,
            cell,
            _LEAST_EXTENT * extent,
            check_whole(self.n_types, "n_types", 1, 32),
            2**20 * check_number(self.cache_size, "cache_size", 0, above=True),
            generator,
        )
        with showing_progress(self.verbose):
            for _ in range(_ROUNDS):
                if not (count := trainer.place()):
                    raise ValueError("no pose could be placed: their limbs differ too much")
                trainer.mine_all(generator)
        self.skeleton_, self.names_ = tree, None if names is None else list(map(str, names))
        self.flip_pairs_ = (
            None if flips is None else [(i, j) for i, j in enumerate(flips.tolist()) if i < j]
        )
        self.n_poses_, self.n_skipped_ = count, len(given) - count
        self.templates_ = [asdict(trainer.machines[0].template)]
        self.keypoint_parts_ = parts.keypoint_parts
        self.least_cell_, self.extent_ = _SMALLER * float(np.percentile(cells, 5)), extent
        self._mark_fitted()
        return self

    def predict(self, images: Images, boxes: ArrayLike | None = None) -> Doubles:
        """The best pose in each image, as n × keypoints × 2. NaN if the image is too small.

        `boxes` has one (x0, y0, x1, y1) for each image, around the object that is wanted. It may
        be of any size then.
        """
        self._derived()
        images = check_images(images)
        regions = [None] * len(images) if boxes is None else check_boxes(boxes, "boxes")
        if len(regions) != len(images):
            raise ValueError(f"there are {len(images)} images but {len(regions)} boxes")

        def estimate(job: tuple[Any, Any]) -> Doubles:
            scanner: Scanner = self._derived()
            pixels, box = read_image(job[0]), job[1]
            if box is None:
                return self._estimate(scanner, pixels, self.least_cell_)
            size = max(*(box[2:] - box[:2]), _SMALLEST_POSE)
            margins = _BOX_MARGIN * size * np.array([-1, -1, 1, 1])
            x0, y0, x1, y1 = (box + margins).clip(0, pixels.shape[1::-1] * 2).astype(int)
            crop = np.ascontiguousarray(pixels[y0:y1, x0:x1])
            return self._estimate(scanner, crop, _BOX_SMALLEST * size / self.extent_) + (x0, y0)

        with showing_progress(self.verbose):
            jobs = list(zip(images, regions, strict=True))
            return np.array(list(map_items(Portable(lambda: estimate), jobs, "Finding poses")))

    def score(self, images: Images, keypoints: ArrayLike) -> float:
        """`metrics.pck` of the predictions."""
        return pck(keypoints, self.predict(images))

    def _estimate(self, scanner: Scanner, pixels: Pixels, least_cell: float) -> Doubles:
        """The best placements vote, and each keypoint goes where most of their weight lies."""
        nothing = np.full((len(self.keypoint_parts_), 2), np.nan)
        if not pixels.size:
            return nothing
        pyramid = scanner.pyramid(pixels, _LEAST_EXTENT * self.extent_, least_cell)
        found = scanner.search(pyramid, -np.inf, _VOTERS)
        if not len(found.scores):
            return nothing
        boxes = found.boxes.reshape(len(found.scores), -1, 2, 2)[:, self.keypoint_parts_]
        points, radius = boxes.mean(axis=2), _RADIUS * (found.roots[0, 2] - found.roots[0, 0])
        weights = np.exp(_SHARPNESS * (found.scores - found.scores[0]))
        is_near = np.linalg.norm(points[:, None] - points, axis=3) <= radius
        support = is_near * weights[:, None]  # For each voter: from whom, for which keypoint.
        winners = support.sum(axis=1).argmax(axis=0)
        shares = support[winners, :, np.arange(len(winners))].T[..., None]
        keypoints: Doubles = (shares * points).sum(axis=0) / shares.sum(axis=0)
        return keypoints.clip(0, pixels.shape[1::-1])

    def _derive(self) -> Scanner:
        (template,) = (Template(**fields) for fields in self.templates_)
        parts = self.keypoint_parts_
        if parts.dtype.kind != "i" or not np.isin(parts, np.arange(len(template.parts))).all():
            raise ValueError("the keypoints disagree with the template's parts")
        check_number(self.extent_, "extent_", 1)
        cell = check_number(self.least_cell_, "least_cell_", 0, above=True)
        return Scanner([template], cell, PER_OCTAVE, mirror=False)


def _check_keypoints(keypoints: ArrayLike, count: int, names: Sequence[str] | None) -> Doubles:
    try:
        points = np.array(keypoints, np.float64)
    except (TypeError, ValueError):
        raise ValueError("keypoints must be numbers, equally many for each image") from None
    if points.ndim != 3 or points.shape[::2] != (count, 2):
        raise ValueError(f"keypoints must be {count} images × keypoints × 2, not {points.shape}")
    check_whole(points.shape[1], "the number of keypoints", 2, _MOST_KEYPOINTS)
    if names is not None and len(names) != points.shape[1]:
        raise ValueError(f"there are {points.shape[1]} keypoints but {len(names)} names")
    if np.isinf(points).any():
        raise ValueError("keypoints has an infinite value; a missing keypoint is NaN")
    points[np.isnan(points).any(axis=2)] = np.nan
    if len(never := np.flatnonzero(np.isnan(points[..., 0]).all(axis=0))):
        raise ValueError(f"keypoint {never[0]} is missing from every pose, so it cannot be learned")
    return points


def _sharing_an_image(images: Sequence[Any]) -> list[list[int]]:
    """For each entry, the others that are the same file or the same object."""
    held = list(images)
    keys = [os.fspath(own) if isinstance(own, str | os.PathLike) else id(own) for own in held]
    groups = defaultdict(list)
    for number, key in enumerate(keys):
        groups[key].append(number)
    return [[other for other in groups[key] if other != number] for number, key in enumerate(keys)]
