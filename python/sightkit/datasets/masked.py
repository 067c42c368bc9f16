"""Images with a label map each: a VOC tree, or an images folder next to a masks folder."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from sightkit._base.masks import VOID
from sightkit.datasets import voc
from sightkit.datasets.class_lists import find_class_list
from sightkit.datasets.folders import find_images, image_folder, named_splits
from sightkit.datasets.mask_colours import find_code, has_fixed_numbers
from sightkit.datasets.parsing.files import entries_of
from sightkit.datasets.parsing.finder import Finder
from sightkit.datasets.parsing.names import bare_path
from sightkit.io.masks import ColourCode, MaskFile

_MASK_FOLDERS = ("segmentationclass", "masks", "mask", "scribbles", "labels", "annotations", "gt")
_MARKS = "mask|masks|label|labels|gt|seg|scribbles|l"
_MARKED = re.compile(rf"(?<![^/])(?:{_MARKS})[-_]|[-_. ](?:{_MARKS})$")


@dataclass(eq=False)
class MaskedImages:
    """Images, and a mask for each.

    Attributes
    ----------
    images : list of paths
    masks : list
        Paths that know their colours. `read_mask` and `numpy.asarray` give the class numbers.
    names : dict
        The name of each class number, as far as the data set has them.
    colors : dict or None
        The class of each (red, green, blue), if the masks are colour-coded.
    ignored : dict
        Why each other entry of the data set was left out.
    source : str
        Which part of which data set this is, if the reader had to choose.
    """

    images: list[Path] = field(default_factory=list)
    masks: list[MaskFile] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    colors: ColourCode | None = None
    ignored: dict[Path, str] = field(default_factory=dict)
    source: str = ""

    def __len__(self) -> int:
        return len(self.images)

    def take(self, positions: Sequence[int]) -> Self:
        """Only the images at these positions."""
        images, masks = [self.images[i] for i in positions], [self.masks[i] for i in positions]
        return replace(self, images=images, masks=masks)

    def for_training(self) -> dict[str, Any]:
        """The arguments of `Segmenter.fit`."""
        return {name: getattr(self, name) for name in ("images", "masks", "names", "colors")}


class Place(NamedTuple):
    """Where the files of one split are."""

    root: Path
    images: Path
    masks: Path
    image_set: Path | None = None


def split_places(root: Path) -> dict[str, Place]:
    whole = _place(root, image_folder(root))
    if voc.is_voc(root) and whole:
        sets = voc.voc_splits(root, first="segmentation")
        return {name: whole._replace(image_set=path) for name, path in sets.items()}
    places = {
        name: _place(root, path) if path.is_dir() else whole and whole._replace(image_set=path)
        for name, path in named_splits(root).items()
    }
    return {name: place for name, place in places.items() if place}


def whole_place(path: Path) -> Place:
    """`path` holds the two folders, or is that of the images, or is an image set."""
    if path.is_file():
        root = voc.voc_root(path) or path.parent
        if path.suffix.lower() == ".txt" and (place := _place(root, image_folder(root))):
            return place._replace(image_set=path)
    else:
        # It may be one split of a data set, whose class list and colours it shares.
        for root in path.resolve().parents[:2]:
            for place in split_places(root).values():
                if not place.image_set and place.images.samefile(image_folder(path)):
                    return place
        images = image_folder(path)
        if place := _place(path.absolute().parent if images == path else path, images):
            return place
    raise ValueError(
        f"found no masks in {path}; expected a folder `images` next to a folder `masks`, or a VOC "
        "tree with SegmentationClass"
    )


def load_place(place: Place, colors: ColourCode | None) -> MaskedImages:
    data = MaskedImages()
    pairs = _pair_files(place, data.ignored)
    if not pairs:
        raise ValueError(
            f"no image in {place.images} has a mask in {place.masks}; a mask has the name of its "
            'image, perhaps with "_mask" after it'
        )
    data.images, paths = list(pairs), list(pairs.values())

    def of_all_splits() -> list[Path]:
        others = set(split_places(place.root).values()) - {place}
        return sorted({*paths, *(path for one in others for path in _pair_files(one, {}).values())})

    listed = find_class_list(place.masks, place.images.parent, place.root)
    data.colors = find_code(paths, listed, of_all_splits) if colors is None else colors
    if has_fixed_numbers(data.colors, listed):
        data.names = (
            listed.names if listed else dict(voc.CLASS_NAMES if voc.is_voc(place.root) else {})
        )
    else:
        code = sorted((data.colors or {}).items(), key=lambda pair: pair[1])
        data.names = {n: "#" + bytes(colour).hex() for colour, n in code if n != VOID}
        if listed and colors is None:
            data.ignored[listed.path] = "it gives no colours, so the classes are named by theirs"
    data.masks = [MaskFile(path, data.colors) for path in paths]
    return data


def _place(root: Path, images: Path) -> Place | None:
    finder, beside = Finder(), entries_of(images.absolute().parent)
    for name in _MASK_FOLDERS:
        for masks in (
            finder.counterpart(images, name),
            beside.get(f"{images.name.lower()}_{name}"),
        ):
            if masks and masks.is_dir() and find_images(masks, {}):
                return Place(root, images, masks)
    return None


def _pair_files(place: Place, ignored: dict[Path, str]) -> dict[Path, Path]:
    """The mask of each image that has one."""
    images, masks = (_by_name(folder, ignored) for folder in (place.images, place.masks))
    for name in [name for name in masks if name not in images]:
        if (bare := _MARKED.sub("", name)) in images or (bare := name.rpartition(".")[0]) in images:
            masks[bare] += masks.pop(name)
    if place.image_set:
        images = {name: images[name] for name in voc.read_set(place.root, place.image_set, images)}
    else:
        lone = (path for name, paths in masks.items() if name not in images for path in paths)
        ignored |= dict.fromkeys(lone, "a mask without an image")
    pairs = {}
    for name, (image, *others) in images.items():
        if not masks[name]:
            ignored |= dict.fromkeys([image, *others], "an image without a mask")
        elif others or len(masks[name]) > 1:
            files = ", ".join(map(str, [image, *others, *masks[name]]))
            raise ValueError(f"cannot tell which mask belongs to which image among {files}")
        else:
            pairs[image] = masks[name][0]
    return pairs


def _by_name(folder: Path, ignored: dict[Path, str]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in find_images(folder, ignored):
        files[bare_path(path, folder)].append(path)
    return files
