"""Data sets, masks and models in files. The rivals only parse: they check nothing."""

import os
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sightkit
from benchmarks.grid import compare
from benchmarks.race import peer
from sightkit import datasets
from tests import annotations
from tests.pictures import patchwork

CLASSES = [f"class {number}" for number in range(23)]


def stems(count):
    return [f"{number:06}" for number in range(count)]


@pytest.mark.parametrize("count", [47, 50_001])
def test_labels(count, tmp_path):
    names = [f"{CLASSES[n % 23]}/{stem}.jpg" for n, stem in enumerate(stems(count))]
    for name in names:
        annotations.write(tmp_path / "folders" / name, "")
    rows = "".join(f"folders/{name},{name.split('/')[0]}\n" for name in names)
    table, root = annotations.write(tmp_path / "a.csv", f"path,label\n{rows}"), tmp_path / "folders"

    def from_table():
        frame = peer("pandas").read_csv(table)
        return [tmp_path / name for name in frame["path"]], frame["label"].tolist()

    for kind, source, rival in [
        ("folders", root, {"pathlib": lambda: [(p, p.parent.name) for p in root.glob("*/*")]}),
        ("CSV", table, {"pandas": from_table}),
    ]:
        compare("Data sets", f"{count:,} in {kind}", lambda s=source: datasets.load(s), rival)


@pytest.mark.parametrize("count", [11, 5001])
def test_boxes(count, tmp_path):
    objects = [(CLASSES[n], (n, 2 * n, 30 + n, 40)) for n in range(7)]
    items = dict.fromkeys(stems(count), (np.zeros((41, 53), np.uint8), objects))
    voc, yolo = tmp_path / "voc", tmp_path / "yolo"
    annotations.write_voc(voc, "train", items)
    annotations.write_yolo(yolo / "images", yolo / "labels", items, CLASSES)
    coco = annotations.write(voc / "JPEGImages/a.json", annotations.coco_text(items, CLASSES))

    def from_xml():
        return [
            np.array([[float(end.text) for end in box] for box in tree.iter("bndbox")])
            for tree in map(ElementTree.parse, voc.glob("Annotations/*"))
        ]

    def from_text(image):
        with Image.open(image) as picture:
            return np.loadtxt(yolo / f"labels/{image.stem}.txt")[:, 1:] * (picture.size * 2)

    def from_json():
        index = peer("pycocotools.coco").COCO(coco)
        return [np.array([one["bbox"] for one in index.imgToAnns[i]]) for i in index.imgs]

    for kind, source, rival in [
        ("VOC", voc, {"ElementTree": from_xml}),
        ("YOLO", yolo, {"NumPy": lambda: list(map(from_text, yolo.glob("images/*")))}),
        ("COCO", coco, {"pycocotools": from_json}),
    ]:
        size = f"{count:,} images, {kind}"
        compare("Data sets", size, lambda s=source: datasets.load_boxes(s), rival)


@pytest.mark.parametrize(("count", "width", "height"), [(3, 53, 41), (301, 501, 375)])
def test_masks(count, width, height, tmp_path):
    image, mask = patchwork(0, height, width, 90)
    annotations.write_images(tmp_path / "images", dict.fromkeys(stems(count), (image[:9], [])))
    annotations.write_images(tmp_path / "masks", dict.fromkeys(stems(count), (mask, [])))
    paths, size = list(tmp_path.glob("masks/*")), f"{count} masks of {width}×{height}"
    rival = {"Pillow": lambda: [np.asarray(Image.open(path)) for path in paths]}
    compare("Data sets", f"{size}, listed", lambda: datasets.load_masks(tmp_path), rival)
    compare("Data sets", f"{size}, read", lambda: list(map(datasets.read_mask, paths)), rival)


@pytest.mark.parametrize("count", [11, 200_001])
def test_models(count, tmp_path):
    rows = np.random.default_rng(0).random((count, 131), np.float32)
    model, size = sightkit.NearestNeighbors().fit(rows), f"neighbours, {count:,} × 131"

    def dump():
        with (tmp_path / "new").open("wb") as file:
            pickle.dump(model, file, 5)
            file.flush()
            os.fsync(file.fileno())
        (tmp_path / "new").replace(tmp_path / "pickle")

    def unpickle():
        with (tmp_path / "pickle").open("rb") as file:
            return pickle.load(file).kneighbors(rows[:1])

    def load():
        return sightkit.load(tmp_path / "model").kneighbors(rows[:1])

    compare("save", size, lambda: sightkit.save(model, tmp_path / "model"), {"pickle": dump})
    compare("load, and one query", size, load, {"pickle": unpickle})
