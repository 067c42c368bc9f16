"""Progress bars on standard error, for whatever long work runs inside `showing_progress`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sightkit._base.dask.workplace import is_on_worker

_is_shown = ContextVar("sightkit_progress", default=False)


@contextmanager
def showing_progress(verbose: bool | int) -> Iterator[None]:
    token = _is_shown.set(bool(verbose) or _is_shown.get())
    try:
        yield
    finally:
        _is_shown.reset(token)


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """One bar, which pulses if there is no total. Yields the function that advances it."""
    if not (_is_shown.get() and sys.stderr and sys.stderr.isatty()) or is_on_worker():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    token = _is_shown.set(False)  # A stage within a stage shows no second bar.
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(label, total=total)
            yield lambda count: bars.advance(task, count)
    finally:
        _is_shown.reset(token)
