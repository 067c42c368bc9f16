"""COCO JSON: one file of images, categories and annotations, with the images somewhere near it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sightkit.datasets.boxed import BoxedImages, Id, as_id
from sightkit.datasets.parsing.entries import (
    Entry,
    as_corners,
    as_flag,
    as_number,
    lowered,
    outline_corners,
    read_entries,
    read_json,
)
from sightkit.datasets.parsing.files import IMAGE_FOLDERS, SPLIT_NAMES, entries_of, read_text
from sightkit.datasets.parsing.finder import Finder, path_parts
from sightkit.datasets.parsing.names import class_name

_LONGEST_SETTINGS = 1 << 16  # Characters. COCO's lists may come later in a longer file.
_SPLIT = re.compile(rf"(?<![a-z])({'|'.join(sorted(SPLIT_NAMES))}|trainval)(\d*)(?![a-z])")
_WITHOUT_BOXES = (".", "captions_", "image_info_", "panoptic_", "stuff_")
_IMAGE_FOLDERS = (*IMAGE_FOLDERS, "data")


@dataclass
class CocoFile:
    """What boxes, outlines and keypoints have in common. Images are in the order of their ids."""

    path: Path
    images: dict[Id, Path]
    categories: dict[Id, Entry]
    annotations: list[Any]

    def grouped(self, read: Callable[[Entry], tuple[Any, ...]]) -> dict[Id, list[Any]]:
        """For each image, the label of each annotation with what `read` makes of it."""
        groups: dict[Id, list[Any]] = {image: [] for image in self.images}

        def add(entry: Entry) -> None:
            image, category = as_id(entry["image_id"]), as_id(entry["category_id"])
            if image not in groups:
                raise ValueError(f"its image, {image!r}, is not among the 'images'")
            if category not in self.categories:
                raise ValueError(f"its class, {category!r}, is not among the 'categories'")
            groups[image].append((self.categories[category]["name"], *read(entry)))

        read_entries(self.path, "annotation", enumerate(self.annotations, 1), add)
        return groups


def load_coco(
    path: str | os.PathLike[str], images: str | os.PathLike[str] | None = None
) -> BoxedImages:
    """The boxes in a COCO file. The images need not exist.

    `images` is their folder, if it is not in one of the usual places.
    """
    file = read_coco(Path(path), None if images is None else Path(images))
    data = BoxedImages(categories={key: entry["name"] for key, entry in file.categories.items()})
    for image, objects in file.grouped(_read_box).items():
        labels, boxes, crowd, areas = zip(*objects, strict=True) if objects else [()] * 4
        data.add(file.images[image], boxes, labels, image_id=image, crowd=crowd, areas=areas)
    return data


def read_coco(path: Path, folder: Path | None = None) -> CocoFile:
    content = read_json(path)
    content = lowered(content) if isinstance(content, dict) else {}
    for key in ("images", "categories", "annotations"):
        if not isinstance(content.get(key), list):
            raise ValueError(f"{path} is not a COCO data set: it has no list of {key!r}")
    if not content["images"]:
        raise ValueError(f"{path} lists no images")
    finder = Finder()
    folders = [folder] if folder else _image_folders(path, finder)
    file = CocoFile(path, {}, {}, content["annotations"])

    def add_image(entry: Entry) -> None:
        key = as_id(entry["id"])
        url = str(entry.get("coco_url") or "").rpartition("/")[2]
        name = str(entry.get("file_name") or entry.get("filename") or url or key)
        image = finder.find(name, folders) or folders[0].joinpath(*path_parts(name))
        if file.images.setdefault(key, image) != image:
            raise ValueError(f"{file.images[key].name} has the same id")

    def add_category(entry: Entry) -> None:
        key = as_id(entry["id"])
        name = "" if entry.get("name") is None else class_name(str(entry["name"]))
        entry["name"] = name or str(key)
        if file.categories.setdefault(key, entry)["name"] != entry["name"]:
            raise ValueError(f"{file.categories[key]['name']!r} has the same id")

    read_entries(path, "image", enumerate(content["images"], 1), add_image)
    read_entries(path, "category", enumerate(content["categories"], 1), add_category)
    # COCO's scoring breaks ties between images by their ids.
    order = sorted(file.images, key=lambda key: (isinstance(key, str), key))
    file.images = {key: file.images[key] for key in order}
    return file


def coco_files(root: Path, kind: str = "instances") -> list[Path]:
    """The annotation files in a folder and in its `annotations`: those named `kind`, if any."""
    entries = entries_of(root)
    entries |= entries_of(entries.get("annotations", root / "annotations"))
    files = [
        path
        for name, path in entries.items()
        if name.endswith(".json") and not name.startswith(_WITHOUT_BOXES) and path.is_file()
    ]
    # A list of results, or some tool's settings, may lie beside them.
    files = [path for path in files if _may_be_coco(read_text(path, _LONGEST_SETTINGS))]
    for hint in (kind, "annotations"):
        files = [path for path in files if hint in path.name.lower()] or files
    return files


def _may_be_coco(start: str) -> bool:
    has_lists = len(start) == _LONGEST_SETTINGS or re.search('(?i)"(images|annotations)"', start)
    return bool(has_lists) and start.lstrip()[:1] != "["


def coco_splits(root: Path, kind: str = "instances") -> dict[str, Path]:
    """By the names of the files, or else of their folders. "val" is short for "val2017"."""
    named = [(path.stem, path) for path in coco_files(root, kind)]
    if not any(_SPLIT.search(name.lower()) for name, _ in named):
        folders = [item for item in entries_of(root).items() if _SPLIT.fullmatch(item[0])]
        named = [(name, path) for name, folder in folders for path in coco_files(folder, kind)]
    claims = defaultdict(list)
    for name, path in named:
        if match := _SPLIT.search(name.lower()):
            for key in dict.fromkeys([match[1], match[0]]):
                claims[key].append(path)
    splits = {key: paths[0] for key, paths in claims.items() if len(paths) == 1}
    rivals = {path for paths in claims.values() for path in paths} - set(splits.values())
    return splits | {path.stem.lower(): path for path in sorted(rivals)}


def _image_folders(path: Path, finder: Finder) -> list[Path]:
    """Where the images may be, the likeliest first."""
    roots = [path.parent]
    if path.absolute().parent.name.lower() == "annotations":
        roots.insert(0, path.parent.parent if path.parent.name else Path(".."))
    split = _SPLIT.search(path.stem.lower())
    names = [*((split[0], split[1]) if split else ()), path.stem.rpartition("_")[2], path.stem]
    places = [p for name in names for p in (["images", name], [name, "images"], [name])]
    places += [[name] for name in _IMAGE_FOLDERS] + [[]]
    found = (finder.below(root, place) for root in roots for place in places)
    return list(dict.fromkeys(folder for folder in found if folder and folder.is_dir()))


def _read_box(entry: Entry) -> tuple[list[float], bool, float]:
    outlines = entry.get("segmentation")
    if not entry.get("bbox") and isinstance(outlines, list) and outlines:
        if not all(isinstance(part, list) and len(part) >= 2 for part in outlines):
            raise ValueError("it has no 'bbox', and its 'segmentation' is no list of polygons")
        box = outline_corners([as_number(value) for part in outlines for value in part])
    else:
        box = as_corners(entry["bbox"])
    area = entry.get("area")
    area = (box[2] - box[0]) * (box[3] - box[1]) if area in (None, "") else as_number(area)
    if area < 0:
        raise ValueError(f"its area, {area:g}, is negative")
    return box, as_flag(entry.get("iscrowd"), "iscrowd"), area
