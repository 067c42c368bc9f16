"""The latent SVM (Felzenszwalb, Girshick, McAllester and Ramanan 2010).

Two steps take turns: each object is placed where the templates of its class score best, and the
images are mined for the background that they score too well. Templates share no weights, so each
has a machine of its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sightkit._base.boxes import box_areas, box_intersections, box_iou, suppress
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import read_image
from sightkit.tasks.scanning.machine import MARGIN, Examples, Machine
from sightkit.tasks.scanning.scanner import Placements, Scanner

_LARGEST_BATCH = 256  # Of images, between two runs of the solver.
_NEGATIVES_PER_IMAGE = 60  # For each template.
_NEGATIVE_OVERLAP = 0.3  # With an object, at most.
_MINED_OVERLAP = 0.5  # With each other, at most.
_NEAR = 0.3  # A window that lies this much on an object is no other object without a box.


class Scene(NamedTuple):
    """A training image."""

    image: Any
    boxes: Doubles  # Of its objects.
    classes: Ids
    ignored: Doubles  # Boxes that are neither an object nor background.


class Trainer:
    """Machine i learns a template for class `classes[i]`, in cells from `least_cells[i]` up."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        machines: list[Machine],
        classes: Ids,
        least_cells: Doubles,
        per_octave: int,
        mirror: bool,
    ) -> None:
        self.scenes, self.machines, self.classes = scenes, machines, classes
        self._least_cells, self._grid = least_cells, (per_octave, mirror)

    def scanner(self, without: Ids | None = None) -> Scanner:
        """With the templates as they are, or as they would be without some images."""
        templates = [machine.template for machine in self.machines]
        if without is not None:
            templates = list(map_items(lambda m: m.without(without), self.machines, "Solving"))
        return Scanner(templates, self._least_cells, *self._grid)

    def placer(self, members: Ids) -> Scanner:
        """For `Scanner.place`, with the templates of some machines."""
        templates = [self.machines[i].template for i in members]
        return Scanner(templates, self._least_cells.min(), *self._grid)

    def learn(self, found: Iterable[list[tuple[int, Examples]]], are_positives: bool) -> None:
        """Hand each machine its examples. New positives take the place of the old."""
        new = defaultdict(list)
        for pairs in found:
            for machine, examples in pairs:
                new[machine].append(examples)

        def update(i: int) -> None:
            self.machines[i].update(new.pop(i), replaces_positives=are_positives)

        for _ in map_items(update, list(new), "Solving"):
            pass

    def mine(self, images: Ids, first_batch: int) -> None:
        """The batches grow, because a better template finds fewer negatives in each image."""
        start, size = 0, first_batch
        while start < len(images):
            scanner = self.scanner()
            batch = [(scanner, int(image)) for image in images[start : start + size]]
            self.learn(map_items(lambda job: self._negatives(*job), batch, "Mining"), False)
            start, size = start + size, min(2 * size, _LARGEST_BATCH)

    def _negatives(self, scanner: Scanner, image: int) -> list[tuple[int, Examples]]:
        scene = self.scenes[image]
        pyramid = scanner.pyramid(read_image(scene.image))
        thresholds = [MARGIN if machine.has_negatives else -np.inf for machine in self.machines]
        # A small data set must give its negatives from few images.
        wanted = _NEGATIVES_PER_IMAGE * max(1, 32 // len(self.scenes))
        limit = 4 * wanted * len(self.machines) + 50 * (len(scene.boxes) + len(scene.ignored))
        found = scanner.search(pyramid, thresholds, limit)
        pairs = []
        for i in np.unique(found.templates):
            own = self._background(scene, found.take(found.templates == i), i)
            room = min(wanted, 1 + self.machines[i].capacity // 16)
            own = own.take(suppress(own.roots, own.scores, None, _MINED_OVERLAP)[:room])
            if len(own.scores):
                pairs.append((i, Examples.of(own, scanner.describe(pyramid, own), image, False)))
        return pairs

    def _background(self, scene: Scene, found: Placements, machine: int) -> Placements:
        """Where a class has objects, it may have more that nobody boxed. Those score high."""
        windows, objects = found.roots, scene.boxes[scene.classes == self.classes[machine]]

        def share_on(boxes: Doubles) -> Doubles:
            shared: Doubles = box_intersections(windows, boxes).max(axis=1, initial=0)
            return shared / box_areas(windows)

        is_background = box_iou(windows, objects).max(axis=1, initial=0) <= _NEGATIVE_OVERLAP
        is_background &= share_on(scene.ignored) < _NEGATIVE_OVERLAP
        if len(objects):
            is_sure = share_on(objects) >= _NEAR
            is_background &= is_sure | (found.scores < self.machines[machine].doubt)
        return found.take(is_background)
