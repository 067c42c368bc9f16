"""Finds the files that an annotation names, perhaps as they were called on another computer."""

import os
from collections.abc import Sequence
from pathlib import Path

from sightkit.datasets.parsing.files import IMAGE_FOLDERS
from sightkit.datasets.parsing.names import name_key

DEEPEST = 100  # The folders at the end of a path that are looked at.


def path_parts(name: str) -> list[str]:
    """Either slash separates them. An absolute path starts with "/"."""
    name = name.strip().replace("\\", "/")
    return ["/"] * name.startswith("/") + [p for p in name.split("/") if p not in ("", ".")]


class Finder:
    """Letter case does not matter unless it tells two files apart. Each folder is listed once."""

    def __init__(self) -> None:
        self._listings: dict[str, dict[str, str]] = {}

    def find(self, name: str, folders: Sequence[Path]) -> Path | None:
        """The whole of `name` in one of `folders`, or else the longest end of it that is there."""
        parts = path_parts(name)[-DEEPEST:]
        for start in range(len(parts)):
            for folder in folders:
                if found := self.below(folder, parts[start:]):
                    return found
        return None

    def below(self, folder: Path, parts: Sequence[str]) -> Path | None:
        current = str(folder)
        for part in parts:
            if part not in ("/", "..") and not os.path.splitdrive(part)[0]:
                listing = self._list(current)
                if not (part := listing.get(part) or listing.get(name_key(part), "")):
                    return None
            current = os.path.join(current, f"{part}{os.sep * part.endswith(':')}")  # noqa: PTH118
        return Path(current)

    def counterpart(self, folder: Path, name: str) -> Path | None:
        """With `name` in the place of the last "images", if there is such a folder."""
        for parts in (folder.parts, folder.absolute().parts):
            for at in reversed(range(len(parts))):
                if parts[at].lower() in IMAGE_FOLDERS:
                    return self.below(Path(*parts[:at]), [name, *parts[at + 1 :]])
        return None

    def _list(self, folder: str) -> dict[str, str]:
        if folder not in self._listings:
            try:
                names = sorted(os.listdir(folder))  # noqa: PTH208
            except OSError:
                names = []
            self._listings[folder] = {name_key(n): n for n in names} | {n: n for n in names}
        return self._listings[folder]
