"""The benchmarks' inputs: real where `SIGHTKIT_DATA` has them, and otherwise generated."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import sightkit
from tests.pictures import data_set, textures, write_folders

SOURCES = {}  # What each input turned out to be, for the table's footnotes.


@cache
def scenes():
    """The training and the test images."""
    root = data_set("scene15")
    SOURCES["Scenes"] = "Scene-15" if root else "450 generated textures"
    if root is None:
        root = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, root)
        for seed, (split, each) in enumerate([("train", 10), ("test", 20)]):
            write_folders(root / split, *textures(15, each, (256, 256), seed, noise=3), ".jpg")
    return tuple(sightkit.datasets.load_folders(root / split) for split in ("train", "test"))


@cache
def photograph():
    """Grey, 640×480: nine scenes side by side."""
    page = Image.new("L", (640, 480))
    for i, path in enumerate(scenes()[0].images[::25][:9]):
        page.paste(Image.open(path), (i % 3 * 214, i // 3 * 160))
    return np.asarray(page)


@cache
def sift(count):
    images, extractor = scenes()[0].images, sightkit.DenseSIFT(step=4)
    generator, quota = np.random.default_rng(0), count // len(images) + 50
    parts = [generator.permutation(extractor.extract(path).descriptors)[:quota] for path in images]
    return generator.permutation(np.concatenate(parts))[:count]


@cache
def vocabulary(words):
    return sightkit.KMeans(words, max_iter=10, random_state=0).fit(sift(100_000)).cluster_centers_
