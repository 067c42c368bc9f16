"""The one `map` that spreads images over threads, and the cap of `n_jobs`."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.progress import stage

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 16
_BATCHES_AHEAD = 4  # For each thread. It bounds the results that wait in memory.


@contextmanager
def limited_to(n_jobs: int | None) -> Iterator[None]:
    """None and -1 are all threads, and -2 all but one."""
    threads = _native.core.num_threads()
    asked = -1 if n_jobs is None else check_whole(n_jobs, "n_jobs", -(2**31))
    if asked == 0:
        raise ValueError("n_jobs must not be 0")
    before = _native.core.limit_this_thread(
        min(threads, asked) if asked > 0 else threads + 1 + asked
    )
    try:
        yield
    finally:
        _native.core.limit_this_thread(before)


def map_items(
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, in order. The first error in that order is raised.

    Each thread takes whole items and keeps the core's loops to itself, so cores are not
    oversubscribed. With fewer items than threads, the core's loops use the threads instead.
    """
    threads = _native.core.num_threads()
    with stage(label, len(items)) as advance:
        if threads == 1 or len(items) < threads:
            for item in items:
                yield function(item)
                advance(1)
            return

        size = max(1, min(_LARGEST_BATCH, len(items) // (_BATCHES_AHEAD * threads)))
        stopped = Event()

        def run(start: int) -> list[Result]:
            batch = range(start, min(len(items), start + size))
            results = [function(items[i]) for i in batch if not stopped.is_set()]
            advance(len(results))
            return results

        with ThreadPoolExecutor(threads, "sightkit", _native.core.limit_this_thread, (1,)) as pool:
            waiting: deque[Future[list[Result]]] = deque()
            try:
                for start in range(0, len(items), size):
                    waiting.append(pool.submit(run, start))
                    if len(waiting) > _BATCHES_AHEAD * threads:
                        yield from waiting.popleft().result()
                while waiting:
                    yield from waiting.popleft().result()
            finally:
                stopped.set()
