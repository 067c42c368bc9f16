"""The images of an index under their ids: an inverted file, and the changes that wait for it."""

import os
from collections.abc import Iterable, Sequence
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sightkit import _native
from sightkit._base.checks import check_whole
from sightkit.tasks.retrieve.quantizer import Entry

Id = str | int


class Snapshot:
    """It never changes, so a search needs no lock. cpp/sightkit/retrieve names the arrays."""

    def __init__(self, ids: list[Id], arrays: dict[str, NDArray[Any]]) -> None:
        self.ids, self.arrays = ids, arrays
        try:
            self.file = _native.core.InvertedFile(**arrays)
        except TypeError:
            raise ValueError("the index's arrays have the wrong names, types or shapes") from None
        self.sizes = np.asarray(arrays["sizes"])
        self.is_placed = bool(self.sizes.all())
        if len(ids) != len(self.sizes):
            raise ValueError(f"there are {len(ids)} ids for {len(self.sizes)} images")


class Catalogue:
    """Rewriting the file takes a pass over it, so a run of changes is applied at once, on use."""

    def __init__(self, ids: list[Id], arrays: dict[str, NDArray[Any]], given: int) -> None:
        self._lock = RLock()
        self._snapshot = Snapshot(check_ids(ids), arrays)
        self._added: list[Entry] | None = None  # None if the snapshot is up to date.
        # In the order of the snapshot's images and then of the added ones.
        self._places = {name: place for place, name in enumerate(self._snapshot.ids)}
        self._given = check_whole(given, "the count of images", 0, 2**63)

    @classmethod
    def empty(cls, words: int) -> Self:
        arrays: dict[str, NDArray[Any]] = {
            "starts": np.zeros(words + 1, np.int64),
            "images": np.empty(0, np.int32),
            "signatures": np.empty((0, _native.core.SIGNATURE_BITS // 64), np.uint64),
            "frames": np.empty((0, 3), np.uint16),
            "weights": np.ones(words, np.float32),
            "norms": np.empty(0, np.float32),
            "sizes": np.empty((0, 2), np.float32),
        }
        return cls([], arrays, 0)

    def state(self) -> dict[str, Any]:
        """The constructor's arguments."""
        with self._lock:
            now = self.snapshot()
            return {"ids": now.ids, "arrays": now.arrays, "given": self._given}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.state().values())

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def ids(self) -> list[Id]:
        with self._lock:
            return list(self._places)

    def check_new(self, ids: Iterable[Id]) -> None:
        for name in ids:
            if name in self._places:
                raise ValueError(f"the index has the id {name!r} already; remove it first")

    def add(self, ids: Sequence[Id] | None, entries: Sequence[Entry | None]) -> list[Id]:
        """An entry of None is left out.

        Without ids, they count all the images ever given, or else go on from the largest id.
        """
        with self._lock:
            if ids is None:
                if any(self._given + n in self._places for n in range(len(entries))):
                    self._given = 1 + max(name for name in self._places if isinstance(name, int))
                ids = range(self._given, self._given + len(entries))
            fresh = {
                name: entry for name, entry in zip(ids, entries, strict=True) if entry is not None
            }
            self.check_new(fresh)
            added = self._changes()
            first = len(self._snapshot.ids) + len(added)
            added += fresh.values()
            self._places.update({name: first + n for n, name in enumerate(fresh)})
            self._given += len(entries)
            return list(fresh)

    def remove(self, ids: Sequence[Id]) -> None:
        with self._lock:
            for name in ids:
                if name not in self._places:
                    raise ValueError(f"the index has no id {name!r}")
            self._changes()
            for name in ids:
                del self._places[name]

    def snapshot(self) -> Snapshot:
        with self._lock:
            if self._added is not None:
                self._apply(self._added)
            return self._snapshot

    def _changes(self) -> list[Entry]:
        self._added = self._added or []
        return self._added

    def _apply(self, added: list[Entry]) -> None:
        old, ids = self._snapshot, list(self._places)
        is_kept = np.zeros(len(old.ids) + len(added), bool)
        is_kept[list(self._places.values())] = True
        of_old, of_added = np.split(is_kept, [len(old.ids)])
        added = [entry for entry, kept in zip(added, of_added, strict=True) if kept]
        sizes = np.array([entry.size for entry in added], np.float32).reshape(-1, 2)
        arrays = old.file.changed(of_old.view(np.uint8), [entry.view() for entry in added], sizes)
        new = Snapshot(ids, arrays | {"sizes": np.concatenate([old.sizes[of_old], sizes])})
        places = {name: place for place, name in enumerate(ids)}
        self._snapshot, self._places, self._added = new, places, None


def check_ids(ids: Any) -> list[Id]:
    """Text and whole numbers, each once. A path becomes its text."""
    if isinstance(ids, str | os.PathLike) or not isinstance(ids, Iterable):
        ids = [ids]
    checked: dict[Id, None] = {}
    for given in ids:
        name = given.item() if isinstance(given, np.generic) else given
        name = os.fspath(name) if isinstance(name, os.PathLike) else name
        if isinstance(name, bool) or not isinstance(name, str | int):
            raise ValueError(f"an id must be text, a path or a whole number, not {given!r}")
        if name in checked:
            raise ValueError(f"the id {name!r} is given twice")
        checked[name] = None
    return list(checked)
