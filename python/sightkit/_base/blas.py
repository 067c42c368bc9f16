"""Small factorisations on one thread.

They are thousands of short BLAS calls, and each waits for all of its threads. On a machine whose
cores are busy, that takes seconds in place of milliseconds.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock, _limit, _users = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so only the last thread to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _libraries() -> Any:
    """NumPy's and SciPy's. Finding them takes longer than most factorisations."""
    return ThreadpoolController().select(user_api="blas")
