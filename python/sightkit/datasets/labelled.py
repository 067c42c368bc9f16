"""What every reader of a data set returns."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# The last row holds formats that we cannot decode. They count, so that they are reported.
IMAGE_SUFFIXES = frozenset(
    f".{suffix}"
    for row in (
        "jpg jpeg jpe jfif png bmp gif tif tiff webp avif jp2 j2k pbm pgm ppm pnm tga",
        "heic heif jxl cr2 cr3 nef arw dng",
    )
    for suffix in row.split()
)
IMAGE_FOLDERS = ("images", "jpegimages")
SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})

_LONGEST_NAME = 1000
_RAW_BYTES = re.compile("[\udc80-\udcff]+")


@dataclass
class LabelledImages:
    """Images with a label, or a list of tags, for each.

    Attributes
    ----------
    images : list of paths, or one array
    labels : list of str, or list of lists of str
    ignored : dict
        Why each other entry of the data set was left out.
    groups : list of str, or None
        Images of one group, such as one specimen, belong on one side of a split.
    unsure : list of lists of str, or None
        Tags that count as neither right nor wrong, such as VOC's difficult objects.
    source : str
        Which part of which data set this is, if the reader had to choose.
    """

    images: Any = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    ignored: dict[Path, str] = field(default_factory=dict)
    groups: list[str] | None = None
    unsure: list[list[str]] | None = None
    source: str = ""


def clean_name(text: str) -> str:
    """macOS stores an accent as a separate character, and an ASCII locale lists it as bytes."""
    text = _RAW_BYTES.sub(
        lambda raw: raw[0].encode(errors="surrogateescape").decode(errors="surrogateescape"), text
    )
    return unicodedata.normalize("NFC", text)


def class_name(text: str) -> str:
    """With plain single spaces, however it was pasted or padded."""
    return check_length(" ".join(clean_name(text).replace("\0", "").split()))


def check_length(name: str) -> str:
    """In an array of labels, each takes as much memory as the longest."""
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"the name {name!r:.40}... has more than {_LONGEST_NAME:,} characters")
    return name


def folded(name: str) -> str:
    """In single letters, the case may be the point."""
    return name.casefold() if len(name) > 1 else name


def commonest_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each `folded` name."""
    return {folded(name): name for name, _ in Counter(names).most_common()[::-1]}


def read_text(path: Path, most: int = -1) -> str:
    """UTF-8, or what Windows calls Unicode."""
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with path.open(encoding=encoding) as text:
            return text.read(most)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None


def entries_of(folder: Path) -> dict[str, Path]:
    """By name in lower case, for layouts that people spell in either."""
    return {path.name.lower(): path for path in sorted(folder.iterdir())} if folder.is_dir() else {}
