"""Keeping an index in step with a folder. An image's id is its path below the folder."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sightkit.tasks.retrieve.index import ImageIndex


class Changes(NamedTuple):
    new: int
    changed: int
    gone: int
    unchanged: int


def follow_folder(
    index: ImageIndex,
    folder: Path,
    images: Sequence[Path],
    unlisted: Sequence[Path],
    on_error: Callable[[OSError], object],
) -> Changes:
    """Fit the index, or read only the `images` that are new or changed since the last call.

    What lay in the `unlisted` folders stays, and so does an image that was added by other means.
    """
    is_fitted = index.__sklearn_is_fitted__()
    stamps: dict[int, int] = dict(index.stamps_.tolist()) if is_fitted else {}
    had = {name for name in (index.ids_ if is_fitted else ()) if _digest(name) in stamps}
    hidden = tuple(f"{path.relative_to(folder).as_posix()}/" for path in unlisted)
    now = {name: stamps[_digest(name)] for name in map(str, had) if name.startswith(hidden)}
    for path in images:
        try:  # Before it is read, so that a change meanwhile shows the next time.
            facts = path.stat()
        except OSError as error:
            on_error(error)
            continue
        stamp = _digest((facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
        now[path.relative_to(folder).as_posix()] = stamp
    same = {name for name in now if name in had and stamps[_digest(name)] == now[name]}
    fresh = [name for name in now if name not in same]
    paths = [folder / name for name in fresh]
    if is_fitted:
        index.remove(had - same | {name for name in fresh if name in index})
        added = set(index.add(paths, fresh, on_error=on_error) if fresh else ())
    else:
        added = set(index.fit(paths, fresh, on_error=on_error).ids_)
    index.folder_ = os.fspath(folder.resolve())
    rows = [(_digest(name), stamp) for name, stamp in now.items() if name in same or name in added]
    index.stamps_ = np.array(rows, np.int64).reshape(-1, 2)
    return Changes(len(added - had), len(added & had), len(had - same - added), len(same))


def file_of(index: ImageIndex, name: object) -> str | None:
    """Where the image with this id lay, if the index follows a folder."""
    return os.fspath(Path(index.folder_, str(name))) if hasattr(index, "folder_") else None


def _digest(value: object) -> int:
    digest = hashlib.blake2b(ascii(value).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
