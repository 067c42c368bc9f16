"""Libraries that only some features need."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {error.name}, from sightkit's {extra!r} extra: "
            f'run pip install ".[{extra}]" in the sightkit folder'
        ) from error
