"""What every reader of a data set returns."""

import unicodedata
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
    """macOS stores an accent as a separate character."""
    return unicodedata.normalize("NFC", text)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None


def entries_of(folder: Path) -> dict[str, Path]:
    """By name in lower case, for layouts that people spell in either."""
    return {path.name.lower(): path for path in sorted(folder.iterdir())} if folder.is_dir() else {}
