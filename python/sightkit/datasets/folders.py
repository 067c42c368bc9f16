"""Folders of images, and folders of such folders with one for each class."""

import os
import re
from pathlib import Path

from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.parsing.files import (
    IMAGE_FOLDERS,
    IMAGE_SUFFIXES,
    OTHER_TEST_NAMES,
    SPLIT_NAMES,
    entries_of,
    settle_splits,
)
from sightkit.datasets.parsing.names import clean_name

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


def find_images(
    folder: str | os.PathLike[str], ignored: dict[Path, str] | None = None
) -> list[Path]:
    """The image files in a folder and all below it, sorted, by their suffixes in any letter case.

    Hidden and system files are passed over. Other files, and folders that cannot be listed, are
    entered in `ignored` with the reason. Without `ignored`, such a folder raises OSError.
    """
    images: list[Path] = []
    pending, seen = [Path(folder)], set(Path(folder).resolve().parents)
    while pending:
        current = pending.pop()
        if (real := current.resolve()) in seen:  # A link may lead back up.
            continue
        seen.add(real)
        try:
            files, folders = _list(current)
        except OSError as error:
            if ignored is None:
                raise
            ignored[current] = f"cannot be listed ({error.strerror})"
            continue
        pending += reversed(folders)
        for path in files:
            if _is_image(path):
                images.append(path)
            elif ignored is not None:
                ignored[path] = "not an image file"
    return images


def load_folders(root: str | os.PathLike[str]) -> LabelledImages:
    """List `root/<class>/...`: each folder in `root` is a class, with all the images below it."""
    files, folders = _list(Path(root))
    if splits := folder_splits(Path(root)):
        found = ", ".join(folder.name for folder in splits.values())
        raise ValueError(f"{root} holds splits ({found}), not classes; give one of those folders")
    data = LabelledImages()
    for path in files:
        data.ignored[path] = "not in a class folder" if _is_image(path) else "not an image file"
    for folder in folders:
        images = find_images(folder, data.ignored)
        data.images += images
        data.labels += [clean_name(folder.name)] * len(images)
        if not images:
            data.ignored.setdefault(folder, "a folder without images")
    if not data.images:
        raise ValueError(
            f"found no class folders with images in {root}; expected {root}/<class>/<image>"
        )
    if len(names := {label.lower() for label in data.labels}) > 1 and names <= SPLIT_NAMES:
        tables = [path for path in files if path.suffix.lower() == ".csv"]
        raise ValueError(
            f"{root} holds splits ({', '.join(sorted(names))}) without class folders; give a CSV "
            "file of labels" + "".join(f", such as {table}" for table in tables[-1:])
        )
    return data


def folder_splits(root: Path) -> dict[str, Path]:
    """Folders such as "train" and "seg_test" of class folders, beside another split or alone."""
    folders = _list(root)[1]
    words = ((SPLIT_NAMES & set(re.split("[^a-z]", f.name.lower())), f) for f in folders)
    claims = [(min(found), f.name.lower(), f) for found, f in words if found]
    if any(word in ("train", "training") for word, _, _ in claims):
        names = ((f.name.lower(), f) for f in folders)
        claims += [(name, name, f) for name, f in names if name in OTHER_TEST_NAMES]
    # "train" and "freight_train" are two classes.
    if len({word for word, _, _ in claims}) < min(2, len(folders)):
        return {}
    return {name: folder for name, folder in settle_splits(claims).items() if _list(folder)[1]}


def image_folder(root: Path) -> Path:
    """The folder in `root` that is named for its images, or else `root`."""
    entries = entries_of(root)
    return next((entries[name] for name in IMAGE_FOLDERS if name in entries), root)


def named_splits(root: Path) -> dict[str, Path]:
    """The images of each split, from images/train, train/images, train or the list train.txt."""
    entries, splits = entries_of(root), dict[str, Path]()
    inside = entries_of(entries.get("images", root / "images"), tuple(SPLIT_NAMES))
    for name, entry in (entries | inside).items():
        split = name.removesuffix(".txt")
        if split.rstrip("0123456789") in SPLIT_NAMES and entry.is_dir() == (split == name):
            splits.setdefault(split, image_folder(entry))
            splits.setdefault(split.rstrip("0123456789"), splits[split])
    return splits


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _list(folder: Path) -> tuple[list[Path], list[Path]]:
    files: list[Path] = []
    folders: list[Path] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.name.startswith(".") and entry.name.lower() not in _SYSTEM_NAMES:
                (folders if entry.is_dir() else files).append(folder / entry.name)
    return files, folders
