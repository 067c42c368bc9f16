"""Data sets of thumbnails in one file: IDX, as MNIST has it, and CIFAR's binary batches."""

import gzip
import math
import os
import re
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.parsing.files import entries_of, read_text, settle_splits

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MOST_IDX_BYTES = 16 << 30
_CHUNK = 1 << 24
_IDX_IMAGES = re.compile(r"(.*?)[-_]?images([-_.])idx\d([-_.]ubyte(?:\.gz)?)")
_CIFAR_PIXELS = 3 * 32 * 32


def read_idx(path: str | os.PathLike[str]) -> NDArray[Any]:
    """The array in an IDX file, which may be gzipped."""
    path = Path(path)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            zeros, kind, rank = struct.unpack(">HBB", file.read(4))
            if zeros or kind not in _IDX_TYPES or not 1 <= rank <= 8:
                raise ValueError(f"{path} is not an IDX file")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            dtype = np.dtype(_IDX_TYPES[kind])
            if (size := math.prod(shape) * dtype.itemsize) > _MOST_IDX_BYTES:
                raise ValueError(
                    f"{path} declares {size:,} bytes; the limit is {_MOST_IDX_BYTES:,}"
                )
            content = bytearray()  # It grows with what is there, whatever the header declares.
            while len(content) <= size and (chunk := file.read(_CHUNK)):
                content += chunk
    except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a whole IDX file: {error}") from None
    if len(content) != size:
        raise ValueError(f"{path} should hold {size:,} bytes for its shape {shape}, and does not")
    return np.frombuffer(content, dtype).reshape(shape)


def is_idx_images(path: Path) -> bool:
    return bool(_IDX_IMAGES.fullmatch(path.name.lower()))


def idx_splits(folder: Path) -> dict[str, Path]:
    matches = ((_IDX_IMAGES.fullmatch(name), path) for name, path in entries_of(folder).items())
    return settle_splits(
        [(re.split("[-_]", m[1])[-1], m[1], path) for m, path in matches if m and path.is_file()]
    )


def load_idx(
    images: str | os.PathLike[str], labels: str | os.PathLike[str] | None = None
) -> LabelledImages:
    """By default the labels are in the file beside the images that is named like MNIST's."""
    path = Path(images)
    if labels is None:
        name = _IDX_IMAGES.sub(
            lambda m: m[0][: m.start(2) - 6] + f"labels{m[2]}idx1{m[3]}", path.name.lower()
        )
        beside, stem = entries_of(path.parent), name.removesuffix(".gz")
        labels = beside.get(stem) or beside.get(f"{stem}.gz") or path.with_name(name)
    pixels, numbers = read_idx(path), read_idx(labels)
    if pixels.ndim not in (3, 4) or numbers.shape != pixels.shape[:1] or not pixels.size:
        raise ValueError(
            f"{path} and {labels} must be images and labels, not {pixels.shape} and {numbers.shape}"
        )
    return LabelledImages(pixels, [str(number) for number in numbers.tolist()])


def cifar_splits(folder: Path) -> dict[str, list[Path]]:
    files = entries_of(folder)
    patterns = {"train": r"(data_batch_\d+|train)\.bin", "test": r"test(_batch)?\.bin"}
    splits = {
        split: [files[n] for n in files if re.fullmatch(pattern, n)]
        for split, pattern in patterns.items()
    }
    return {split: paths for split, paths in splits.items() if paths}


def load_cifar(
    batches: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
) -> LabelledImages:
    """CIFAR-10's or CIFAR-100's binary files. The latter give their fine labels."""
    paths = [
        Path(batch) for batch in ([batches] if isinstance(batches, str | os.PathLike) else batches)
    ]
    records = []
    for path in paths:
        content = np.fromfile(path, np.uint8)
        length = next(
            (n for n in (_CIFAR_PIXELS + 1, _CIFAR_PIXELS + 2) if len(content) % n == 0), 0
        )
        if not length or not len(content):
            raise ValueError(f"{path} is not a CIFAR binary batch: it has {len(content):,} bytes")
        records.append(content.reshape(-1, length)[:, -_CIFAR_PIXELS - 1 :])
    table, beside = np.concatenate(records), entries_of(paths[0].parent)
    listed = beside.get("batches.meta.txt") or beside.get("fine_label_names.txt")
    names = read_text(listed).split() if listed else [str(number) for number in range(256)]
    if table[:, 0].max() >= len(names):
        raise ValueError(
            f"{listed} names {len(names)} classes, but there is a label {table[:, 0].max()}"
        )
    pixels = np.ascontiguousarray(table[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
    return LabelledImages(pixels, [names[number] for number in table[:, 0]])
