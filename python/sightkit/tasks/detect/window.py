"""The sliding-window detector."""

import warnings
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.boxes import Detections, paired_iou, suppress
from sightkit._base.checks import Seed, check_number, check_whole
from sightkit._base.fitted import check_floats
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit.io.images import Pixels, read_image
from sightkit.tasks.detect import calibration, regression
from sightkit.tasks.detect.base import MAX_COVER, MAX_OVERLAP, Detector, clipped, is_visible
from sightkit.tasks.detect.scenes import Scene
from sightkit.tasks.detect.training import WindowTrainer
from sightkit.tasks.scanning.scanner import Scanner

_LOWEST_MARGIN = -1.4
_PRIOR_SIGMOID = (6.0, 2.5)
_FOLDS, _MOST_HELD_OUT = 4, 400  # Images.
_SAMPLES_PER_OBJECT = 3
_QUICK_ROUNDS, _QUICK_IMAGES, _FIRST_BATCH = 2, 60, 4


class _Trial(NamedTuple):
    """What templates that never saw an image found in it."""

    found: Detections  # With margins for scores, and the classes' numbers for labels.
    samples: list[tuple[int, NDArray[np.uint8], Doubles]]  # A template, inputs and shifts.


class HeldOutBoxes(NamedTuple):
    """What `held_out_ap_` is the score of."""

    images: list[int]
    found: list[Detections]
    classes: list[Any]


class WindowDetector(Detector):
    """Finds objects with linear filters that slide over a HOG pyramid. See docs/detect.md.

    Parameters
    ----------
    min_size : float, optional
        The longer side of the smallest object to search for, in pixels. By default the 5th
        percentile of each class's training boxes. It may be changed after `fit`.
    mirror : bool
        Also find objects that are flipped left to right.
    n_aspects : int, optional
        Window shapes for each class. By default the fewest, up to 3, that fit its boxes.
    C : float, optional
        The SVM's cost. By default it falls with the number of boxes.
    cache_size : float
        Megabytes of hard negatives to keep.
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
    held_out_ap_ : float
        All-point AP at an overlap of 0.5, on training images that were searched with templates
        fitted to the others. Classes in too few images for that are left out; NaN if all are.
    """

    box_weights_: list[Doubles]
    held_out_ap_: float
    _held_out: HeldOutBoxes  # It is not saved.

    def __init__(
        self,
        *,
        min_size: float | None = None,
        mirror: bool = True,
        n_aspects: int | None = None,
        C: float | None = None,
        cache_size: float = 400,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.min_size = min_size
        self.mirror = mirror
        self.n_aspects = n_aspects
        self.C = C
        self.cache_size = cache_size
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, scenes: list[Scene], generator: np.random.Generator) -> int:
        trainer = WindowTrainer(
            scenes,
            self._least_sizes(),
            self._per_octave,
            bool(self.mirror),
            None if self.n_aspects is None else check_whole(self.n_aspects, "n_aspects", 1, 16),
            None if self.C is None else check_number(self.C, "C", 0, above=True),
            2**20 * check_number(self.cache_size, "cache_size", 0, above=True),
        )
        self._train(trainer, generator)
        if blind := [i for i, machine in enumerate(trainer.machines) if not machine.has_negatives]:
            warnings.warn(
                f"{np.unique(self.classes_[trainer.classes[blind]]).tolist()} will be found "
                "everywhere, since no background was as large as the smallest size searched for",
                stacklevel=3,
            )
        self.templates_ = [asdict(machine.template) for machine in trainer.machines]
        self.template_classes_ = trainer.classes
        self._calibrate(trainer, generator)
        return trainer.n_placed

    def _train(self, trainer: WindowTrainer, generator: np.random.Generator) -> None:
        for _ in range(_QUICK_ROUNDS):
            trainer.mine(trainer.mining_order(generator)[:_QUICK_IMAGES], _FIRST_BATCH)
            trainer.place()
        trainer.mine_all(generator)

    def _calibrate(self, trainer: WindowTrainer, generator: np.random.Generator) -> None:
        """Scores and boxes are fitted to images that the templates did not learn from."""
        order = generator.permutation(len(trainer.scenes))
        trials, tried = list[_Trial](), list[int]()
        folds_with = np.zeros(len(self.classes_), int)
        for fold in np.array_split(order, min(_FOLDS, len(order))):
            folds_with[np.unique(np.concatenate([trainer.scenes[i].classes for i in fold]))] += 1
            scanner = trainer.scanner(without=fold)
            some = fold[: _MOST_HELD_OUT // _FOLDS].tolist()
            jobs = [(scanner, trainer.scenes[i]) for i in some]
            trials += map_items(lambda job: self._try(*job), jobs, "Calibrating")
            tried += some
        found, scenes = [trial.found for trial in trials], [trainer.scenes[i] for i in tried]
        self.sigmoids_, scored = calibration.calibrate(
            found, scenes, len(self.classes_), _PRIOR_SIGMOID
        )
        # A class whose boxes all lie in one fold was searched there by templates that know them.
        fair = [n for n, own in scored.classes.items() if own.objects and folds_with[n] > 1]
        self.held_out_ap_ = float(np.mean([scored.classes[n].ap for n in fair] or np.nan))
        named = [self._named(own[np.isin(own.labels, fair)]) for own in found]
        self._held_out = HeldOutBoxes(tried, named, self.classes_[fair].tolist())
        self.box_weights_ = []
        for i, machine in enumerate(trainer.machines):
            own = [sample[1:] for trial in trials for sample in trial.samples if sample[0] == i]
            self.box_weights_.append(regression.fit_shifts(machine.template, own))

    def _named(self, found: Detections) -> Detections:
        """From margins and classes' numbers to scores and labels."""
        scores = calibration.chances_of(found.scores, self.sigmoids_[found.labels])
        return Detections(found.boxes, scores, self.classes_[found.labels])

    def _derive(self) -> Any:
        scanners = super()._derive()
        templates = next(iter(scanners.values())).templates
        for weights, template in zip(self.box_weights_, templates, strict=True):
            check_floats(weights, "box_weights_", 4, regression.count_inputs(template) + 1)
        return scanners

    def _try(self, scanner: Scanner, scene: Scene) -> _Trial:
        pixels = read_image(scene.image)
        pyramid = scanner.pyramid(pixels)
        found = scanner.search(pyramid, _LOWEST_MARGIN)
        found = found.take(is_visible(found.roots, pixels))
        classes, samples = self.template_classes_[found.templates], []
        for box, own in zip(scene.boxes, scene.classes, strict=True):
            overlap = paired_iou(box, found.roots) * (classes == own)
            for row in np.flatnonzero(overlap >= 0.5)[:_SAMPLES_PER_OBJECT]:
                near = found.take([row])
                inputs = regression.inputs_of(scanner, pyramid, near)
                samples.append((near.templates[0], inputs, regression.shifts_to(near, box)))
        kept = suppress(found.roots, found.scores, classes, MAX_OVERLAP, MAX_COVER)
        boxes = clipped(found.roots[kept], pixels)
        return _Trial(Detections(boxes, found.scores[kept], classes[kept]), samples)

    def _detect(self, scanner: Scanner, pixels: Pixels, min_score: float) -> Detections:
        sigmoids, pyramid = self.sigmoids_[self.template_classes_], scanner.pyramid(pixels)
        margins = calibration.margins_of(min_score, sigmoids)
        found = scanner.search(pyramid, np.maximum(margins, _LOWEST_MARGIN))
        scores = calibration.chances_of(found.scores, sigmoids[found.templates])
        classes = self.template_classes_[found.templates]
        rows = np.flatnonzero(is_visible(found.roots, pixels) & (scores >= min_score))
        rows = rows[
            suppress(found.roots[rows], scores[rows], classes[rows], MAX_OVERLAP, MAX_COVER)
        ]
        found = found.take(rows)
        boxes = np.empty((len(rows), 4))
        for template in np.unique(found.templates):
            own = found.take(is_own := found.templates == template)
            inputs = regression.inputs_of(scanner, pyramid, own)
            boxes[is_own] = regression.shifted(own, inputs, self.box_weights_[template])
        parts = found.boxes.reshape(len(rows), found.types.shape[1], 4)[:, 1:]
        # Windows of different sizes may have been moved onto one object.
        return Detections(
            clipped(boxes, pixels),
            scores[rows],
            self.classes_[classes[rows]],
            parts=clipped(parts, pixels) if parts.shape[1] else None,
        )[suppress(boxes, scores[rows], classes[rows], MAX_OVERLAP, MAX_COVER)]
