"""A Dask array as runs of whole rows, on which our kernels run where the rows lie.

Dask is imported only when such an array is met. Any of its schedulers will do.
"""

import pickle
import sys
import uuid
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from sightkit._base.dask.sending import sending
from sightkit._base.estimators import Estimator
from sightkit._base.parallel import limited_to
from sightkit._base.rows import Rows, check_rows

_MERGED_AT_ONCE = 8


def check_data(
    model: Estimator, X: Any, *, reset: bool, not_negative_for: str = ""
) -> "Rows | Chunks":
    """`model._check_X`, except that the values of a Dask array are checked where they lie."""
    if not isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ())):
        return model._check_X(X, reset=reset, not_negative_for=not_negative_for).rows
    if reset:
        model._forget()
    chunks = Chunks(X, not_negative_for)
    model._check_X(chunks.example, reset=reset)
    return chunks


def example_of(data: "Rows | Chunks") -> Rows:
    """Rows of the same width and type."""
    return data.example if isinstance(data, Chunks) else data


def by_chunk(function: Callable[[Rows], Rows], data: "Rows | Chunks") -> Rows:
    """For a function that answers each row by itself."""
    return np.concatenate(data.answers(function)) if isinstance(data, Chunks) else function(data)


class Chunks:
    """On a cluster the array is persisted, or each pass would make or send it again.

    Without one it stays lazy, so that it may be larger than memory.
    """

    def __init__(self, X: Any, not_negative_for: str = "") -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, but its shape is {X.shape}")
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        if not X.size:
            raise ValueError(f"X needs at least one row and one column, not the shape {X.shape}")
        # One row, of the width and the type that the kernels will see.
        self.example = check_rows(np.zeros((1, X.shape[1]), X.dtype), "X").rows
        (X,) = keep([X.rechunk({1: -1})])
        self._array = X  # Its blocks alone would not keep the workers' copies alive.
        spans = [slice(*ends) for ends in pairwise(accumulate(X.chunks[0], initial=0))]
        blocks = zip(X.to_delayed().ravel(), spans, strict=True)
        self.blocks, self.spans = zip(*(b for b in blocks if b[1].stop > b[1].start), strict=True)
        self._dtype, self._not_negative_for = X.dtype, not_negative_for

    def __len__(self) -> int:
        return int(self.spans[-1].stop)

    def map(self, function: Callable[..., Any], *shared: Any, own: Any = None) -> list[Any]:
        """Tasks of `function(rows, number of the first, [the chunk's entry of own], *shared)`."""
        common = [send(value) for value in shared]
        tasks = []
        for i, (block, span) in enumerate(zip(self.blocks, self.spans, strict=True)):
            form = (span.start, span.stop, self._dtype, self._not_negative_for)
            tasks.append(
                task(_on_rows, function, block, form, *([] if own is None else [own[i]]), *common)
            )
        return tasks

    def answers(self, function: Callable[[Rows], Any]) -> list[Any]:
        """For each chunk. The function, with the model that it holds, is sent once."""
        return list(compute(self.map(_answer, function)))


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    from dask import delayed

    return delayed(_on_one_thread)(
        function, *arguments, dask_key_name=_new_key(function, *arguments)
    )


def send(value: Any) -> Any:
    """As one node of the graph, which many tasks can share."""
    from dask import delayed
    from dask.delayed import Delayed

    return value if isinstance(value, Delayed) else delayed(_shared)(Sealed(value))


def merged(tasks: Sequence[Any], merge: Callable[..., Any], *arguments: Any) -> Any:
    """A task of `merge(parts, *arguments)`, up a tree whose shape and order are fixed."""
    while True:
        starts = range(0, len(tasks), _MERGED_AT_ONCE)
        tasks = [task(merge, list(tasks[at : at + _MERGED_AT_ONCE]), *arguments) for at in starts]
        if len(tasks) == 1:
            return tasks[0]


def compute(tasks: Any) -> Any:
    import dask

    with sending():
        return dask.compute(tasks)[0]


def keep(collections: list[Any]) -> list[Any]:
    """In the workers' memory, if there is a cluster."""
    import dask

    if not hasattr(dask.base.get_scheduler(collections=collections), "__self__"):  # Client.get.
        return collections
    with sending():
        return list(dask.persist(*collections))


class Sealed:
    """A value that tasks get unwrapped. Dask neither looks inside it for tasks nor hashes it.

    It travels in one piece, since Dask would leave its arrays unaligned, which the core refuses.
    Its size tells the scheduler whether to move it, or to move the tasks to it.
    """

    def __init__(self, value: Any, size: int = 0) -> None:
        self.value, self._size = value, size

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _unpacked, (cloudpickle.dumps(self.value), self._size)

    def __sizeof__(self) -> int:
        return self._size


def _unpacked(packed: bytes, size: int) -> Sealed:
    return Sealed(pickle.loads(packed), size)


def _shared(sealed: Sealed) -> Sealed:
    return sealed


def _new_key(function: Callable[..., Any], *arguments: Any) -> str:
    named = arguments[0] if function is _on_rows else function
    return f"{named.__name__.strip('_')}-{uuid.uuid4()}"


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    with limited_to(1):  # Dask runs a task on each of its threads.
        return function(*(own.value if isinstance(own, Sealed) else own for own in arguments))


def _on_rows(function: Callable[..., Any], block: Any, form: Any, *arguments: Any) -> Any:
    first, last, dtype, not_negative_for = form
    name = f"X[{first}:{last}]"
    rows = check_rows(block, name, not_negative_for=not_negative_for).rows
    if len(rows) != last - first or not np.can_cast(block.dtype, dtype):
        raise ValueError(
            f"{name} turns out to be {len(rows)} rows of {block.dtype}, but the Dask array "
            f"declares {last - first} of {dtype}"
        )
    return function(rows, first, *arguments)


def _answer(rows: Rows, first: int, function: Callable[[Rows], Any]) -> Any:
    return function(rows)
