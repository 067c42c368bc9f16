"""The detector with a template for each training box (Malisiewicz, Gupta and Efros 2011)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import Detections, box_iou, largest_over, paired_iou, suppressors
from sightkit._base.checks import Seed
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Images, Pixels, read_image
from sightkit.metrics.matching import places_in_groups
from sightkit.tasks.detect import calibration, shapes
from sightkit.tasks.detect.background import Background
from sightkit.tasks.detect.base import (
    MAX_COVER,
    MAX_OVERLAP,
    NO_USABLE_BOX,
    Detector,
    clipped,
    is_visible,
)
from sightkit.tasks.detect.scenes import Scene, check_scenes
from sightkit.tasks.scanning.scanner import Placements, Scanner, cells_under, octaves_of
from sightkit.tasks.scanning.template import CHANNELS, Template
from sightkit.tasks.segment import instances

_BACKGROUND_IMAGES, _BACKGROUND_SIDE = 40, 640
_CALIBRATION_IMAGES, _CALIBRATION_BATCH = 64, 8
_FALSE_ALARMS = 2  # Of each exemplar in an image, at a margin of 0.
_LOWEST_DEVIATION = 3.0  # From the background's mean, that a margin of 0 may stand for.
_NEAR = 0.2  # What overlaps an object more is no false alarm.
_PRIOR_SIGMOID = (3.0, -4.0)
_AGREEMENT = 0.5  # The overlap with the best match at which another one supports it.
_MASKS_AVERAGED = 16


class ExemplarDetector(Detector):
    """Finds objects that look like one of the training boxes, and says which. See docs/detect.md.

    Parameters
    ----------
    min_size : float, optional
        The longer side of the smallest object to search for, in pixels. By default the 5th
        percentile of each class's training boxes. It may be changed after `fit`.
    mirror : bool
        Also find objects that are flipped left to right.
    random_state : int, Generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    classes_ : array
    min_sizes_ : array
        Of each class.
    n_boxes_, n_skipped_ : int
        The training boxes that were used, and those too small, too thin or too far outside.
    exemplar_images_, exemplar_boxes_ : arrays
        The image's position and the corners of each training box, which are numbered through all
        images in the order given. `Detections.exemplars` holds those numbers.
    exemplar_masks_ : array of uint8, boxes × 48 × 48, or None
        The part of each training mask that lies in its box, from 0 to 255.
    """

    _per_octave = 5

    exemplar_images_: Ids
    exemplar_boxes_: Doubles
    template_exemplars_: Ids
    exemplar_masks_: NDArray[np.uint8] | None = None

    def __init__(
        self,
        *,
        min_size: float | None = None,
        mirror: bool = True,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.min_size = min_size
        self.mirror = mirror
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        images: Images,
        boxes: Sequence[ArrayLike],
        labels: Sequence[Any] | None = None,
        *,
        ignore: Sequence[ArrayLike] | None = None,
        masks: Sequence[Any] | None = None,
    ) -> Self:
        """Learn from the boxes of each image, as `WindowDetector.fit` does.

        Parameters
        ----------
        masks : sequence, optional
            For each image, a mask of its size for each box, as n × H × W or as a list of arrays or
            paths; or one map in which box i has the number i + 1. Detections then have `masks`.
            It needs the `all` extra.
        """
        self._forget()
        if masks is None:
            return super().fit(images, boxes, labels, ignore=ignore)
        scenes = check_scenes(images, boxes, labels, ignore)[1]
        images = [scene.image for scene in scenes]  # They may have come from an iterator.
        stencils = instances.cut_stencils(images, [scene.boxes for scene in scenes], masks)
        super().fit(images, boxes, labels, ignore=ignore)
        self.exemplar_masks_ = stencils
        return self

    def _fit(self, scenes: list[Scene], generator: np.random.Generator) -> int:
        counts = [len(scene.boxes) for scene in scenes]
        self.exemplar_images_ = np.repeat(np.arange(len(scenes)), counts)
        self.exemplar_boxes_ = np.concatenate([scene.boxes for scene in scenes])
        classes = np.concatenate([scene.classes for scene in scenes])
        by_shape = self._cut_out(scenes, classes)
        if not by_shape:
            raise ValueError(NO_USABLE_BOX)
        order = generator.permutation(len(scenes))
        background = _background([scenes[i].image for i in order], max(map(max, by_shape)))
        templates, numbers = list[Template](), list[int]()
        for (width, height), members in by_shape.items():
            members.sort(key=lambda member: (classes[member[0]], member[1].box.max()))
            cells = np.array([codes for *_, codes in members]).reshape(-1, height, width, CHANNELS)
            for (number, blank, _), weights, bias in zip(
                members, *background.filters(cells), strict=True
            ):
                templates.append(Template.window(weights, blank.inset, bias))
                numbers.append(number)
        self.template_exemplars_, self.template_classes_ = np.array(numbers), classes[numbers]
        self._calibrate(templates, scenes, order[:_CALIBRATION_IMAGES])
        return len(templates)

    def _cut_out(
        self, scenes: list[Scene], classes: Ids
    ) -> dict[tuple[int, int], list[tuple[int, Template, NDArray[np.int8]]]]:
        """For each size of window: the numbers of the boxes, their windows and their cells."""
        boxes, is_usable = self.exemplar_boxes_, shapes.is_usable(self.exemplar_boxes_)
        cells = {
            own: shapes.box_cells(boxes[is_usable & (classes == own)])
            for own in np.unique(classes[is_usable])
        }

        def cut_out(image: int) -> list[tuple[int, Template, NDArray[np.int8]]]:
            pixels, found = read_image(scenes[image].image), []
            for number in np.flatnonzero((self.exemplar_images_ == image) & is_usable):
                box = boxes[[number]]
                blank = shapes.blank_window(shapes.log_aspects(box)[0], cells[classes[number]])
                if is_visible(box, pixels)[0]:
                    found.append((int(number), blank, cells_under(pixels, box[0], blank)))
            return found

        by_shape = defaultdict(list)
        for members in map_items(cut_out, np.unique(self.exemplar_images_).tolist(), "Cutting out"):
            for member in members:
                by_shape[tuple(member[1].sizes[0].tolist())].append(member)
        return by_shape

    def _calibrate(self, templates: list[Template], scenes: list[Scene], images: Ids) -> None:
        """Each exemplar's margin starts where it raises as many false alarms as the others.

        What an exemplar finds on its own box says nothing, and is left out.
        """
        scanner = self._scanner_of(templates)
        alarms = np.full((len(templates), _FALSE_ALARMS * len(images)), _LOWEST_DEVIATION)
        matches: list[Detections] = []

        def search(image: int) -> tuple[Detections, Detections]:
            scene = scenes[image]
            found = self._matches(scanner, read_image(scene.image), alarms[:, 0])[0]
            assert found.exemplars is not None
            is_object = largest_over(box_iou, found.boxes, scene.ignored) > _NEAR
            for own in np.unique(scene.classes):
                alike, boxes = found.labels == own, scene.boxes[scene.classes == own]
                is_object[alike] |= largest_over(box_iou, found.boxes[alike], boxes) > _NEAR
            numbers = self.template_exemplars_[found.exemplars]
            is_own = self.exemplar_images_[numbers] == image
            is_own &= paired_iou(found.boxes, self.exemplar_boxes_[numbers]) >= _AGREEMENT
            return found[~is_own], found[~is_object]

        for start in range(0, len(images), _CALIBRATION_BATCH):
            batch = images[start : start + _CALIBRATION_BATCH].tolist()
            for found, false in list(map_items(search, batch, "Calibrating")):
                matches.append(found)
                alarms = _with_best(alarms, false)
        levels = alarms[:, 0]
        self.templates_ = [
            asdict(replace(template, biases=template.biases - level))
            for template, level in zip(templates, levels, strict=True)
        ]
        shifted = [replace(own, scores=own.scores - levels[own.exemplars]) for own in matches]
        pooled = [_pool(own[own.scores > 0])[0] for own in shifted]
        tried = [scenes[i] for i in images]
        self.sigmoids_, _ = calibration.calibrate(pooled, tried, len(self.classes_), _PRIOR_SIGMOID)

    def _matches(
        self, scanner: Scanner, pixels: Pixels, thresholds: Any
    ) -> tuple[Detections, Placements]:
        """With margins for scores, and the numbers of classes and templates."""
        found = scanner.search(scanner.pyramid(pixels), thresholds)
        found = found.take(is_visible(found.roots, pixels))
        classes = self.template_classes_[found.templates]
        boxes = clipped(found.roots, pixels)
        return Detections(boxes, found.scores, classes, found.templates), found

    def _detect(self, scanner: Scanner, pixels: Pixels, min_score: float) -> Detections:
        matches, placements = self._matches(scanner, pixels, 0)
        found, supported = _pool(matches)
        scores = calibration.chances_of(found.scores, self.sigmoids_[found.labels])
        exemplars = self.template_exemplars_[found.exemplars]
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_score)]
        found = Detections(found.boxes, scores, self.classes_[found.labels], exemplars)[order]
        if self.exemplar_masks_ is None:
            return found
        masks = instances.blank_masks(len(found), pixels)
        for mask, box, number in zip(masks, found.boxes, order, strict=True):
            own = placements.take(np.flatnonzero(supported == number)[:_MASKS_AVERAGED])
            stencils = self.exemplar_masks_[self.template_exemplars_[own.templates]]
            stencils[own.is_mirrored] = stencils[own.is_mirrored, :, ::-1]
            instances.paint_mask(mask, pixels, box, stencils, own.roots, own.scores)
        return replace(found, masks=masks)

    def _derive(self) -> Any:
        numbers = self.template_exemplars_
        if numbers.shape != self.template_classes_.shape:
            raise ValueError("the detector's templates disagree with its exemplars")
        stencils, shape = self.exemplar_masks_, (instances.STENCIL_SIDE,) * 2
        if stencils is not None and not (
            stencils.shape == (len(self.exemplar_boxes_), *shape)
            and stencils.dtype == np.uint8
            and numbers.dtype.kind in "iu"
            and ((numbers >= 0) & (numbers < len(stencils))).all()
        ):
            raise ValueError("the detector's masks disagree with its exemplars")
        return super()._derive()


def _background(images: list[Any], largest: int) -> Background:
    def levels(image: Any) -> list[NDArray[np.int8]]:
        return octaves_of(read_image(image, _BACKGROUND_SIDE))

    found = map_items(levels, images[:_BACKGROUND_IMAGES], "Measuring the background")
    return Background([level for own in found for level in own], largest)


def _with_best(table: Doubles, found: Detections) -> Doubles:
    """Row i holds the best scores of template i, rising. Returns it with those found merged in."""
    assert found.exemplars is not None
    ranks, new = places_in_groups(found.exemplars), np.full_like(table, -np.inf)
    is_kept = ranks < table.shape[1]
    new[found.exemplars[is_kept], ranks[is_kept]] = found.scores[is_kept]
    return np.sort(np.hstack([table, new]))[:, table.shape[1] :]


def _pool(found: Detections) -> tuple[Detections, Ids]:
    """The best match at each place, with the root of the summed margins of those that agree.

    Its box is the mean of theirs, weighted by the margins. Also returns, for each match, the
    result that it supports, or -1.
    """
    owners = suppressors(found.boxes, found.scores, found.labels, MAX_OVERLAP, MAX_COVER)
    kept = np.flatnonzero(owners == np.arange(len(found)))
    rows = np.flatnonzero(paired_iou(found.boxes, found.boxes[owners]) >= _AGREEMENT)
    assert found.exemplars is not None
    pairs = owners[rows] * (found.exemplars.max(initial=0) + 1) + found.exemplars[rows]
    rows = rows[np.sort(np.unique(pairs, return_index=True)[1])]  # An exemplar speaks once.
    weights = found.scores[rows]
    totals = np.zeros((len(found), 5))
    np.add.at(totals, owners[rows], weights[:, None] * np.insert(found.boxes[rows], 4, 1, axis=1))
    kept = kept[totals[kept, 4] > 0]
    places, supported = np.full((2, len(found)), -1)
    places[kept] = np.arange(len(kept))
    supported[rows] = places[owners[rows]]
    boxes, scores = totals[kept, :4] / totals[kept, 4:], np.sqrt(totals[kept, 4])
    return replace(found[kept], boxes=boxes, scores=scores), supported
