"""Tiny versions of the folders and files that the manual's snippets name."""

import shutil

import numpy as np
from PIL import Image

import sightkit
from tests import annotations, pictures, views
from tests.annotations import write


def write_all(root):
    for part in (_scenes, _people, _dancers, _fields, _herd, _covers):
        part(root)


def _save(pixels, *paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)


def _scenes(root):
    for seed, (split, each) in enumerate([("train", 6), ("test", 2)]):
        images, labels = pictures.textures(2, each, (56, 64), seed)
        pictures.write_folders(root / "scenes" / split, images, np.array(["coast", "city"])[labels])
    _save(images[0], root / "holiday/beach.jpg", root / "holiday/dunes.jpg")
    tags = {"coast": "sea;sky", "city": "street;sky"}
    rows = [
        f"{path.relative_to(root)},{tags[path.parent.name]}"
        for path in sorted(root.glob("scenes/train/*/*"))
    ]
    write(root / "tagged.csv", "\n".join(["path,tags", *rows]))


def _people(root):
    for seed, (split, count) in enumerate([("train", 6), ("test", 2)]):
        images, boxes, _ = pictures.boxed_shapes(count, seed=seed, sides=(40, 50))
        items = {
            f"{split}{number}": (pixels, [("person", own[0])])
            for number, (pixels, own) in enumerate(zip(images, boxes, strict=True))
        }
        annotations.write_voc(root / "people", split, items)
    _save(images[0], root / "street.jpg", root / "street/1.jpg")
    data = sightkit.datasets.load_boxes(root / "people")
    sightkit.save(sightkit.PartDetector().fit(**data.for_training()), root / "people.model")


def _dancers(root):
    generator = np.random.default_rng(0)
    for split, count in [("train", 6), ("test", 2)]:
        figures = {f"{split}{number}.png": pictures.figure(generator) for number in range(count)}
        for name, (pixels, _) in figures.items():
            _save(pixels, root / "dancers/images" / name)
        poses = [pose.tolist() for _, pose in figures.values()]
        write(root / f"dancers/{split}.json", annotations.keypoints_text([*figures], poses))
    _save(pixels, root / "dancer.jpg", root / "stage/1.jpg")


def _fields(root):
    for seed in range(2):
        pixels, labels = pictures.patchwork(seed)
        _save(pixels, root / f"fields/images/{seed}.png", root / "new/1.jpg")
        _save(labels, root / f"fields/masks/{seed}.png")
    shutil.copytree(root / "fields", root / "other-fields")


def _herd(root):
    images, _, _ = pictures.boxed_shapes(3)
    for number, pixels in enumerate(images):
        _save(pixels, root / f"herd/images/{number}.jpg", root / "meadow.jpg")
        _save((pixels == 230).astype(np.uint8), root / f"herd/objects/{number}.png")


def _covers(root):
    for seed, name in enumerate(["dune", "emma", "old"]):
        _save(views.poster(seed), root / f"covers/{name}.jpg")
    _save(views.view_of(views.poster(0)), root / "photo.jpg")
