"""One row of the table: the same work done by sightkit, by NumPy and by each peer."""

import time

import pytest
import threadpoolctl

_SECONDS = 4  # Spent on each contender, if at least three rounds fit.
_SLOW = 20  # A run this long is not repeated.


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

    def test(self, case, method, benchmark):
        self.case = case
        run = method(self)
        benchmark.group = self.title.format(case=case)
        time.sleep(0.3)  # The previous contender's threads may still be spinning.
        with threadpoolctl.threadpool_limits(self.threads):
            rounds = 1
            if not getattr(method, "is_slow", False):
                started = time.perf_counter()
                run()
                seconds = time.perf_counter() - started
                rounds = 1 if seconds > _SLOW else max(3, min(200, int(_SECONDS / seconds)))
            result = benchmark.pedantic(run, rounds=rounds)
        benchmark.extra_info.update(
            contender=method.contender, quality=self.quality(result), per=self.per
        )


def slow(method):
    """Marks a contender that takes so long that it is run once, without warming up."""
    method.is_slow = True
    return method
