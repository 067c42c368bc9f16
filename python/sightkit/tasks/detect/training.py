"""Training the templates of a detector: their first shapes, the objects and the background."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sightkit._base.boxes import box_areas, box_intersections, box_iou, largest_over, suppress
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Pixels, read_image
from sightkit.tasks.detect import shapes
from sightkit.tasks.detect.base import NO_USABLE_BOX, is_visible
from sightkit.tasks.detect.machine import Machine
from sightkit.tasks.detect.scenes import Scene
from sightkit.tasks.detect.trainer import Trainer
from sightkit.tasks.scanning.examples import Examples
from sightkit.tasks.scanning.scanner import Placements, Scanner, Targets
from sightkit.tasks.scanning.template import CHANNELS, Template, mirror

_OVERLAPS = (0.7, 0.5)  # Of a placed template with its object: if it can, and at least.
_PULL = 1.0  # Towards more overlap, in margins.
# A class with fewer has copies, placed on shifted grids. Every second one is turned around.
_ENOUGH_POSITIVES, _MOST_COPIES = 400, 8
_COST, _COST_BOXES = 0.01, 500  # With fewer boxes, the cost grows as their root falls.
_POSITIVE_COST = 3.0  # Times a negative's.
_ENOUGH_IMAGES, _MOST_PASSES, _FIRST_BATCH = 300, 3, 32
_POWER_STEPS = 10
_NEGATIVES_PER_IMAGE = 60  # For each template.
_NEGATIVE_OVERLAP = 0.3  # With an object, at most.
_MINED_OVERLAP = 0.5  # With each other, at most.
_NEAR = 0.3  # A window that lies this much on an object is no other object without a box.


class WindowTrainer(Trainer):
    """Starts from a window for each aspect of each class, and the objects where they fit best."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        min_sizes: Doubles,
        per_octave: int,
        mirror: bool,
        n_aspects: int | None,
        C: float | None,
        cache_bytes: float,
    ) -> None:
        self.scenes = scenes
        boxes = np.concatenate([scene.boxes for scene in scenes])
        classes = np.concatenate([scene.classes for scene in scenes])
        windows, owners, assigned = list[Template](), list[int](), np.zeros(len(boxes), np.int64)
        self._copies = np.ones(len(min_sizes), np.int64)
        for own in np.unique(classes[shapes.is_usable(boxes)]):
            is_own = (classes == own) & shapes.is_usable(boxes)
            aspects, groups = shapes.group_aspects(boxes[is_own], n_aspects)
            assigned[is_own] = len(windows) + groups
            windows += [shapes.blank_window(a, shapes.box_cells(boxes[is_own])) for a in aspects]
            owners += [own] * len(aspects)
            copies = _ENOUGH_POSITIVES * len(aspects) // is_own.sum()
            self._copies[own] = np.clip(copies, 1, _MOST_COPIES)
        if not windows:
            raise ValueError(NO_USABLE_BOX)
        least_cells = shapes.least_cells(windows, min_sizes[owners])
        placers = [Scanner([window], least_cells.min(), per_octave, False) for window in windows]
        each = np.split(assigned, np.cumsum([len(scene.boxes) for scene in scenes])[:-1])
        positives: dict[int, list[Examples]] = {}
        for i, example in self._place(lambda i, box: (placers[each[i][box]], each[i][[box]])):
            positives.setdefault(i, []).append(example)
        if not (used := sorted(positives)):
            raise ValueError(NO_USABLE_BOX)
        machines = []
        for i in used:
            examples, copies = Examples.joined(positives.pop(i)), self._copies[owners[i]]
            cost = C or _COST * max(1, _COST_BOXES * copies / len(examples.codes)) ** 0.5
            costs = cost, _POSITIVE_COST * cost / copies
            window = _first_guess(windows[i], examples, mirror)
            machines.append(Machine(window, costs, cache_bytes / len(used)))
            machines[-1].update([examples])
        super().__init__(machines, least_cells[used], per_octave, mirror)
        self.classes: Ids = np.array(owners)[used]  # Of each machine.

    def place(self) -> None:
        """Let each object choose its template, its side, its place and those of its parts."""
        members = {own: np.flatnonzero(self.classes == own) for own in np.unique(self.classes)}
        placers = {own: (self.placer(machines), machines) for own, machines in members.items()}
        self.learn([self._place(lambda i, box: placers.get(self.scenes[i].classes[box]))], True)

    def mine_all(self, generator: np.random.Generator) -> None:
        """Few images are mined again, as one pass over them leaves the templates unsettled."""
        for _ in range(np.clip(_ENOUGH_IMAGES // len(self.scenes), 1, _MOST_PASSES)):
            self.mine(self.mining_order(generator), _FIRST_BATCH)

    def mining_order(self, generator: np.random.Generator) -> Ids:
        """At random, but the images without objects first."""
        order = generator.permutation(len(self.scenes))
        return order[np.argsort([len(self.scenes[i].boxes) > 0 for i in order], kind="stable")]

    def _place(
        self, choose: Callable[[int, int], tuple[Scanner, Ids] | None]
    ) -> list[tuple[int, Examples]]:
        """`choose(image, box)` gives a scanner, and the number of each of its templates."""

        def place(image: int) -> tuple[int, list[tuple[int, Examples]]]:
            scene, count, placed = self.scenes[image], 0, list[tuple[int, Examples]]()
            pixels = read_image(scene.image)
            for box in np.flatnonzero(
                shapes.is_usable(scene.boxes) & is_visible(scene.boxes, pixels)
            ):
                if (choice := choose(image, int(box))) is None:
                    continue
                copies = [
                    (int(choice[1][found[0]]), found[1])
                    for copy in range(self._copies[scene.classes[box]])
                    if (found := _place_box(choice[0], pixels, scene.boxes[box], image, copy))
                ]
                count, placed = count + bool(copies), placed + copies
            return count, placed

        images = [i for i, scene in enumerate(self.scenes) if len(scene.boxes)]
        counts, lists = zip(*map_items(place, images, "Placing"), strict=True)
        self.n_placed: int = sum(counts)
        return [pair for pairs in lists for pair in pairs]

    def _negatives(self, scanner: Scanner, image: int) -> list[tuple[int, Examples]]:
        scene = self.scenes[image]
        pyramid = scanner.pyramid(read_image(scene.image))
        # A small data set must give its negatives from few images.
        wanted = _NEGATIVES_PER_IMAGE * max(1, 32 // len(self.scenes))
        limit = 4 * wanted * len(self.machines) + 50 * (len(scene.boxes) + len(scene.ignored))
        found = scanner.search(pyramid, self._thresholds(), limit)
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
            return largest_over(box_intersections, windows, boxes) / box_areas(windows)

        is_background = largest_over(box_iou, windows, objects) <= _NEGATIVE_OVERLAP
        is_background &= share_on(scene.ignored) < _NEGATIVE_OVERLAP
        if len(objects):
            is_sure = share_on(objects) >= _NEAR
            is_background &= is_sure | (found.scores < self.machines[machine].doubt)
        return found.take(is_background)


def _place_box(
    placer: Scanner, pixels: Pixels, box: Doubles, image: int, copy: int
) -> tuple[int, Examples] | None:
    targets = np.full((len(placer.templates[0].parts), 4), np.nan)
    targets[0] = box
    for overlap in _OVERLAPS:
        pyramid, found = placer.place(pixels, Targets(targets, least=overlap, pull=_PULL), copy)
        if len(found.scores):
            found = placer.turned(found) if copy % 2 else found
            codes = placer.describe(pyramid, found)
            return int(found.templates[0]), Examples.of(found, codes, image, True)
    return None


def _first_guess(window: Template, positives: Examples, turns: bool) -> Template:
    """The mean positive less its mean cell. If `turns`, they are first made to face one way."""
    width, height = window.sizes[0]
    cells = positives.codes.reshape(-1, height, width, CHANNELS)
    if turns:
        is_turned = _faces_left(cells)
        cells[is_turned] = mirror(cells[is_turned])
    mean = cells.mean(axis=0)
    return replace(window, weights=(mean - mean.mean(axis=(0, 1))).ravel().astype(np.float32))


def _faces_left(cells: NDArray[np.int8]) -> NDArray[np.bool_]:
    """The side of each on the main axis along which they differ from their mirror images."""
    differences = (cells - mirror(cells)).reshape(len(cells), -1)
    sides = np.ones(len(cells), np.float32)
    for _ in range(_POWER_STEPS):
        sides = np.einsum("nd,d->n", differences, np.einsum("n,nd->d", sides, differences))
        sides /= np.abs(sides).max() or 1
    return sides < 0
