"""The number of threads, and a report of how sightkit was built."""

import platform
from importlib.metadata import version

from sightkit import __version__, _native
from sightkit._base.checks import check_whole


def set_num_threads(count: int | None) -> None:
    """Use at most `count` threads from now on. None restores the default.

    The default is `SIGHTKIT_NUM_THREADS`, or else the cores that this process may use. Results do
    not depend on it.
    """
    most = _native.core.MOST_THREADS
    if count is None:
        count = min(_native.default_num_threads(), most)
    _native.core.set_num_threads(check_whole(count, "the number of threads", 1, most))


def get_config() -> dict[str, str]:
    libraries = ["numpy", "scipy", "scikit-learn", "pillow"]
    return {
        "sightkit": __version__,
        "instruction set": _native.level,
        "available": ", ".join(_native.available_levels()),
        "threads": str(_native.core.num_threads()),
        **_native.core.build_info(),
        "platform": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{name: version(name) for name in libraries},
    }


def show_config() -> None:
    """Print the instruction set in use, the number of threads, and the versions involved."""
    for name, value in get_config().items():
        print(f"{name:<16} {value}")
