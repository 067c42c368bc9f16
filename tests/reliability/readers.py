"""A small data set in each format, with one of its files damaged."""

import gzip
import json
import random
import re
import struct
from functools import partial

import numpy as np

from sightkit import Detections, datasets
from tests import annotations
from tests.annotations import write
from tests.reliability.mutations import other_bytes, other_trees

REFUSALS = (ValueError, OSError)

_PIXELS = np.zeros((12, 16), np.uint8)
_ITEMS = {
    "a": (_PIXELS, [("cat", (1, 2, 9, 8)), ("dog", (3, 3, 12, 11))]),
    "b": (_PIXELS, [("dog", (0, 1, 8, 6))]),
}
_CLASSES = ["cat", "dog"]
_WORDS = ["", "-1", "0", "nan", "1e999", "9" * 30, "9" * 5000, "²", "x", '"', "[", "\n", "a/b"]


def samples(root):
    """Each file, and the function that reads its data set."""
    head = struct.pack(">HBB3I", 0, 8, 3, 2, 3, 3)
    read = partial(datasets.load, root / "idx")
    yield write(root / "idx/train-labels-idx1-ubyte", struct.pack(">2I2B", 0x801, 2, 0, 1)), read
    yield write(root / "idx/train-images-idx3-ubyte", head + bytes(18)), read
    packed = write(root / "packed.gz", gzip.compress(head + bytes(18), mtime=0))
    yield packed, partial(datasets.read_idx, packed)

    read = partial(datasets.load, root / "cifar")
    yield write(root / "cifar/batches.meta.txt", "cat\ndog\n"), read
    yield write(root / "cifar/data_batch_1.bin", bytes(3073) + b"\1" * 3073), read

    table = write(root / "table.csv", "path,label,group\na.png,cat,1\nb.png,dog,2\n")
    yield from ((table, partial(datasets.load_csv, table, tags=tags)) for tags in (False, True))

    annotations.write_voc(root / "voc", "train", _ITEMS)
    for name in ("Annotations/a.xml", "ImageSets/Main/train.txt"):
        yield root / "voc" / name, partial(datasets.load_boxes, root / "voc")

    annotations.write_yolo(root / "yolo/images", root / "yolo/labels", _ITEMS, _CLASSES)
    write(root / "yolo/train.txt", "images/a.png\nimages/b.png\n")
    write(root / "yolo/data.yaml", "path: .\ntrain: train.txt\nnames:\n  0: cat\n  1: dog\n")
    for name in ("data.yaml", "train.txt", "labels/a.txt", "images/a.png"):
        yield root / "yolo" / name, partial(datasets.load_boxes, root / "yolo")

    annotations.write_images(root / "masked/images", _ITEMS)
    colours = np.repeat(np.uint8([[[0, 0, 0]] * 8 + [[9, 200, 9]] * 8]), 12, axis=0)
    annotations.write_images(root / "masked/masks", dict.fromkeys(_ITEMS, (colours, [])))
    write(root / "masked/class_dict.csv", "name,r,g,b\nsoil,0,0,0\nleaf,9,200,9\n")
    for name in ("class_dict.csv", "masks/a.png"):
        yield root / "masked" / name, partial(datasets.load_masks, root / "masked")

    coco = write(root / "coco/boxes.json", annotations.coco_text(_ITEMS, _CLASSES))
    yield coco, partial(datasets.load_boxes, coco)
    text = annotations.keypoints_text(
        ["a.png"], [[(1, 2), (3, 4)]], keypoints=["head", "tail"], skeleton=[[1, 2]]
    )
    poses = write(root / "poses/keypoints.json", text)
    yield poses, partial(datasets.load_keypoints, poses)

    data = datasets.load_boxes(coco)
    found = Detections(np.array([[1.0, 2, 9, 8]]), np.array([0.5]), np.array(["cat"]))
    for path in (root / "results.json", root / "results.csv"):
        datasets.write_results(path, data, [found, found])
        yield path, partial(datasets.read_results, path, data)


def attempts(root):
    generator, files = random.Random(0), list(samples(root))
    sound = {path: path.read_bytes() for path, _ in files}
    for path, read in files:
        read()
        changes = [*other_bytes(sound[path], generator, 300), ("empty", b"")]
        if path.suffix == ".json":
            trees = other_trees(json.loads(sound[path]))
            changes += [(change, json.dumps(tree).encode()) for change, tree in trees]
        if sound[path].isascii():
            changes += _other_words(sound[path])
        for change, content in changes:
            name = f"{path.relative_to(root)}: {change}"
            yield name, partial(read_changed, path, content, sound[path], read)


def _other_words(content):
    for word in re.finditer(rb"[\w.]+", content):
        for other in _WORDS:
            changed = content[: word.start()] + other.encode() + content[word.end() :]
            yield f"the word at {word.start()} as {other!r:.20}", changed


def read_changed(path, content, sound, read):
    path.write_bytes(content)
    try:
        read()
    finally:
        path.write_bytes(sound)
