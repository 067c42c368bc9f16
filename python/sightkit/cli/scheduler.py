"""The option `--scheduler`. A command gets it by having a parameter `scheduler: Scheduler`."""

import logging
from typing import Annotated

import typer

from sightkit._base.extras import import_extra

_SECONDS_TO_CONNECT = 10


def _connect(context: typer.Context, address: str | None) -> str | None:
    """The cluster is in use until the command ends."""
    if address is None:
        return None
    import joblib

    distributed = import_extra("distributed", "dask")
    if not address.rpartition(":")[2].rstrip("/").isdecimal():
        raise ValueError(f"--scheduler must be such as tcp://HOST:8786, not {address!r}")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # Errors get one line.
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from None
    context.call_on_close(client.close)
    context.with_resource(joblib.parallel_config(backend="dask", client=client))
    return address


Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        callback=_connect,
        help="Work on a Dask cluster. Its workers need the images at the same paths.",
    ),
]
