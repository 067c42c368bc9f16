import timeit
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

import sightkit
from benchmarks.race import Race, contender
from tests.reference import structures as reference


class Case(NamedTuple):
    side: int
    kind: str
    stiffness: float
    parts: int = 10

    def __str__(self):
        return f"{self.side}×{self.side}, {self.kind}, a = {self.stiffness}"

    @property
    def spring(self):
        return self.stiffness, 0.02, self.stiffness, -0.01

    @property
    def parents(self):
        return [(part - 1) // 2 for part in range(self.parts)]

    def maps(self, count):
        rng = np.random.default_rng(0)
        maps = rng.normal(size=(count, self.side, self.side))
        if self.kind == "smooth":
            maps = gaussian_filter(maps, (0, self.side / 16, self.side / 16))
        maps /= maps.std()
        if self.kind == "sparse":
            maps[rng.random(maps.shape) > 2 / self.side] = -np.inf
        return np.float32(maps)


CASES = tuple(
    Case(side, kind, stiffness)
    for side in (64, 512)
    for kind in ("noise", "smooth")
    for stiffness in (0.01, 0.1)
)


def quickest(function):
    """With whichever of NumPy's methods is the quickest on this input."""
    runs = [partial(function, method) for method in reference.ROW_METHODS]
    return min(runs, key=lambda run: min(timeit.repeat(run, number=1, repeat=3)))


class TestTransform(Race):
    title = "Distance transform, {case}"
    cases = CASES

    def quality(self, result):
        return f"mean {result[0].mean():.3f}"

    @contender("sightkit")
    def ours(self):
        return partial(sightkit.distance_transform, self.case.maps(1)[0], self.case.spring)

    @contender("NumPy")
    def numpy(self):
        return quickest(
            partial(reference.separable_transform, self.case.maps(1)[0], self.case.spring)
        )


def tree_solver(case):
    tree = sightkit.PartTree(case.parents, [case.spring] * case.parts)
    return partial(tree.solve, case.maps(case.parts))


class TestTree(Race):
    title = "Tree of {case.parts} parts, {case}"
    cases = CASES

    def quality(self, result):
        return f"score {result[0].score if isinstance(result, list) else result[1]:.2f}"

    @contender("sightkit")
    def ours(self):
        return tree_solver(self.case)

    @contender("NumPy")
    def numpy(self):
        case = self.case
        return quickest(
            partial(reference.solve_tree, case.maps(case.parts), case.parents, case.spring)
        )


class TestTreeGrowth(Race):
    """Sparse maps and slack springs are the slowest input."""

    title = "Growth of a tree, {case.parts} parts, {case}"
    cases = (
        *(Case(512, "noise", 0.01, parts) for parts in (20, 40)),
        *(Case(side, "noise", 0.01) for side in (1024, 2048)),
        *(Case(side, "sparse", 0.0001) for side in (512, 1024, 2048)),
    )

    @contender("sightkit")
    def ours(self):
        return tree_solver(self.case)
