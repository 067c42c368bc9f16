"""Handing a graph to Dask."""

from contextlib import AbstractContextManager
from typing import Any


def sending() -> AbstractContextManager[Any]:
    """Dask would warn of a large model and advise scattering it, which a death could undo."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})  # type: ignore[no-any-return]
