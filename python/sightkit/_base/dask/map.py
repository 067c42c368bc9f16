"""The `map` on a dask.distributed cluster. Import this only once a cluster is in use.

The function is the result of one task, on which every batch of items depends. So the caller sends
it once, and the scheduler can make it again even if all workers die, which it could not do for
scattered data. Items and results travel as bytes: Dask would look inside them for keys and tasks.
"""

import io
import os
import pickle
import socket
import threading
import time
import traceback
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import distributed
from PIL.ImageFile import ImageFile

from sightkit import __version__, _native
from sightkit._base.dask.sending import sending
from sightkit._base.dask.workplace import working_for

# A batch is long beside Dask's few milliseconds for a task, and short enough to be stopped or lost.
_BATCH_SECONDS, _BATCH_BYTES, _LARGEST_BATCH = 0.5, 1 << 23, 1024
_BATCHES_AHEAD = 4  # For each thread of the cluster. Their results wait on the workers.
_FETCHED_AT_ONCE = 8


def is_in_task() -> bool:
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


def count_threads(backend: Any) -> int:
    """If there is no worker, joblib waits a while for one, and then raises TimeoutError."""
    with _talking_to(backend.client):
        return max(1, int(backend.effective_n_jobs(-1)))


def map_on_cluster(
    backend: Any,
    recipe: Callable[[], Callable[[Any], Any]],
    items: Sequence[Any],
    advance: Callable[[int], None],
) -> Generator[Any, None, int]:
    """Yield results in order, up to the first item that cannot be sent. Returns their number."""
    client, name = backend.client, f"sightkit-{uuid.uuid4().hex}"
    if (packed := _pack(recipe)) is None:
        return 0
    threads, pace = count_threads(backend), _Pace()
    waiting: deque[Any] = deque()
    sent, end, fetched = 0, len(items), 0

    def submit(room: int) -> None:
        nonlocal sent, end
        batches: dict[tuple[str, int], bytes] = {}
        while sent < end and len(batches) < room:
            # Batches shrink towards the end, so that the workers finish together.
            share = max(pace.size // 8, (end - sent) // (2 * threads))
            size = max(1, min(pace.size, share, end - sent))
            if (batch := _pack([items[i] for i in range(sent, sent + size)])) is None:
                end = sent
            else:
                batches[name, sent] = batch
                sent += size
        if batches:
            options = backend.submit_kwargs | {"key": list(batches), "job": job}
            with sending():
                waiting.extend(client.map(_run_batch, list(batches.values()), **options))

    with _talking_to(client), sending():
        job = client.submit(_Job, packed, str(Path.cwd()), __version__, key=(f"model-{name}", 0))
    try:
        with _talking_to(client):
            submit(_BATCHES_AHEAD * threads)
        while waiting:
            with _talking_to(client):
                outcomes = _fetch(client, waiting)
                pace.note(outcomes)
                if (fetched := fetched + len(outcomes)) >= _BATCHES_AHEAD * threads:
                    threads, fetched = max(1, sum(client.nthreads().values())), 0  # It may grow.
                submit(_BATCHES_AHEAD * threads - len(waiting))
            for outcome in outcomes:
                yield from pickle.loads(outcome.results)
                advance(outcome.count)
                if outcome.error is not None:
                    raise _explained(outcome.error, outcome.host)
    except distributed.KilledWorker as error:
        raise ChildProcessError(
            f"{error.allowed_failures + 1} workers died in turn on {_name(items[error.task[1]])} "
            "or what follows it; they may have too little memory"
        ) from error
    finally:
        for future in (*waiting, job):
            future.release()  # A traceback would keep them, and the workers busy.
    return end


@dataclass
class _Outcome:
    results: bytes
    count: int
    error: Exception | None
    host: str
    seconds: float
    bytes_moved: int

    def __sizeof__(self) -> int:
        return len(self.results)


class _Pace:
    """The size of the next batches, from what the last ones cost."""

    size = 1

    def note(self, outcomes: list[_Outcome]) -> None:
        seconds = sum(outcome.seconds for outcome in outcomes)
        moved = sum(outcome.bytes_moved for outcome in outcomes)
        share = max(seconds / _BATCH_SECONDS, moved / _BATCH_BYTES)
        self.size = min(_LARGEST_BATCH, int(sum(outcome.count for outcome in outcomes) / share))


class _Job:
    """Each worker makes the function once, for all of its threads."""

    def __init__(self, recipe: bytes, folder: str, version: str) -> None:
        self._recipe, self.folder, self._version = recipe, folder, version
        self._function: Callable[[Any], Any] | None = None
        self._lock = threading.Lock()

    def function(self) -> Callable[[Any], Any]:
        if self._version != __version__:
            raise ValueError(
                f"the worker on {socket.gethostname()} has sightkit {__version__}, but the caller "
                f"has {self._version}; install one version on both"
            )
        with self._lock:
            if self._function is None:
                self._function = pickle.loads(self._recipe)()
            return self._function

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self._recipe, self.folder, self._version)

    def __sizeof__(self) -> int:
        return len(self._recipe)


def _run_batch(batch: bytes, job: _Job) -> _Outcome:
    """An error is returned, so that the results before it are kept, and the log stays clean."""
    results, failure, host = [], None, socket.gethostname()
    started = time.perf_counter()
    threads = _native.core.limit_this_thread(1)  # Dask runs a task on each of the worker's threads.
    try:
        with working_for(job.folder):
            function = job.function()
            started = time.perf_counter()
            for item in pickle.loads(batch):
                results.append(function(item))
    except Exception as error:
        error.add_note(f"On {host}:\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}")
        failure = error.with_traceback(None)
    finally:
        _native.core.limit_this_thread(threads)
    packed = cloudpickle.dumps(results)
    seconds = time.perf_counter() - started
    return _Outcome(packed, len(results), failure, host, seconds, len(batch) + len(packed))


def _fetch(client: Any, waiting: deque[Any]) -> list[_Outcome]:
    """The first batch, and those right after it that are ready."""
    count = 1
    while count < min(len(waiting), _FETCHED_AT_ONCE) and waiting[count].status == "finished":
        count += 1
    outcomes: list[_Outcome] = client.gather([waiting[i] for i in range(count)])
    for _ in range(count):
        waiting.popleft().release()
    return outcomes


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ImageFile):  # Its pickle lacks tags that decide how it looks.
            raise TypeError("an opened PIL image cannot be sent, unlike its path or an array")
        return super().reducer_override(value)


def _pack(value: Any) -> bytes | None:
    try:
        _Packer(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except (TypeError, ValueError, pickle.PicklingError) as error:
        warnings.warn(f"this work stays on this machine: {error}", stacklevel=2)
        return None
    return file.getvalue()


def _explained(error: Exception, host: str) -> Exception:
    """A file that only the worker lacks must not pass for a bad one, which callers may skip."""
    if isinstance(error, FileNotFoundError | PermissionError) and error.filename:
        try:
            Path(error.filename).open("rb").close()
        except OSError:
            return error
        return ValueError(
            f"the worker on {host} cannot open {error.filename} ({error.strerror}), though this "
            "machine can; every worker needs the files at the same paths"
        )
    return error


def _name(item: Any) -> str:
    if isinstance(item, list | tuple) and item:
        return _name(item[0])
    return os.fspath(item) if isinstance(item, str | os.PathLike) else "an item"


@contextmanager
def _talking_to(client: Any) -> Iterator[None]:
    """Dask has several errors for a lost scheduler. They all become ConnectionError."""
    if client.status != "running":
        raise ConnectionError(f"the Dask client is {client.status}, and has no scheduler")
    try:
        yield
    except (CancelledError, distributed.client.ClosedClientError) as error:
        raise ConnectionError("the Dask scheduler was lost, or it cancelled the work") from error
