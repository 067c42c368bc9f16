"""YOLO labels: a text file for each image, with a row for each object in shares of its size."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sightkit._base.parallel import map_items
from sightkit.datasets.boxed import BoxedImages, Id, as_id
from sightkit.datasets.folders import find_images, image_folder, named_splits
from sightkit.datasets.parsing.entries import as_number, lowered, outline_corners
from sightkit.datasets.parsing.files import IMAGE_SUFFIXES, SPLIT_NAMES, entries_of, read_text
from sightkit.datasets.parsing.finder import Finder, path_parts
from sightkit.datasets.parsing.names import class_name, name_key
from sightkit.io.sizes import upright_size

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_INNER_FOLDER = re.compile(r"(?i)^(images|labels)/|/.*(images|labels|train|val|test)")
_LEVELS_UP = 2  # From images/train or train/images to the root.
_SLACK = 0.5  # A box may reach past its image, but a number further from [0, 1] is in pixels.


@dataclass
class _Settings:
    """What data.yaml or a list of classes says."""

    file: Path | None = None
    names: dict[Id, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def load_yolo(path: str | os.PathLike[str], split: str | None = None) -> BoxedImages:
    """Read a folder, a data.yaml or a list of images: one split, or else all images."""
    path, finder = Path(path), Finder()
    path.stat()
    settings, splits = _find_settings(path), yolo_splits(path)
    if split is not None and split.lower() not in splits:
        raise ValueError(f"{path} has no split {split!r}, only: {', '.join(splits) or 'none'}")
    chosen = list(splits.values()) if split is None else [splits[split.lower()]]
    data, images = BoxedImages(), list[Path]()
    for source in [source for sources in chosen for source in sources] or [_whole(path)]:
        if not source.exists():
            raise ValueError(f"{settings.file or path} names {source}, which does not exist")
        images += find_images(source) if source.is_dir() else _read_list(source, finder)
    files = _label_files(list(dict.fromkeys(images)), finder, data.ignored)
    if not (labelled := [file for file in files.values() if file]):
        raise ValueError(f"found no images with YOLO label files in {path}")
    if not settings.names:  # labelImg keeps the classes with the labels.
        settings.names = (found := _find_settings(labelled[0].parent)).names
        settings.file = found.file
    rows = {image: _read_rows(file, settings) if file else [] for image, file in files.items()}
    with_objects = [image for image in rows if rows[image]]
    sizes = dict(zip(with_objects, map_items(_size, with_objects, "Reading sizes"), strict=True))
    for image, objects in rows.items():
        if (size := sizes.get(image, (1, 1))) is None:
            data.ignored[image] = "not a readable image"
        else:
            boxes = np.reshape([box for _, box in objects], (-1, 4)) * (size * 2)
            data.add(image, boxes, [settings.names.get(key, str(key)) for key, _ in objects])
    if not data.images:
        raise ValueError(f"none of the images in {path} could be read")
    used = sorted({key for objects in rows.values() for key, _ in objects})
    data.categories = settings.names or {key: str(key) for key in used}
    return data


def is_yolo(path: Path) -> bool:
    """Whether some image of the data set has a file of labels."""
    if not path.is_dir():
        return path.suffix.lower() in (*YAML_SUFFIXES, ".txt")
    sources = [source for sources in yolo_splits(path).values() for source in sources]
    if any(not source.is_dir() for source in sources) and _find_settings(path).file:
        return True
    folders = [source for source in sources if source.is_dir()] or [_whole(path)]
    return any(any(_label_files(find_images(f, {}), Finder(), {}).values()) for f in folders)


def yolo_splits(path: Path) -> dict[str, list[Path]]:
    """The folders or lists of images in each split, by data.yaml or else by their names."""
    if not path.is_dir() and path.suffix.lower() not in YAML_SUFFIXES:
        return {}
    root, finder = path if path.is_dir() else path.parent, Finder()
    settings, splits = _find_settings(path, levels=0), {}
    base = settings.values.get("path")
    bases = [root.joinpath(*path_parts(base)), root] if isinstance(base, str) else [root]
    for split, value in settings.values.items():
        names = [value] if isinstance(value, str) else value if isinstance(value, list) else []
        names = [name for name in names if isinstance(name, str) and name not in ("", "null", "~")]
        if split in SPLIT_NAMES and names:
            splits[split] = [
                root if not path_parts(name) else finder.find(name, bases) or root / name
                for name in names
            ]
    # Exports name splits that they do not hold.
    if present := {name: paths for name, paths in splits.items() if any(map(Path.exists, paths))}:
        return present
    return {name: [source] for name, source in named_splits(root).items()} or splits


def _whole(path: Path) -> Path:
    return image_folder(path.parent if path.suffix.lower() in YAML_SUFFIXES else path)


def _find_settings(path: Path, levels: int = _LEVELS_UP) -> _Settings:
    if path.suffix.lower() in YAML_SUFFIXES and path.is_file():
        return _read_yaml(path)
    folder = path if path.is_dir() else path.parent
    for place in [folder, *folder.resolve().parents[:levels]]:
        entries = {name: file for name, file in entries_of(place).items() if name[0] != "."}
        files = [file for name, file in entries.items() if name.endswith(YAML_SUFFIXES)]
        files = [file for file in files if file.stem.lower() in ("data", "dataset")] or [
            file for file in files if re.search(r"(?im)^\W?names\W?\s*:", read_text(file))
        ]
        if len(files) > 1:
            raise ValueError(f"{place} holds {files[0].name} and {files[1].name}; name one of them")
        if files:
            return _read_yaml(files[0])
        lists = [*_NAME_LISTS, *(name for name in entries if name.endswith(".names"))]
        if file := next((entries[name] for name in lists if name in entries), None):
            return _read_names(file)
        if not _INNER_FOLDER.search(f"{place.resolve().parent.name}/{place.resolve().name}"):
            break  # What lies above a data set belongs to others.
    return _Settings()


def _read_names(path: Path) -> _Settings:
    names = [class_name(line) for line in read_text(path).strip().splitlines()]
    names = names if any(names[1::2]) else names[::2]  # Line ends that were converted twice.
    if "" in names:
        raise ValueError(
            f"{path}: the line after {names[names.index('') - 1]!r} is empty, which leaves the "
            "numbers of later classes in doubt; delete it, or give it a name"
        )
    return _Settings(path, dict(enumerate(names)))


def _read_yaml(path: Path) -> _Settings:
    try:  # This loader gives only text, so that the classes "no" and "007" keep their names.
        content = yaml.load(read_text(path).replace("\xa0", " "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} is not readable YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must have keys such as 'train' and 'names'")
    values = lowered(content)
    names = values.get("names") or {}
    names = {str(n): name for n, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise ValueError(f"{path}: 'names' must list the classes, or give each number its name")
    return _Settings(path, {as_id(k): class_name(v) or k for k, v in names.items()}, values)


def _read_list(path: Path, finder: Finder) -> list[Path]:
    images, folders = [], [path.parent]
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line := line.strip().strip('"'):
            image = finder.find(line, folders)
            if image is None or image.suffix.lower() not in IMAGE_SUFFIXES:
                raise ValueError(f"{path}, line {number}: there is no image {line!r}")
            images.append(image)
    return images


def _label_files(
    images: Sequence[Path], finder: Finder, ignored: dict[Path, str]
) -> dict[Path, Path | None]:
    """Each image's labels, if it has any. Labels without an image are entered in `ignored`."""
    by_folder, files = defaultdict(list), dict[Path, Path | None].fromkeys(images)
    for image in images:
        by_folder[image.parent].append(image)
    for folder, inside in by_folder.items():
        place = finder.counterpart(folder, "labels") or folder
        for image in inside:
            own = [f"{image.stem}.txt"]
            files[image] = finder.below(place, own) or finder.below(folder, own)
        beside = entries_of(folder).values()
        stems = {name_key(path.stem) for path in beside if path.suffix.lower() in IMAGE_SUFFIXES}
        for name, path in entries_of(place).items():
            is_other = name in _NAME_LISTS or name.startswith((".", "readme"))
            if name.endswith(".txt") and not is_other and name_key(path.stem) not in stems:
                ignored[path] = "an annotation without its image"
    return files


def _read_rows(path: Path, settings: _Settings) -> list[tuple[int, list[float]]]:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = line.partition("#")[0]
        # In a row without points, a comma between digits is a decimal comma.
        cells = re.split(r"[\s;,]+" if "." in line else r"[\s;]+|,(?!\d)", line)
        try:
            if cells := list(filter(None, cells)):
                rows.append(_read_row(cells, settings))
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    return rows


def _read_row(cells: list[str], settings: _Settings) -> tuple[int, list[float]]:
    key, *numbers = map(as_number, cells[:5] if "kpt_shape" in settings.values else cells)
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError(
            f"it has {len(cells)} numbers; a row is a class with x, y, width and height, or with "
            "the points of a polygon"
        )
    if key < 0 or not key.is_integer():
        raise ValueError(f"the class {cells[0]} is not a whole number from 0")
    if settings.names and int(key) not in settings.names:
        raise ValueError(
            f"the class {key:g} is unknown: {settings.file} names {len(settings.names)} classes, "
            "which count from 0"
        )
    if len(numbers) == 4 and min(numbers[2:]) < 0:
        raise ValueError(f"the box {numbers} is inverted: its width or height is negative")
    if min(numbers) < -_SLACK or max(numbers) > 1 + _SLACK:
        raise ValueError("the coordinates must be shares of the image's size, from 0 to 1")
    if len(numbers) > 4:
        return int(key), outline_corners(numbers)
    x, y, width, height = numbers
    return int(key), [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


def _size(image: Path) -> tuple[int, int] | None:
    try:
        return upright_size(image)
    except OSError:
        return None
