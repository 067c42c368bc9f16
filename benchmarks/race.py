"""One row of the table: the same work done by sightkit, by NumPy and by each peer."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import threadpoolctl

from benchmarks.timing import as_text, held_to, median_seconds
from sightkit import _native

HEADER = ["Work", "sightkit", "NumPy", "Fastest peer", "Ratio", "Of the limit", "Two threads"]
HEADER += ["Result"]
RACES = defaultdict(dict)  # For each title, the entry of each contender.

_SECONDS, _TURNS = 2, 3
_BYTE_GAIN = {"avx512": 4, "avx2vnni": 4, "dotprod": 4, "avx2": 2, "baseline": 2}
_LARGE = 0.1  # Seconds. Such work of ours is also timed on one thread and on two.


class Entry(NamedTuple):
    seconds: float
    quality: str
    share: float | None = None  # Of the hardware's limit.
    scaling: float | None = None


def contender(name):
    """Marks a method that prepares, untimed, and returns the function to time."""

    def mark(method):
        method.contender = name
        return method

    return mark


def peer(module):
    return pytest.importorskip(module, reason=f"{module.split('.')[0]} is not installed")


class Race:
    title = ""
    threads = None  # All of them.
    # A race may be run on several; the methods find the current one in `self.case`.
    cases = (None,)

    per = 1  # The timed function does the work this many times.

    def quality(self, result):
        return ""

    def operations(self):
        """The plain method's multiply-adds, and whether ours are in "bytes" or in "floats"."""
        return None, None

    def test(self, case, method):
        self.case = case
        run = method(self)
        with threadpoolctl.threadpool_limits(self.threads):
            seconds, result = median_seconds(run, _SECONDS)
        entry = Entry(seconds / self.per, self.quality(result))
        if method.contender == "sightkit":
            entry = entry._replace(share=self._share(seconds), scaling=self._scaling(run, seconds))
        RACES[self.title.format(case=case)][method.contender] = entry

    def _share(self, seconds):
        count, kind = self.operations()
        gain = _BYTE_GAIN[_native.level] if kind == "bytes" else 1
        return count and count / seconds / (gain * float_limit())

    def _scaling(self, run, seconds):
        threads = self.threads or _native.core.num_threads()
        if seconds / self.per < _LARGE or threads < 2:
            return None

        def on(count):
            with held_to(count):
                return median_seconds(run, _SECONDS / 8)[0]

        # They take turns, since the machine's own speed drifts.
        turns = [(on(1), on(2)) for _ in range(_TURNS if seconds < 10 else 1)]
        return min(one for one, _ in turns) / min(two for _, two in turns)


@cache
def float_limit():
    """The multiply-adds in a second of a large float32 product by NumPy."""
    square = np.ones((3072, 3072), np.float32)
    return len(square) ** 3 / median_seconds(lambda: square @ square, _SECONDS)[0]


def rows():
    for title, entries in RACES.items():
        if "sightkit" not in entries:
            continue
        peers = dict(entries)
        ours, plain = peers.pop("sightkit"), peers.pop("NumPy", None)
        name = min(peers, key=peers.get, default=None)
        rival = min(filter(None, [plain, peers.get(name)]), default=None)
        yield [
            title,
            as_text(ours.seconds),
            as_text(plain.seconds) if plain else "",
            f"{name} {as_text(peers[name].seconds)}" if name else "",
            f"{rival.seconds / ours.seconds:.1f}×" if rival else "",
            f"{ours.share:.0%}" if ours.share else "",
            f"{ours.scaling:.2f}×" if ours.scaling else "",
            _results(ours.quality, rival.quality if rival else ""),
        ]


def _results(ours, theirs):
    if not (ours and theirs):
        return ours
    return f"{ours} for both" if ours == theirs else f"{ours}, against {theirs}"
