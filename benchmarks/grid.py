"""Many sizes of one job, each timed briefly beside its fastest rival."""

import statistics
from typing import NamedTuple

from benchmarks.timing import as_text, median_seconds

HEADER = ["Work", "Cases", "Median ratio", "Behind", "Slim", "The closest case over 0.2 ms"]
GRIDS = {}  # The cases of each title.

_SECONDS = 0.15
_NEGLIGIBLE, _LONG = 2e-4, 0.1  # Seconds.


class Case(NamedTuple):
    size: str
    ours: float
    rival: str
    theirs: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def is_behind(self):
        return self.ours - self.theirs > _NEGLIGIBLE

    @property
    def is_slim(self):
        return self.ours > _LONG and self.ratio < 2 and not self.is_behind

    def __str__(self):
        return f"{self.size}: {as_text(self.ours)}, {self.rival} {as_text(self.theirs)}"


def compare(title, size, ours, rivals):
    seconds = {name: median_seconds(function, _SECONDS)[0] for name, function in rivals.items()}
    best = min(seconds, key=seconds.get)
    case = Case(size, median_seconds(ours, _SECONDS)[0], best, seconds[best])
    GRIDS.setdefault(title, []).append(case)


def rows():
    for title, cases in GRIDS.items():
        timed = [case for case in cases if case.ours > _NEGLIGIBLE]
        yield [
            title,
            len(cases),
            f"{statistics.median(case.ratio for case in cases):.1f}×",
            sum(case.is_behind for case in cases),
            sum(case.is_slim for case in cases),
            min(timed, key=lambda case: case.ratio, default=""),
        ]


def gaps():
    """Every case that is behind or slim, the worst first."""
    found = [(t, c) for t, cases in GRIDS.items() for c in cases if c.is_behind or c.is_slim]
    for title, case in sorted(found, key=lambda pair: pair[1].ratio):
        yield f"{case.ratio:.2f}× {title}, {case}"
