"""Going on without the files that cannot be used, and saying which they are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from sightkit._base.parallel import Portable, map_items
from sightkit._base.text import listed
from sightkit.cli.output import describe_error, note
from sightkit.io.images import read_image

Result = TypeVar("Result")


def report_ignored(ignored: dict[Path, str]) -> None:
    by_reason = defaultdict(list)
    for path, reason in ignored.items():
        by_reason[reason].append(str(path))
    for reason, names in by_reason.items():
        note(f"ignored ({reason}): {listed(names)}")


def without_unreadable(
    images: Sequence[Path], work: Callable[[list[int]], Result]
) -> tuple[Result, list[int]]:
    """Run `work` on the positions of the readable images. Returns its result and those positions.

    The files are checked only if the work fails, so a clean folder is decoded no extra time.
    """
    kept = list(range(len(images)))
    try:
        return work(kept), kept
    except (ConnectionError, ChildProcessError, TimeoutError):
        raise  # The cluster failed, and no file.
    except OSError:
        doubts = map_items(Portable(lambda: _why_unreadable), images, "Checking images")
        # A file is skipped only if this machine too fails on it: a worker may lack a mount.
        causes = [doubt and _why_unreadable(images[i]) for i, doubt in enumerate(doubts)]
        if not any(causes):
            raise
    for cause in dict.fromkeys(filter(None, causes)):
        note(f"skipped: {cause}")
    kept = [position for position in kept if not causes[position]]
    if not kept:
        raise ValueError("none of the images could be read")
    return work(kept), kept


def _why_unreadable(path: Path) -> str:
    try:
        read_image(path, max_side=1)
    except OSError as error:
        return describe_error(error)
    return ""
