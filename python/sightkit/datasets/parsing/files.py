"""The text of a file, the entries of a folder, and the names that layouts give them."""

import io
import json
import os
from collections import Counter
from pathlib import Path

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
VALIDATION_NAMES = ("val", "valid", "validation")
SPLIT_NAMES = frozenset({"train", "training", "test", "testing", *VALIDATION_NAMES})
OTHER_TEST_NAMES = ("eval", "evaluation", "holdout", "dev")  # Too common to mean a split alone.


def read_text(path: Path, most: int = -1) -> str:
    """UTF-8, or what Windows calls Unicode."""
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            with io.TextIOWrapper(file, encoding) as text:
                return text.read(most)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None


def entries_of(folder: Path, starts: tuple[str, ...] = ("",)) -> dict[str, Path]:
    """By name in lower case, for layouts that people spell in either. Only those with `starts`."""
    if not folder.is_dir() or (os.access(folder, os.X_OK) and not os.access(folder, os.R_OK)):
        return {}  # Folders above a data set, such as /home, may only let us pass.
    names = sorted(os.listdir(folder))  # noqa: PTH208 - Paths are slow to make and to sort.
    return {name.lower(): folder / name for name in names if name.lower().startswith(starts)}


def settle_splits(claims: list[tuple[str, str, Path]]) -> dict[str, Path]:
    """From (split, full name, path). Several that claim one split go by their full names."""
    rivals = Counter(split for split, _ in {claim[:2] for claim in claims})
    return {split if rivals[split] == 1 else name: path for split, name, path in claims}
