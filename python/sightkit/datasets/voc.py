"""PASCAL VOC trees: JPEGImages beside annotations, masks and image sets."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from sightkit._base.masks import VOID
from sightkit.datasets.class_lists import find_class_list
from sightkit.datasets.entries import as_flag
from sightkit.datasets.finder import name_key
from sightkit.datasets.folders import find_images, image_folder
from sightkit.datasets.labelled import (
    LabelledImages,
    class_name,
    entries_of,
    read_text,
)
from sightkit.io.masks import read_mask

_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)
CLASS_NAMES = dict(enumerate(_CLASSES.split()))


@dataclass(frozen=True, eq=False)
class VocImage:
    """One image of a VOC tree.

    Attributes
    ----------
    image : path
    boxes : array, objects × 4
        (x0, y0, x1, y1) on pixel edges from 0. An object's parts are not objects.
    labels : list of str
    difficult : array of bool
    has_annotation : bool
    class_mask, object_mask : path or None
        For `read_mask`.
    """

    image: Path
    boxes: NDArray[np.float64]
    labels: list[str]
    difficult: NDArray[np.bool_]
    has_annotation: bool
    class_mask: Path | None
    object_mask: Path | None


def is_voc(root: Path) -> bool:
    entries = entries_of(root)
    return "jpegimages" in entries and any(
        name in entries for name in ("annotations", "segmentationclass")
    )


def voc_root(image_set: Path) -> Path | None:
    """The tree that a file is an image set of, if any."""
    roots = image_set.resolve().parents[1:3] if image_set.suffix.lower() == ".txt" else ()
    return next(filter(is_voc, roots), None)


def voc_splits(root: Path, first: str = "main") -> dict[str, Path]:
    """The image sets by name. Those in the folder `first` win, and lists of one class are none."""
    folders = entries_of(entries_of(root).get("imagesets", root / "ImageSets"))
    splits: dict[str, Path] = {}
    for folder in sorted(folders, key=lambda name: name != first):
        files = entries_of(folders[folder]) or {folder: folders[folder]}
        for name, path in files.items():
            if name.endswith(".txt") and not ("_" in name and name.rpartition("_")[2] in files):
                splits.setdefault(name.removesuffix(".txt"), path)
    return splits


def load_voc(
    root: str | os.PathLike[str], split: str | os.PathLike[str] | None = None
) -> list[VocImage]:
    """The images of one image set, given by its name or its file, or else all of them."""
    root = Path(root)
    if not is_voc(root):
        raise ValueError(
            f"{root} is no VOC tree: it needs JPEGImages, and Annotations or SegmentationClass"
        )
    folders = entries_of(root)
    images = {name_key(path.stem): path for path in find_images(folders["jpegimages"])}
    annotations, classes, objects = (
        {name_key(path.name): path for path in entries_of(folders.get(name, root / name)).values()}
        for name in ("annotations", "segmentationclass", "segmentationobject")
    )
    names = list(images) if split is None else read_set(root, split, images)
    found = []
    for name in names:
        xml = annotations.get(f"{name}.xml")
        boxes, labels, difficult = read_objects(xml) if xml else ([], [], [])
        masks = classes.get(f"{name}.png"), objects.get(f"{name}.png")
        corners = np.array(boxes, float).reshape(-1, 4)
        found.append(
            VocImage(images[name], corners, labels, np.array(difficult, bool), bool(xml), *masks)
        )
    return found


def load_voc_tags(
    root: str | os.PathLike[str], split: str | os.PathLike[str] | None = None
) -> LabelledImages:
    """Tag each image with its objects, or without an annotation with the classes in its mask.

    Class i of a mask is line i of `labels.txt`, or else VOC's class i. The background is no tag.
    """
    listed = find_class_list(Path(root))
    names = listed.names if listed else CLASS_NAMES
    data, unsure = LabelledImages(), []
    for entry in load_voc(root, split):
        tags = {
            label for label, hard in zip(entry.labels, entry.difficult, strict=True) if not hard
        }
        if not entry.has_annotation and entry.class_mask is None:
            data.ignored[entry.image] = "neither an annotation nor a mask"
            continue
        if not entry.has_annotation and entry.class_mask:
            areas = np.bincount(read_mask(entry.class_mask).ravel())[:VOID]
            numbers = np.flatnonzero(areas).tolist()
            if unnamed := set(numbers) - set(names):
                raise ValueError(
                    f"{entry.class_mask} has class {max(unnamed)}, which labels.txt does not name"
                )
            tags = {names[n] for n in numbers if names[n].strip("_").lower() != "background"}
        data.images.append(entry.image)
        data.labels.append(sorted(tags))
        unsure.append(sorted(set(entry.labels) - tags))
    if not data.images:
        raise ValueError(f"{root} has no annotated images")
    data.unsure = unsure
    return data


def read_set(root: Path, split: str | os.PathLike[str], images: dict[str, Path]) -> list[str]:
    splits = voc_splits(root)
    path = splits.get(str(split).lower(), Path(split))
    if not path.is_file():
        raise ValueError(
            f"{root} has no image set {str(split)!r}, only: {', '.join(splits) or 'none'}"
        )
    names = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if text := name_key(line.strip()).replace("\\", "/").rpartition("/")[2]:
            forms = (text, text.rpartition(".")[0], text.split()[0])
            if (name := next((form for form in forms if form in images), None)) is None:
                raise ValueError(
                    f"{path}, line {number}: {image_folder(root).name} has no image "
                    f"{line.strip()!r}"
                )
            names.append(name)
    return list(dict.fromkeys(names))


def read_objects(path: Path) -> tuple[list[list[float]], list[str], list[bool]]:
    content: str | bytes
    try:  # An editor changes the encoding, but not what the first line says of it.
        content = read_text(path)
    except ValueError:
        content = path.read_bytes()
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path} is not readable XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation" and root.find("object") is None:
        raise ValueError(f"{path} is not VOC's XML: it starts with <{root.tag}>, not <annotation>")
    boxes, labels, difficult = [], [], []
    for number, element in enumerate(root.findall("object"), 1):
        texts = [
            element.findtext(f"bndbox/{name}", "") for name in ("xmin", "ymin", "xmax", "ymax")
        ]
        name, hard = (element.findtext(tag, "").strip() for tag in ("name", "difficult"))
        try:
            x0, y0, x1, y1 = corners = [float(text.replace(",", ".")) for text in texts]
        except ValueError:
            raise ValueError(
                f"{path}, object {number}: the corners {texts} are not four numbers"
            ) from None
        if not (all(map(math.isfinite, corners)) and x0 <= x1 and y0 <= y1):
            raise ValueError(
                f"{path}, object {number}: the box {corners} is inverted or not finite"
            )
        if not name:
            raise ValueError(f"{path}, object {number}: it needs a name")
        try:
            difficult.append(as_flag(hard, "difficult"))
        except ValueError as error:
            raise ValueError(f"{path}, object {number}: {error}") from None
        boxes.append([x0 - 1, y0 - 1, x1, y1])  # VOC counts pixels from 1, and includes the last.
        labels.append(class_name(name))
    return boxes, labels, difficult
