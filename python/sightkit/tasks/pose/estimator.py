"""Pose by a tree of parts with mixtures of types (Yang and Ramanan 2011)."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.boxes import check_boxes
from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_indices
from sightkit._base.parallel import Portable, map_items
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Doubles, Ids
from sightkit.arrays.structures.spanning_tree import check_pairs
from sightkit.io.images import Images, Pixels, check_images, read_image
from sightkit.io.sizes import upright_size
from sightkit.metrics.keypoints import extents, pck
from sightkit.tasks.pose import framing, layout
from sightkit.tasks.pose.flips import flip_order, swaps
from sightkit.tasks.pose.training import PER_OCTAVE, train_template
from sightkit.tasks.scanning.scanner import Scanner
from sightkit.tasks.scanning.template import Template

_MOST_KEYPOINTS = 300
_SMALLEST_POSE = 12  # Pixels along its longer side.
_LARGEST_CELL = 6.5  # Pixels, in training. More would add no detail.
_LEAST_EXTENT = 0.5  # Of a typical pose's, that an image must have room for each way.
_SMALLER = 0.9  # Than the 5th percentile of the training poses, to search down to.
_SMALLEST_CELL = 1.5  # Pixels, in an image that is smaller than those of the training.
_MOST_CELLS = 256  # Along a larger one, unless the training images had more.
_BOX_MARGIN, _BOX_SMALLEST = 0.25, 0.6
_VOTERS = 60
_RADIUS = 2.5  # Cells within which votes agree.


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
    random_state : int, Generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    skeleton_ : list of (parent, child)
    flip_pairs_ : list of pairs, or None if no image was flipped
    names_ : list of str or None
    n_poses_, n_skipped_ : int
        The training poses that were used, and those too small or with under two keypoints in
        their image.
    """

    skeleton_: list[tuple[int, int]]
    flip_pairs_: list[tuple[int, int]] | None
    names_: list[str] | None
    n_poses_: int
    n_skipped_: int
    templates_: list[dict[str, Any]]
    keypoint_parts_: Ids
    least_cell_: float
    least_share_: float  # The same, relative to the image's longer side.
    framing_: Doubles
    extent_: float  # The cells along a typical pose.

    def __init__(
        self,
        skeleton: Sequence[Sequence[int]] | None = None,
        flip_pairs: str | Sequence[Sequence[int]] | None = "auto",
        *,
        n_types: int = 6,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.skeleton = skeleton
        self.flip_pairs = flip_pairs
        self.n_types = n_types
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Images, keypoints: ArrayLike, names: Sequence[str] | None = None) -> Self:
        """Learn from one pose for each entry of `images`. An image with several is repeated.

        `keypoints` is n × keypoints × 2, as (x, y), and NaN where one is missing.
        """
        self._forget()
        images, generator = check_images(images), check_seed(self.random_state)
        given = _check_keypoints(keypoints, len(images), names)
        n_types = check_whole(self.n_types, "n_types", 1, 32)
        with showing_progress(self.verbose):
            sizes = np.array(list(map_items(upright_size, images, "Reading")), float)
            used, poses = _usable(given, sizes)
            tree = layout.choose_tree(poses, [] if self.skeleton is None else self.skeleton)
            flips = flip_order(poses, self.flip_pairs)
            cells, extent = layout.cell_sizes(poses, tree)
            cell = min(float(np.median(cells)), _LARGEST_CELL)
            parts = layout.lay_out(poses / cells[:, None, None], tree)
            chosen = [images[i] for i in used]
            template = train_template(
                chosen, poses, cell / cells, flips, parts, cell, extent, n_types, generator
            )
        self.skeleton_, self.names_ = tree, None if names is None else list(map(str, names))
        self.flip_pairs_ = (
            None if flips is None else [(i, j) for i, j in enumerate(flips.tolist()) if i < j]
        )
        self.n_poses_, self.n_skipped_ = len(used), len(given) - len(used)
        self.templates_, self.keypoint_parts_ = [asdict(template)], parts.keypoint_parts
        self.least_cell_, self.least_share_ = (
            _SMALLER * float(np.percentile(own, 5))
            for own in (cells, cells / sizes[used].max(axis=1))
        )
        self.extent_ = extent
        self.framing_ = framing.learn(framing.measure(poses, cells, sizes[used]))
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
        with showing_progress(self.verbose):
            jobs = list(zip(images, regions, strict=True))
            return np.array(list(map_items(Portable(lambda: self._find), jobs, "Finding poses")))

    def score(self, images: Images, keypoints: ArrayLike) -> float:
        """`metrics.pck` of the predictions."""
        return pck(keypoints, self.predict(images))

    def _find(self, job: tuple[Any, Doubles | None]) -> Doubles:
        pixels, box = read_image(job[0]), job[1]
        size, corner = np.array(pixels.shape[1::-1]), np.zeros(2, int)
        if box is None:
            low = min(self.least_share_, 1 / _MOST_CELLS) * size.max()
            high = max(self.least_share_ * size.max(), _SMALLEST_CELL)
            least_cell = float(np.clip(self.least_cell_, low, high))
            prior, box = self.framing_, np.append(corner, size)
        else:
            box = box.clip(0, np.tile(size, 2))
            side = max(*(box[2:] - box[:2]), _SMALLEST_POSE)
            margins = _BOX_MARGIN * side * np.array([-1, -1, 1, 1])
            corner, end = (box + margins).clip(0).astype(int).reshape(2, 2)
            pixels = pixels[corner[1] : end[1], corner[0] : end[0]]
            prior, least_cell = framing.IN_A_BOX, _BOX_SMALLEST * side / self.extent_
        nothing = np.full((len(self.keypoint_parts_), 2), np.nan)
        if (box[2:] <= box[:2]).any():
            return nothing
        scores, poses, cells = self._candidates(pixels, least_cell)
        if not len(scores):
            return nothing
        poses += corner
        scores -= framing.costs(prior, framing.measure(poses - box[:2], cells, box[2:] - box[:2]))
        return _vote(poses, scores, _RADIUS * cells[scores.argmax()]).clip(0, size)

    def _candidates(self, pixels: Pixels, least_cell: float) -> list[Doubles]:
        """The scores, keypoints and cell sizes of the best placements, in the mirror image too."""
        scanner, flips = self._derived()
        each = []
        for is_flipped in (False, True)[: 1 + (flips is not None)]:
            seen = np.ascontiguousarray(pixels[:, ::-1] if is_flipped else pixels)
            pyramid = scanner.pyramid(seen, _LEAST_EXTENT * self.extent_, least_cell)
            found = scanner.search(pyramid, -np.inf, _VOTERS)
            boxes = found.boxes.reshape(-1, len(scanner.templates[0].parts), 2, 2)
            poses = boxes[:, self.keypoint_parts_].mean(axis=2)
            if is_flipped:
                poses = poses[:, flips] * [-1, 1] + [pixels.shape[1], 0]
            cells = (found.roots[:, 2] - found.roots[:, 0]) / layout.PART_CELLS
            each.append((found.scores, poses, cells))
        return [np.concatenate(arrays) for arrays in zip(*each, strict=True)]

    def _derive(self) -> tuple[Scanner, Ids | None]:
        (template,) = (Template(**fields) for fields in self.templates_)
        parts = self.keypoint_parts_
        count = 1 + len(check_pairs(self.skeleton_, len(parts), "skeleton_"))
        check_indices(parts, "keypoint_parts_", count, below=len(template.parts))
        if self.names_ is not None and len(self.names_) != count:
            raise ValueError("names_ must name each keypoint")
        if self.framing_.shape != (2, 4) or not (self.framing_[1] > 0).all():
            raise ValueError("framing_ must hold four means and four spreads")
        check_number(self.extent_, "extent_", 1)
        check_number(self.least_share_, "least_share_", 0, above=True)
        cell = check_number(self.least_cell_, "least_cell_", 0, above=True)
        flips = None if self.flip_pairs_ is None else swaps(self.flip_pairs_, len(parts))
        return Scanner([template], cell, PER_OCTAVE, mirror=False), flips


def _vote(poses: Doubles, scores: Doubles, radius: float) -> Doubles:
    """Each keypoint goes to the mean of the votes around the place where most weight lies."""
    gaps = np.linalg.norm(poses[:, None] - poses, axis=3) / radius
    # For each voter: from whom, for which keypoint.
    support = np.exp((scores - scores.max())[:, None] - gaps**2 / 2)
    winners = support.sum(axis=1).argmax(axis=0)
    shares = support[winners, :, np.arange(len(winners))].T[..., None]
    keypoints: Doubles = (shares * poses).sum(axis=0) / shares.sum(axis=0)
    return keypoints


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
    return points


def _usable(given: Doubles, sizes: Doubles) -> tuple[Ids, Doubles]:
    """The numbers and keypoints of the poses to learn from. One outside its image is missing."""
    is_inside = ((given >= 0) & (given <= sizes[:, None])).all(axis=2, keepdims=True)
    poses = np.where(is_inside, given, np.nan)
    used = np.flatnonzero(extents(poses) >= _SMALLEST_POSE)
    if not len(used):
        raise ValueError(
            f"no pose is usable: each needs two keypoints in its image, at least {_SMALLEST_POSE} "
            "pixels apart"
        )
    if len(never := np.flatnonzero(np.isnan(poses[used, :, 0]).all(axis=0))):
        raise ValueError(f"keypoint {never[0]} is missing from every pose, so it cannot be learned")
    return used, poses[used]
