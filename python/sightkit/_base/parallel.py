"""The one `map` that spreads images over threads or a cluster, and the cap of `n_jobs`."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from joblib.parallel import get_active_backend

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit._base.progress import stage

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 16
_BATCHES_AHEAD = 4  # For each thread. It bounds the results that wait in memory.
# Threads lose more than they gain by handing the GIL around for items this quick, in seconds.
_QUICK, _FIRST_SPARE, _MOST_SPARE = 70e-6, 1e-3, 1e-2
_ENOUGH_TO_TIME = 100  # Items for each thread. With fewer, a slow first one would be felt.


class _Share(threading.local):
    """The threads that a map may start from within an item of another."""

    threads: int = _native.core.MOST_THREADS


_share = _Share()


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


class Portable(Generic[Item, Result]):
    """Marks the function `make()` as one that `map_items` may run on a cluster.

    `make` is pickled, once, and each worker calls it. So it may build C++ objects, but not hold
    them. Whoever marks a function promises that all it does is in its result, since it sees copies
    and may run twice; and that it opens files by `read_image` or `callers_path`.
    The images belong in the items, and not in what `make` holds.
    """

    def __init__(self, make: Callable[[], Callable[[Item], Result]]) -> None:
        self.recipe = make
        self._function = make()  # A bad setting is reported before anything is sent.

    def __call__(self, item: Item) -> Result:
        return self._function(item)


def map_items(
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, in order. The first error in that order is raised.

    A `Portable` runs on the cluster while joblib's backend is Dask. Any other function always runs
    on threads of this process, and may share whatever it likes with the caller.
    """
    with stage(label, len(items)) as advance:
        done = 0
        if isinstance(function, Portable) and len(items) > 1 and (backend := _dask_backend()):
            from sightkit._base.dask.map import map_on_cluster

            done = yield from map_on_cluster(backend, function.recipe, items, advance)
        yield from _map_on_threads(function, items, range(done, len(items)), advance)


def groups_for_cluster(items: Sequence[Item], most: int) -> Sequence[Sequence[Item]]:
    """Runs of items, for work that is quicker on several at once. Empty without a cluster."""
    if len(items) < 2 or not (backend := _dask_backend()):
        return []
    from sightkit._base.dask.map import count_threads

    return Groups(items, max(1, min(most, len(items) // (4 * count_threads(backend)))))


class Groups(Sequence[Sequence[Item]]):
    """Cut on demand, since the items may be loaded on demand."""

    def __init__(self, items: Sequence[Item], size: int) -> None:
        self._items, self._starts = items, range(0, len(items), size)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        first = self._starts[index]
        return [self._items[i] for i in range(len(self._items))[first : first + self._starts.step]]


def _dask_backend() -> Any:
    """None under joblib's other backends: threads already use this machine's cores, without copies.

    None also within a task, which could wait for ever for tasks that need its thread.
    """
    backend = get_active_backend()[0]
    if type(backend).__name__ != "DaskDistributedBackend":
        return None
    from sightkit._base.dask.map import is_in_task

    return None if is_in_task() else backend


def _map_while_quick(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    places: range,
    advance: Callable[[int], None],
) -> Generator[Result, None, int]:
    """On this thread, until the items prove slow enough to share. Returns how many were done."""
    spare = _FIRST_SPARE
    for done, place in enumerate(places):
        if spare < 0:
            return done
        started = time.perf_counter()
        result = function(items[place])
        spare = min(spare + _QUICK - (time.perf_counter() - started), _MOST_SPARE)
        yield result
        advance(1)
    return len(places)


def _map_on_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    places: range,
    advance: Callable[[int], None],
) -> Iterator[Result]:
    """Each thread takes whole items. Only those left without an item help in the core's loops.

    So cores are neither oversubscribed nor idle.
    """
    allowed = _native.core.num_threads()
    available = min(allowed, _share.threads)
    if (threads := min(available, len(places))) <= 1:
        for place in places:
            yield function(items[place])
            advance(1)
        return

    if len(places) >= _ENOUGH_TO_TIME * threads:
        places = places[(yield from _map_while_quick(function, items, places, advance)) :]
    cancellation = _native.core.Cancellation()

    def start_thread() -> None:
        _share.threads = available // threads
        _native.core.limit_this_thread(1 + allowed - threads)  # All share the same helpers.
        cancellation.watch()  # Ctrl-C reaches the main thread only.

    def run(batch: range) -> list[Result]:
        results = [function(items[i]) for i in batch if not cancellation.is_cancelled()]
        advance(len(results))
        return results

    with ThreadPoolExecutor(threads, "sightkit", start_thread) as pool:
        waiting: deque[Future[list[Result]]] = deque()
        try:
            while places:  # Batches shrink towards the end, so that the threads finish together.
                size = max(1, min(_LARGEST_BATCH, len(places) // (_BATCHES_AHEAD * threads)))
                waiting.append(pool.submit(run, places[:size]))
                places = places[size:]
                if len(waiting) > _BATCHES_AHEAD * threads:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        finally:
            cancellation.cancel()
