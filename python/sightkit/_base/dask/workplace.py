"""What a cluster's worker must know of the process that it works for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_callers_folder: ContextVar[str | None] = ContextVar("sightkit_callers_folder", default=None)


@contextmanager
def working_for(folder: str) -> Iterator[None]:
    """Not `os.chdir`, since a worker's other threads may be serving other callers."""
    token = _callers_folder.set(folder)
    try:
        yield
    finally:
        _callers_folder.reset(token)


def is_on_worker() -> bool:
    return _callers_folder.get() is not None


def callers_path(path: str | os.PathLike[str]) -> str:
    """The file that a path means to the caller, whose working directory a worker does not share."""
    return os.path.join(_callers_folder.get() or "", path)  # noqa: PTH118 - Path would rewrite it.
