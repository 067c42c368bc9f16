"""Loads the C++ core that was built for this processor, and sizes its thread pool."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import joblib
import threadpoolctl

from sightkit._native import _cpu


def available_levels() -> list[str]:
    """The instruction sets that were built and that this processor runs, slowest first."""
    return [name for name in _cpu.supported_levels() if (Path(__file__).parent / name).is_dir()]


def load_level(name: str) -> ModuleType:
    if name not in available_levels():
        choices = ", ".join(available_levels())
        raise ValueError(f"SIGHTKIT_ISA is {name!r}, but this machine runs only: {choices}")
    module = import_module(f"sightkit._native.{name}._sightkit_core")
    module.set_num_threads(min(default_num_threads(), module.MOST_THREADS))
    return module


def default_num_threads() -> int:
    asked = os.environ.get("SIGHTKIT_NUM_THREADS", "").strip()
    if not asked:
        return int(joblib.cpu_count())  # It heeds CPU affinity and container quotas.
    if not asked.isdecimal() or int(asked) < 1:
        raise ValueError(f"SIGHTKIT_NUM_THREADS is {asked!r}, but must be a whole number from 1")
    return int(asked)


class _PoolController(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "sightkit"
    filename_prefixes = ("_sightkit_core",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.sightkit_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.sightkit_set_num_threads(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_PoolController)

level = os.environ.get("SIGHTKIT_ISA", "").strip().lower() or available_levels()[-1]
if TYPE_CHECKING:
    from sightkit._native import _sightkit_core

    core = _sightkit_core
else:
    core = load_level(level)
