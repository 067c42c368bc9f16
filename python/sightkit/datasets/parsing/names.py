"""The names of classes and files, however a system or a person has spelled them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

_LONGEST_NAME = 1000
_RAW_BYTES = re.compile("[\udc80-\udcff]+")


def clean_name(text: str) -> str:
    """macOS stores an accent as a separate character, and an ASCII locale lists it as bytes."""
    if text.isascii():
        return text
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


def name_key(name: str) -> str:
    return clean_name(name).casefold()


def bare_path(path: Path, top: Path) -> str:
    """What pairs an image with its annotations: its path below `top`, without the suffix."""
    return name_key("/".join((*path.parts[len(top.parts) : -1], path.stem)))
