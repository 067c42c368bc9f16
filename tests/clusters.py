"""A Dask cluster of real processes, on loopback and without a dashboard."""

import logging
import os
import signal
from contextlib import contextmanager

from sightkit._base.parallel import Portable, map_items


@contextmanager
def local_cluster(workers):
    """Yields the client. Each worker has one thread, and is started again if it dies."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health check's port.
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def spread(function, items):
    return map_items(Portable(lambda: function), items, "")


def die_once(marker):
    """Kills the calling worker, unless the marker file shows that this has been done."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)
