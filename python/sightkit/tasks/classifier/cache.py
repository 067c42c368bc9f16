"""Keeps features on disk between runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from sightkit import __version__
from sightkit._base.dask.workplace import callers_path
from sightkit._base.rows import Rows
from sightkit.io.atomic import check_writable, replacing
from sightkit.io.models import load, save

_folder: ContextVar[Path | None] = ContextVar("sightkit_cache", default=None)


@contextmanager
def caching(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Inside this block, `ImageClassifier` keeps what its features learn and compute in `folder`.

    An entry is used again only for the same settings and the same images. A file counts as the same
    while its path, size and times are. The folder only grows, and can be deleted at any time.
    """
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        check_writable(Path(folder, "entry"))
    token = _folder.set(None if folder is None else Path(folder))
    try:
        yield
    finally:
        _folder.reset(token)


def carried(function: Callable[[Any], Rows]) -> Callable[[Any], Rows]:
    """The function, with the folder that is in use now, for a cluster's workers."""
    return partial(_call_caching, (folder := _folder.get()) and folder.absolute(), function)


def _call_caching(folder: Path | None, function: Callable[[Any], Rows], items: Any) -> Rows:
    with caching(folder):
        return function(items)


def fitted(features: Any, items: Sequence[Any]) -> Any:
    """Fit one of sightkit's transformers, which use no labels."""
    if (folder := _folder.get()) is None:
        return features.fit(items)
    path = folder / f"{_key(features, [_identity(item) for item in items])}.model"
    with suppress(OSError, ValueError):  # A missing or damaged entry is made again.
        return load(path)
    features.fit(items)
    with suppress(ValueError):  # It holds a foreign part, and is fitted each time.
        save(features, path)
        return load(path)  # As the next run will have it, so that both give one key.
    return features


def is_on() -> bool:
    return _folder.get() is not None


def transformed(features: Any, items: Sequence[Any]) -> Rows:
    if (folder := _folder.get()) is None:
        return features.transform(items)  # type: ignore[no-any-return]
    # Each file has an entry of its own, and images in memory share one.
    are_files = all(isinstance(item, str | os.PathLike) for item in items)
    units, own = [[item] for item in items] if are_files else [items], _key(features)
    paths = [folder / f"{_key(own, [_identity(item) for item in unit])}.npy" for unit in units]
    parts = [_read(path, len(unit)) for path, unit in zip(paths, units, strict=True)]
    if missing := [i for i, part in enumerate(parts) if part is None]:
        fresh = np.asarray(features.transform([item for i in missing for item in units[i]]))
        for i, part in zip(missing, np.split(fresh, len(missing)), strict=True):
            parts[i] = part
            with replacing(paths[i], durable=False) as temporary, temporary.open("wb") as file:
                np.save(file, part, allow_pickle=False)
    return np.concatenate(parts)


def _read(path: Path, count: int) -> Any:
    with suppress(OSError, ValueError, EOFError):
        if len(part := np.load(path, allow_pickle=False)) == count:
            return part
    return None


def _identity(item: Any) -> Any:
    if not isinstance(item, str | os.PathLike):
        return joblib.hash(item)
    facts = (path := Path(callers_path(item))).stat()
    return os.fsencode(path.resolve()), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _key(*parts: Any) -> str:
    return str(joblib.hash((__version__, *parts), "sha1"))
