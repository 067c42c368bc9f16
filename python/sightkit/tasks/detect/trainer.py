"""The latent SVM (Felzenszwalb, Girshick, McAllester and Ramanan 2010).

Two steps take turns: each object is placed where its templates score best, and the
images are mined for the background that they score too well. Templates share no weights, so each
has a machine of its own.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from functools import partial

import numpy as np

from sightkit._base.parallel import map_items
from sightkit._base.rows import Doubles, Ids
from sightkit.tasks.detect.machine import MARGIN, Machine
from sightkit.tasks.scanning.examples import Examples
from sightkit.tasks.scanning.scanner import Scanner

_LARGEST_BATCH = 256  # Of images, between two runs of the solver.


class Trainer:
    """Each machine's template is searched for in cells from its `least_cells` up."""

    def __init__(
        self, machines: list[Machine], least_cells: Doubles, per_octave: int, mirror: bool
    ) -> None:
        self.machines = machines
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
            batch = images[start : start + size].tolist()
            found, room = [], sum(machine.cache_bytes for machine in self.machines) / 2
            search = partial(self._negatives, self.scanner())
            with closing(map_items(search, batch, "Mining")) as results:
                for pairs in results:
                    found.append(pairs)
                    if (room := room - sum(examples.codes.nbytes for _, examples in pairs)) < 0:
                        break
            start, size = start + len(found), min(2 * len(found), _LARGEST_BATCH)
            self.learn(found, False)

    def _negatives(self, scanner: Scanner, image: int) -> list[tuple[int, Examples]]:
        """Examples, each after the number of its machine."""
        raise NotImplementedError

    def _thresholds(self) -> list[float]:
        return [MARGIN if machine.has_negatives else -np.inf for machine in self.machines]
