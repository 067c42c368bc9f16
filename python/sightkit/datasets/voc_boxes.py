"""Boxes in VOC's XML files: in a VOC tree, beside their images, or in a folder next to theirs."""

from functools import cache
from pathlib import Path

from sightkit.datasets.boxed import BoxedImages
from sightkit.datasets.folders import find_images, image_folder, named_splits
from sightkit.datasets.parsing.files import entries_of
from sightkit.datasets.parsing.finder import Finder
from sightkit.datasets.parsing.names import bare_path, commonest_spellings, folded
from sightkit.datasets.voc import read_objects, read_set, voc_splits

_XML_FOLDERS = ("annotations", "annotation", "xmls", "xml", "labels")


def has_xml(root: Path) -> bool:
    """Whether some image in a folder has an XML file."""
    find = _XmlFinder().of
    return root.is_dir() and any(any(map(find, find_images(top, {}))) for top in _folders(root))


def xml_splits(root: Path) -> dict[str, tuple[Path, Path | None]]:
    """The arguments of `load_voc_boxes` for each split."""
    return {
        name: (source, None) if source.is_dir() else (root, source)
        for name, source in (voc_splits(root) or named_splits(root)).items()
    }


def load_voc_boxes(root: Path, image_set: Path | None = None) -> BoxedImages:
    """The annotated images. The classes are numbered from 1, in the order of their names."""
    data = BoxedImages()
    top = image_folder(root)
    files = _pair(top, data.ignored)
    if image_set:
        images = {bare_path(image, top): image for image in files}
        files = {images[name]: files[images[name]] for name in read_set(root, image_set, images)}
    # Nobody may have looked at such an image yet, so it cannot be taken for background.
    data.ignored |= {image: "no annotation" for image, xml in files.items() if not xml}
    objects = {image: read_objects(xml) for image, xml in files.items() if xml}
    if not objects:
        raise ValueError(
            f"{image_set or root} has no annotated images, which are those with an XML file"
        )
    spelling = commonest_spellings(name for _, names, _ in objects.values() for name in names)
    for image, (boxes, names, difficult) in objects.items():
        data.add(image, boxes, [spelling[folded(name)] for name in names], difficult=difficult)
    data.categories = dict(enumerate(sorted(spelling.values()), 1))
    return data


def _folders(root: Path) -> list[Path]:
    return [path for path in named_splits(root).values() if path.is_dir()] or [image_folder(root)]


class _XmlFinder(Finder):
    def __init__(self) -> None:
        super().__init__()
        self._places = cache(self._places_for)

    def of(self, image: Path) -> Path | None:
        names = f"{image.stem}.xml", f"{image.name}.xml"
        places = self._places(image.parent)
        return next(filter(None, (self.below(p, [name]) for p in places for name in names)), None)

    def twins(self, folder: Path) -> list[Path]:
        return list(filter(None, (self.counterpart(folder, name) for name in _XML_FOLDERS)))

    def _places_for(self, folder: Path) -> list[Path]:
        """Last comes one folder of XML files for all the folders of images."""
        above = (twin for up in folder.parents for twin in self.twins(up))
        return [*self.twins(folder), folder, *above]


def _pair(top: Path, ignored: dict[Path, str]) -> dict[Path, Path | None]:
    """Each image's XML file, if it has one. What has no partner is entered in `ignored`."""
    finder, images = _XmlFinder(), find_images(top, {})
    files = {image: finder.of(image) for image in images}
    owners = {xml: image for image, xml in files.items() if xml}
    for image, xml in list(files.items()):
        if xml and owners[xml] != image:
            ignored[image] = "another image of its name has the annotation"
            del files[image]
    for folder in dict.fromkeys([top, *(image.parent for image in images)]):
        for place in (*finder.twins(folder), folder):
            for name, path in entries_of(place).items():
                if name.endswith(".xml") and not name.startswith(".") and path not in owners:
                    ignored[path] = "an annotation without its image"
    return files
