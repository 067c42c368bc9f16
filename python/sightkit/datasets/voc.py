"""PASCAL VOC trees: JPEGImages beside annotations, masks and image sets."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from sightkit._base.masks import VOID
from sightkit.datasets.class_lists import find_class_list
from sightkit.datasets.folders import find_images, image_folder
from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.parsing.entries import as_flag
from sightkit.datasets.parsing.files import entries_of, read_text
from sightkit.datasets.parsing.finder import DEEPEST, Finder, path_parts
from sightkit.datasets.parsing.names import bare_path, class_name, name_key
from sightkit.io.masks import read_mask

_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)
CLASS_NAMES = dict(enumerate(_CLASSES.split()))
_NO_BOX = ElementTree.Element("bndbox")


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
    top = folders["jpegimages"]
    images = {bare_path(path, top): path for path in find_images(top)}
    stems, finder = Counter(name.rpartition("/")[2] for name in images), Finder()

    def file_of(name: str, folder: str, suffix: str) -> Path | None:
        """In the image's own subfolder, or else directly in `folder` if that is unambiguous."""
        place, parts = folders.get(folder, root / folder), f"{name}{suffix}".split("/")
        if (path := finder.below(place, parts)) or not (path := finder.below(place, parts[-1:])):
            return path
        if (stem := name.rpartition("/")[2]) in images:
            return None  # It is that image's.
        if stems[stem] > 1:
            raise ValueError(f"cannot tell which of the images of its name {path} belongs to")
        return path

    found = []
    for name in images if split is None else read_set(root, split, images):
        xml = file_of(name, "annotations", ".xml")
        boxes, labels, difficult = read_objects(xml) if xml else ([], [], [])
        masks = (file_of(name, f"segmentation{kind}", ".png") for kind in ("class", "object"))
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


def read_set(root: Path, split: str | os.PathLike[str], images: Collection[str]) -> list[str]:
    """Those of `images`, which are `bare_path`s, that an image set lists."""
    splits = voc_splits(root)
    path = splits.get(str(split).lower(), Path(split))
    if not path.is_file():
        raise ValueError(
            f"{root} has no image set {str(split)!r}, only: {', '.join(splits) or 'none'}"
        )
    by_stem = defaultdict(list)
    for name in images:
        by_stem[name.rpartition("/")[2]].append(name)
    names = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if parts := path_parts(name_key(line)):
            *above, last = parts
            forms = (last, last.rpartition(".")[0], *last.split()[:1])
            stem = next((form for form in forms if form in by_stem), "")
            if len(found := _ending_like([*above, stem], by_stem.get(stem, []), images)) != 1:
                raise ValueError(
                    f"{path}, line {number}: {image_folder(root).name} has "
                    f"{'several images called' if found else 'no image'} {line.strip()!r}"
                )
            names += found
    return list(dict.fromkeys(names))


def _ending_like(parts: list[str], namesakes: list[str], images: Collection[str]) -> list[str]:
    """The image that is the longest end of a listed path, or else all that end in that path."""
    if len(namesakes) < 2:
        return namesakes
    ends = ("/".join(parts[start:]) for start in range(len(parts))[-DEEPEST:])
    if end := next((end for end in ends if end in images), None):
        return [end]
    return [name for name in namesakes if name.split("/")[-len(parts) :] == parts]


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
        box = next(iter(element.findall("bndbox")), _NO_BOX)
        texts = [box.findtext(name, "") for name in ("xmin", "ymin", "xmax", "ymax")]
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
