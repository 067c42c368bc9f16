"""The deformable part model (Felzenszwalb, Girshick, McAllester and Ramanan 2010)."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import zoom

from sightkit._base.checks import Seed, check_whole
from sightkit.tasks.detect.training import WindowTrainer
from sightkit.tasks.detect.window import WindowDetector
from sightkit.tasks.scanning.template import Template

_PART_SHARE = 0.1  # Of the box's area.
_COVERED = 0.1  # Of the weight under a part, that still attracts another.
_REACH = 4
_FIRST_SPRING = (0.05, 0, 0.05, 0)
_FIRST_WEIGHT = 0.25  # Of a part's cell against the root's, which covers four of them.
_COST_SHARE = 0.4  # Of a window's C: the parts bring many more features.
_ROUNDS, _QUICK_IMAGES, _FIRST_BATCH = 2, 100, 4


class PartDetector(WindowDetector):
    """Finds objects with windows that have movable parts at twice the resolution.

    It is slower than `WindowDetector`, whose other parameters and attributes it shares, and finds
    more. `Detections.parts` holds the boxes of the parts. See docs/detect.md.

    Parameters
    ----------
    n_parts : int
        For each window. They are placed where its filter has the most weight.
    """

    def __init__(
        self,
        *,
        n_parts: int = 8,
        min_size: float | None = None,
        mirror: bool = True,
        n_aspects: int | None = None,
        C: float | None = None,
        cache_size: float = 400,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            min_size=min_size,
            mirror=mirror,
            n_aspects=n_aspects,
            C=C,
            cache_size=cache_size,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_parts = n_parts

    def _train(self, trainer: WindowTrainer, generator: np.random.Generator) -> None:
        count = check_whole(self.n_parts, "n_parts", 1, 32)
        super()._train(trainer, generator)
        trainer.machines = [
            machine.restarted(with_parts(machine.template, count), _COST_SHARE)
            for machine in trainer.machines
        ]
        trainer.place()
        for _ in range(_ROUNDS):
            trainer.mine(generator.permutation(len(trainer.scenes))[:_QUICK_IMAGES], _FIRST_BATCH)
            trainer.place()
        trainer.mine_all(generator)


def with_parts(window: Template, count: int) -> Template:
    """Each part in turn takes the square with the most positive weight that is left."""
    fine = zoom(window.filters()[0][0], (2, 2, 1), order=1, mode="nearest", grid_mode=True)
    side = min(round(2 * np.sqrt(_PART_SHARE * window.box.prod())), *fine.shape[:2])
    energy, anchors, filters = (fine.clip(0) ** 2).sum(axis=2), [], []
    for _ in range(count):
        sums = sliding_window_view(energy, (side, side)).sum(axis=(2, 3))
        y, x = np.unravel_index(sums.argmax(), sums.shape)
        energy[y : y + side, x : x + side] *= _COVERED
        anchors.append((x, y))
        filters.append(_FIRST_WEIGHT * fine[y : y + side, x : x + side].ravel())
    return replace(
        window,
        parts=np.vstack([window.parts, np.tile([0, side, side, 1, 1], (count, 1))]),
        anchors=np.vstack([window.anchors, anchors]),
        weights=np.concatenate([window.weights, *filters]),
        springs=np.vstack([window.springs, np.tile(_FIRST_SPRING, (count, 1))]),
        biases=np.append(window.biases, np.zeros(count)),
        reach=_REACH,
    )
