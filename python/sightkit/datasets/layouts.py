"""Recognises a data set by its layout, and picks one of its splits."""

import errno
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sightkit.datasets import binary, voc
from sightkit.datasets.folders import folder_splits, load_folders
from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.table import load_csv

_STAND_INS = {
    "train": ("train", "training", "trainval"),
    "test": ("test", "t10k", "testing", "val", "valid", "validation"),
}


def load(
    path: str | os.PathLike[str], split: str = "train", *, tags: bool = False
) -> LabelledImages:
    """Read class folders, a CSV file, IDX files, CIFAR batches or a VOC tree.

    If the data set has splits, `path` may name one, as in "mnist/test" or "voc:val". Otherwise
    `split` does; "test" then falls back on a validation split. With `tags`, each image has a list
    of labels.
    """
    path, is_named = Path(path), False
    if not path.exists():
        base, _, name = str(path).rpartition(":")
        root, split = (
            (Path(base), name) if base and Path(base).is_dir() else (path.parent, path.name)
        )
        if not _splits(root):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        path, is_named = root, True
    if splits := _splits(path):
        names = [
            split.lower(),
            *(["t10k"] * (split.lower() == "test") if is_named else _STAND_INS.get(split, ())),
        ]
        if (chosen := next((name for name in names if name in splits), None)) is None:
            raise ValueError(
                f"{path} has no split {split!r}; name one of {', '.join(splits)}, as in "
                f"{path}:{next(iter(splits))}"
            )
        data = splits[chosen]()
        data.source = "" if is_named else f"the split {chosen!r} of {path}"
    else:
        data = _load_whole(path, tags)
    if tags:
        data.labels = [label if isinstance(label, list) else [label] for label in data.labels]
    elif isinstance(data.labels[0], list):
        if any(len(labels) != 1 for labels in data.labels):
            raise ValueError(f"the images of {path} have several labels or none; use --task tag")
        data.labels, data.unsure = [labels[0] for labels in data.labels], None
    return data


def _splits(root: Path) -> dict[str, Callable[[], LabelledImages]]:
    if not root.is_dir():
        return {}
    if voc.is_voc(root):
        return {name: partial(voc.load_voc_tags, root, name) for name in voc.voc_splits(root)}
    return (
        {name: partial(binary.load_idx, file) for name, file in binary.idx_splits(root).items()}
        or {
            name: partial(binary.load_cifar, files)
            for name, files in binary.cifar_splits(root).items()
        }
        or {name: partial(load_folders, folder) for name, folder in folder_splits(root).items()}
    )


def _load_whole(path: Path, tags: bool) -> LabelledImages:
    if path.is_dir():
        return voc.load_voc_tags(path) if voc.is_voc(path) else load_folders(path)
    for root in path.resolve().parents[1:3]:
        if path.suffix.lower() == ".txt" and voc.is_voc(root):
            return voc.load_voc_tags(root, path)
    if binary.is_idx_images(path):
        return binary.load_idx(path)
    if path.suffix.lower() == ".bin":
        return binary.load_cifar([path])
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return load_csv(path, tags=tags)
    raise ValueError(f"{path} is not a folder, a CSV file, a file of IDX images or a CIFAR batch")
