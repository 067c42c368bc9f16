"""Images that are in both the training and the test data, and so flatter the score."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from sightkit.cli.output import note
from sightkit.datasets import LabelledImages

_NAMES_SHOWN = 3


def report_overlap(training: LabelledImages, testing: LabelledImages) -> int:
    """Returns the number of test images that are exact copies of training images."""
    by_size = [defaultdict[int, list[int]](list) for _ in range(2)]
    for sizes, data in zip(by_size, (training, testing), strict=True):
        for position, image in enumerate(data.images):
            with suppress(OSError):
                sizes[image.stat().st_size if isinstance(image, Path) else image.nbytes].append(
                    position
                )
    copies = []
    for size in by_size[0].keys() & by_size[1].keys():  # Only those need be read.
        known = {_digest(training.images[position]) for position in by_size[0][size]} - {b""}
        copies += [
            position for position in by_size[1][size] if _digest(testing.images[position]) in known
        ]
    if copies:
        are_files = isinstance(testing.images[0], Path)
        names = [
            str(testing.images[i]) if are_files else f"number {i}"
            for i in sorted(copies)[:_NAMES_SHOWN]
        ]
        note(
            f"warning: {len(copies):,} test images are also training images, such as "
            f"{', '.join(names)}"
        )
    if shared := set(training.groups or ()) & set(testing.groups or ()):
        note(
            f"warning: {len(shared):,} groups are in both the training and the test data, such as "
            f"{min(shared)}"
        )
    return len(copies)


def _digest(image: Any) -> bytes:
    with suppress(OSError):
        return hashlib.sha256(
            image.read_bytes() if isinstance(image, Path) else image.tobytes()
        ).digest()
    return b""
