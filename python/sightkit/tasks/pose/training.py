"""Training a pose model. Its negatives are poses in the same images that have every part wrong."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from sightkit._base.boxes import paired_iou, suppress
from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles
from sightkit.io.images import Pixels, read_image
from sightkit.tasks.pose.layout import PART_CELLS, Layout, blank_template
from sightkit.tasks.pose.views import View
from sightkit.tasks.scanning.machine import Examples, Machine
from sightkit.tasks.scanning.scanner import Scanner, Targets
from sightkit.tasks.scanning.trainer import Trainer

PER_OCTAVE = 5

_COSTS = (0.002, 0.004)  # Of a negative and a positive.
_OVERLAPS = (0.5, 0.25)  # Of each placed part with its target: if they can, and at least.
_FIRST_PULL, _PULL = 10.0, 1.0
_WRONG = 0.2  # A part that overlaps its target no more is in the wrong place.
_SMALLEST = 0.8  # Of an object's scale, to mine down to.
_NEGATIVES_PER_VIEW = 8
_MINED_VIEWS = 4


class PoseTrainer(Trainer):
    """`others[i]` holds the poses of the other objects in image i."""

    def __init__(
        self,
        images: Sequence[Any],
        keypoints: Doubles,
        others: Sequence[Doubles],
        views: list[list[View]],
        layout: Layout,
        cell: float,
        extent: float,
        n_types: int,
        cache_bytes: float,
        generator: np.random.Generator,
    ) -> None:
        self._images, self._others, self._views, self._layout = images, others, views, layout
        self._cell, self._extent, self._pass = cell, extent, 0
        self._centres = np.array(
            [
                [layout.centres(view.keypoints(pose)) for view in own]
                for pose, own in zip(keypoints, views, strict=True)
            ]
        )
        flat = self._centres.reshape(-1, *self._centres.shape[2:])
        template, types = blank_template(flat / cell, layout.parents, n_types, generator)
        self._types = types.reshape(self._centres.shape[:3])
        machine = Machine(template, _COSTS, cache_bytes)
        super().__init__([machine], np.array([_SMALLEST * cell]), PER_OCTAVE, mirror=False)

    def place(self) -> int:
        """Returns the number of objects that could be placed."""
        placer, (machine,) = self.placer(np.array([0])), self.machines
        pull = _PULL if machine.has_negatives else _FIRST_PULL

        def place(number: int) -> list[tuple[int, Examples]]:
            placed = []
            for view, pixels in self._render(number, range(len(self._views[number]))):
                boxes, types = self._boxes(self._centres[number, view]), self._types[number, view]
                for overlap in _OVERLAPS:
                    pyramid, found = placer.place(
                        pixels, Targets(boxes, types, overlap, 1, pull), view
                    )
                    if len(found.scores):
                        codes = placer.describe(pyramid, found)
                        placed.append((0, Examples.of(found, codes, number, True)))
                        break
            return placed

        found = list(map_items(place, range(len(self._images)), "Placing"))
        self.learn(found, True)
        return sum(map(bool, found))

    def mine_all(self, generator: np.random.Generator) -> None:
        """Each call takes other views."""
        self.mine(generator.permutation(len(self._images)), 2)
        self._pass += 1

    def _negatives(self, scanner: Scanner, image: int) -> list[tuple[int, Examples]]:
        count, mined = len(self._views[image]), []
        views = np.unique((self._pass * _MINED_VIEWS + np.arange(_MINED_VIEWS)) % count)
        for view, pixels in self._render(image, views.tolist()):
            pyramid = scanner.pyramid(pixels, self._extent)
            wrong = Targets(self._boxes(self._centres[image, view]), most=_WRONG)
            found = scanner.search(pyramid, self._thresholds(), 4 * _NEGATIVES_PER_VIEW, wrong)
            others = self._layout.centres(self._views[image][view].keypoints(self._others[image]))
            parts = found.boxes.reshape(len(found.scores), 1, len(wrong.boxes), 4)
            on_others = (paired_iou(parts, self._boxes(others)) > _WRONG).mean(axis=2)
            found = found.take((on_others < 0.5).all(axis=1))
            found = found.take(suppress(found.roots, found.scores)[:_NEGATIVES_PER_VIEW])
            if len(found.scores):
                key = image * count + view
                mined.append((0, Examples.of(found, scanner.describe(pyramid, found), key, False)))
        return mined

    def _render(self, number: int, views: Sequence[int]) -> Iterator[tuple[int, Pixels]]:
        image = Image.fromarray(read_image(self._images[number]))
        return ((view, self._views[number][view].render(image)) for view in views)

    def _boxes(self, centres: Doubles) -> Doubles:
        half = PART_CELLS * self._cell / 2
        return np.concatenate([centres - half, centres + half], axis=-1)
