"""Recognises a data set by its layout, and picks one of its splits."""

import errno
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from sightkit.datasets import binary, coco, masked, voc, voc_boxes, yolo
from sightkit.datasets.boxed import BoxedImages
from sightkit.datasets.folders import folder_splits, load_folders
from sightkit.datasets.keypoints import KeypointImages, load_coco_keypoints
from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.masked import MaskedImages
from sightkit.datasets.parsing.files import OTHER_TEST_NAMES, VALIDATION_NAMES, entries_of
from sightkit.datasets.table import load_csv
from sightkit.io.masks import ColourCode, check_colour_code

Data = TypeVar("Data", LabelledImages, BoxedImages, KeypointImages, MaskedImages)
Listed = TypeVar("Listed", BoxedImages, KeypointImages)

_SYNONYMS = {"test": ("t10k",)} | dict.fromkeys(VALIDATION_NAMES, VALIDATION_NAMES)
_STAND_INS = {
    "train": ("training", "trainval"),
    "test": ("testing", *VALIDATION_NAMES, *OTHER_TEST_NAMES),
}


def load(
    path: str | os.PathLike[str], split: str = "train", *, tags: bool = False
) -> LabelledImages:
    """Read class folders, a CSV file, IDX files, CIFAR batches or a VOC tree.

    If the data set has splits, `path` may name one, as in "mnist/test" or "voc:val". Otherwise
    `split` does; "test" then falls back on a validation split. With `tags`, each image has a list
    of labels.
    """
    data = _load_split(Path(path), split, _splits, partial(_load_whole, tags=tags))
    if tags:
        data.labels = [label if isinstance(label, list) else [label] for label in data.labels]
    elif isinstance(data.labels[0], list):
        if any(len(labels) != 1 for labels in data.labels):
            raise ValueError(f"the images of {path} have several labels or none; use --task tag")
        data.labels, data.unsure = [labels[0] for labels in data.labels], None
    return data


def load_boxes(
    path: str | os.PathLike[str], split: str = "train", *, check_images: bool = False
) -> BoxedImages:
    """Read VOC's XML files, COCO JSON or YOLO labels. Splits are named as for `load`.

    A COCO file is read without its images too. With `check_images`, those that are missing are
    left out and entered in `ignored`.
    """
    data = _load_split(Path(path), split, _box_splits, _load_all_boxes)
    return _without_missing(data, path) if check_images else data


def load_keypoints(
    path: str | os.PathLike[str], split: str = "train", *, check_images: bool = False
) -> KeypointImages:
    """Read COCO keypoints, with an entry for each instance. The options are as for `load_boxes`.

    Crowds and instances without keypoints are left out, and entered in `ignored`.
    """
    data = _load_split(Path(path), split, _keypoint_splits, _load_all_keypoints)
    return _without_missing(data, path) if check_images else data


def load_masks(
    path: str | os.PathLike[str], split: str = "train", *, colors: ColourCode | None = None
) -> MaskedImages:
    """Read a VOC tree, or a folder of images next to one of masks. Splits are named as for `load`.

    `colors` is the class of each (red, green, blue), such as the `colors` of the training data. By
    default it comes from the data set.
    """
    colors = check_colour_code(colors)

    def splits(root: Path) -> dict[str, Callable[[], MaskedImages]]:
        places = masked.split_places(root)
        return {name: partial(masked.load_place, own, colors) for name, own in places.items()}

    return _load_split(
        Path(path), split, splits, lambda root: masked.load_place(masked.whole_place(root), colors)
    )


def _without_missing(data: Listed, path: str | os.PathLike[str]) -> Listed:
    missing = {image for image in data.images if not image.is_file()}
    if len(missing) == len(set(data.images)):
        raise ValueError(f"found none of the images that {path} lists, such as {data.images[0]}")
    data.ignored |= dict.fromkeys(sorted(missing), f"listed in {path}, but missing")
    return data.take([i for i, image in enumerate(data.images) if image not in missing])


def _load_split(
    path: Path,
    split: str,
    splits_of: Callable[[Path], dict[str, Callable[[], Data]]],
    load_whole: Callable[[Path], Data],
) -> Data:
    if is_named := not path.exists():
        base, _, name = str(path).rpartition(":")
        root, split = (
            (Path(base), name) if base and Path(base).exists() else (path.parent, path.name)
        )
        if not (splits := splits_of(root)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        path = root
    elif not (splits := splits_of(path)):
        return load_whole(path)
    names = [split.lower(), *_SYNONYMS.get(split.lower(), ())]
    names += () if is_named else _STAND_INS.get(split, ())
    if (chosen := next((name for name in names if name in splits), None)) is None:
        raise ValueError(
            f"{path} has no split {split!r}; name one of {', '.join(splits)}, as in "
            f"{path}:{next(iter(splits))}"
        )
    data = splits[chosen]()
    data.source = "" if is_named else f"the split {chosen!r} of {path}"
    return data


def _box_splits(root: Path) -> dict[str, Callable[[], BoxedImages]]:
    if not _is_xml_tree(root):
        if files := coco.coco_splits(root):
            return {name: partial(coco.load_coco, file) for name, file in files.items()}
        if (splits := yolo.yolo_splits(root)) and yolo.is_yolo(root):
            return {name: partial(yolo.load_yolo, root, name) for name in splits}
    if (sets := voc_boxes.xml_splits(root)) and voc_boxes.has_xml(root):
        return {name: partial(voc_boxes.load_voc_boxes, *place) for name, place in sets.items()}
    return {}


def _is_xml_tree(root: Path) -> bool:
    """COCO's files may lie in folders of the same names."""
    names = entries_of(entries_of(root).get("annotations", root / "Annotations"))
    return voc.is_voc(root) and any(name.endswith(".xml") for name in names)


def _load_all_boxes(path: Path) -> BoxedImages:
    if path.suffix.lower() == ".json" and not path.is_dir():
        return coco.load_coco(path)
    if _is_xml_tree(path):
        return voc_boxes.load_voc_boxes(path)
    if root := voc.voc_root(path):
        return voc_boxes.load_voc_boxes(root, path)
    if yolo.is_yolo(path):
        return yolo.load_yolo(path)
    if file := _coco_file(path, "instances"):
        return coco.load_coco(file)
    if voc_boxes.has_xml(path):
        return voc_boxes.load_voc_boxes(path)
    raise ValueError(
        f"found no boxes in {path}; expected images with VOC's XML files, COCO JSON or YOLO labels"
    )


def _keypoint_splits(root: Path) -> dict[str, Callable[[], KeypointImages]]:
    files = coco.coco_splits(root, "keypoints")
    return {name: partial(load_coco_keypoints, file) for name, file in files.items()}


def _load_all_keypoints(path: Path) -> KeypointImages:
    if file := _coco_file(path, "keypoints") if path.is_dir() else path:
        return load_coco_keypoints(file)
    raise ValueError(f"found no keypoints in {path}; expected COCO JSON")


def _coco_file(folder: Path, kind: str) -> Path | None:
    files = coco.coco_files(folder, kind)
    if len(files) > 1:
        raise ValueError(f"{folder} holds several JSON files; name one, such as {files[0]}")
    # The folder may be that of one split's images.
    return files[0] if files else coco.coco_splits(folder.parent, kind).get(folder.name.lower())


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
    if root := voc.voc_root(path):
        return voc.load_voc_tags(root, path)
    if binary.is_idx_images(path):
        return binary.load_idx(path)
    if path.suffix.lower() == ".bin":
        return binary.load_cifar(path)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return load_csv(path, tags=tags)
    raise ValueError(f"{path} is not a folder, a CSV file, a file of IDX images or a CIFAR batch")
