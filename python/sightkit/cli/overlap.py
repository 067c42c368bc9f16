"""Copies of an image on both sides of a split, which flatter the score."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from sightkit._base.parallel import map_items
from sightkit.cli.output import note
from sightkit.datasets import LabelledImages

_NAMES_SHOWN = 3


def report_copies(training: Any, testing: Any) -> int:
    """Returns the number of test images that are exact copies of training images."""
    originals = _originals([*training, *testing])[len(training) :]
    copies = [i for i, original in enumerate(originals) if original < len(training)]
    if copies:
        are_files = isinstance(testing[0], Path)
        names = [str(testing[i]) if are_files else f"number {i}" for i in copies[:_NAMES_SHOWN]]
        note(
            f"warning: {len(copies):,} test images are also training images, such as "
            f"{', '.join(names)}"
        )
    return len(copies)


def report_shared_groups(training: LabelledImages, testing: LabelledImages) -> int:
    """Returns their number."""
    if shared := set(training.groups or ()) & set(testing.groups or ()):
        note(
            f"warning: {len(shared):,} groups are in both the training and the test data, such as "
            f"{min(shared)}"
        )
    return len(shared)


def group_copies(data: LabelledImages) -> None:
    """Put exact copies in one group, so that no fold is scored on a copy of its training images."""
    originals = _originals(data.images)
    if copies := sum(original != i for i, original in enumerate(originals)):
        note(f"{copies:,} images are copies of others, and stay with them in cross-validation")
        from scipy.cluster.hierarchy import DisjointSet

        names = data.groups or [str(i) for i in range(len(originals))]
        joined = DisjointSet(names)  # A copy in another group joins the two.
        for name, original in zip(names, originals, strict=True):
            joined.merge(name, names[original])
        data.groups = [joined[name] for name in names]


def _originals(images: Any) -> list[int]:
    """For each image, the position of the first that has the same bytes."""
    by_size = defaultdict(list)
    for position, image in enumerate(images):
        with suppress(OSError):
            by_size[image.stat().st_size if isinstance(image, Path) else image.nbytes].append(
                position
            )
    originals, first = list(range(len(images))), dict[bytes, int]()
    # Only images that share their size with another need be read.
    alike = [position for own in by_size.values() if len(own) > 1 for position in own]
    digests = map_items(lambda position: _digest(images[position]), alike, "Looking for copies")
    for position, digest in zip(alike, digests, strict=True):
        if digest:
            originals[position] = first.setdefault(digest, position)
    return originals


def _digest(image: Any) -> bytes:
    with suppress(OSError):
        return hashlib.sha256(
            image.read_bytes() if isinstance(image, Path) else image.tobytes()
        ).digest()
    return b""
