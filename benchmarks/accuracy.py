"""`python -m benchmarks.accuracy [NAME...]`: the accuracy, time and memory of whole jobs.

They need the real data sets, and some the `deep` extra. Each runs in a process of its own.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sightkit
from benchmarks import data, masks, poses, retrieval
from sightkit import datasets, metrics
from tests.pictures import boxes_of_masks, data_set


def classify(name, make, tags=False):
    root = data.FASHION if name == "fashion" else data_set(name)
    train, test = (datasets.load(root, split, tags=tags) for split in ("train", "test"))
    model = make().fit(train.images, train.labels)
    if tags:
        return f"mean AP {model.score(test.images, test.labels):.2%}"
    predicted = model.predict(test.images)
    per_class = balanced_accuracy_score(test.labels, predicted)
    return f"accuracy {np.mean(predicted == test.labels):.2%}, mean per class {per_class:.2%}"


def detect(kind, name):
    def load(split):
        if name == "msrc21":
            return boxes_of_masks(data_set(name), split)
        own = datasets.load_boxes(data_set(name), split)
        return own.images, own.boxes, own.labels

    train, (images, *truth), started = load("train"), load("test"), time.perf_counter()
    model = getattr(sightkit, kind)().fit(*train)
    fitted, found = time.perf_counter(), model.predict(images, None)
    each = 1000 * (time.perf_counter() - fitted) / len(images)
    score = metrics.score_detections(found, *truth, protocol="voc12")["AP"]
    return f"AP {score:.3f}, fit {fitted - started:.1f} s, {each:.1f} ms an image"


def on_pixels(model, scale=None):
    flatten = FunctionTransformer(lambda X: X.reshape(len(X), -1) * (scale or 1))
    return make_pipeline(flatten, model)


def deskewed_neighbors():
    pixels = sightkit.TinyImage(28, normalize=False, deskew=True)
    return sightkit.ImageClassifier(pixels, sightkit.KNeighborsClassifier(3))


def many_photographs(count):
    """Trains on crops and mirrors of the training scenes. The time to make them is left out."""
    train, test = (datasets.load(data_set("scene15"), split) for split in ("train", "test"))
    generator, paths = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            pixels = sightkit.read_image(train.images[number % len(train.images)])
            (top, left), side = generator.integers(0, 9, 2), generator.choice([-1, 1])
            crop = pixels[top : len(pixels) - 8 + top, left : pixels.shape[1] - 8 + left]
            paths.append(Path(folder, f"{number}.jpg"))
            Image.fromarray(crop[:, ::side]).save(paths[-1], quality=90)
        started = time.perf_counter()
        model = sightkit.ImageClassifier().fit(paths, np.resize(train.labels, count))
        seconds = time.perf_counter() - started
    return f"fit {seconds:.0f} s, accuracy {model.score(test.images, test.labels):.2%}"


def added_memory(make_rows, work):
    """All that the process holds at its peak but the rows, the interpreter included."""
    rows = make_rows()
    work(rows)
    data_size = rows.nbytes / 2**20
    return f"{peak_megabytes() - data_size:,.0f} MB beyond {data_size:,.0f} MB of data"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def million_sift():
    rows, sift = np.empty((1000, 1000, 128), np.uint8), sightkit.DenseSIFT()
    for part, path in zip(rows, datasets.load(data_set("scene15")).images, strict=False):
        found = sift.extract(path).descriptors
        part[:] = found[np.linspace(0, len(found) - 1, 1000, dtype=int)]
    return rows.reshape(-1, 128)


def search(rows):
    sightkit.NearestNeighbors(10).fit(rows).kneighbors(rows[:1000])


def cluster(rows):
    sightkit.KMeans(65_536, max_iter=3, random_state=0).fit(rows)


JOBS = {
    "million-rows": partial(added_memory, data.million, search),
    "large-vocabulary": partial(added_memory, million_sift, cluster),
    "fashion-rbf": partial(
        classify, "fashion", lambda: on_pixels(sightkit.SVC(C=10), np.float32(1 / 255))
    ),
    "scene15-spm": partial(classify, "scene15", lambda: sightkit.ImageClassifier("spm")),
    "scene15": partial(classify, "scene15", lambda: sightkit.ImageClassifier()),
    "mnist": partial(classify, "mnist", lambda: sightkit.ImageClassifier()),
    "fashion": partial(classify, "fashion", lambda: sightkit.ImageClassifier()),
    "mnist-rbf": partial(
        classify, "mnist", lambda: on_pixels(sightkit.SVC(C=10, gamma=0.03), np.float32(1 / 255))
    ),
    "mnist-tangent": partial(
        classify, "mnist", lambda: on_pixels(sightkit.KNeighborsClassifier(3, metric="tangent"))
    ),
    "mnist-deskewed": partial(classify, "mnist", deskewed_neighbors),
    "msrc21-tags": partial(classify, "msrc21", lambda: sightkit.ImageClassifier(), tags=True),
    "mnist-cnn": partial(classify, "mnist", lambda: sightkit.CNNClassifier()),
    **{
        f"{name}-{kind.lower()}": partial(detect, f"{kind}Detector", name)
        for name in ("inria-person", "msrc21")
        for kind in ("Window", "Part", "Exemplar")
    },
    "parse": poses.estimator,
    "parse-priors": poses.priors,
    "dvd-covers": retrieval.covers,
    "dvd-covers-absent": retrieval.absent_covers,
    "dvd-covers-distractors": partial(retrieval.covers, retrieval.DISTRACTORS),
    "oxford-affine": retrieval.corner_errors,
    "msrc21-pixels": partial(masks.segmenter, "auto"),
    "msrc21-instances": masks.instances,
    "scribbles-24-megapixels": masks.large_image,
    "msrc21-pixels-deep": partial(masks.segmenter, "deep"),
    "photographs-4500": partial(many_photographs, 4500),
    "photographs-45000": partial(many_photographs, 45_000),
    "scene15-deep": partial(classify, "scene15", lambda: sightkit.ImageClassifier("deep")),
}

if __name__ == "__main__":
    if not data_set("scene15"):
        sys.exit("Set SIGHTKIT_DATA to the folder of the data sets.")
    names = sys.argv[1:] or list(JOBS)
    if len(names) > 1:
        sys.exit(
            max([subprocess.call([sys.executable, "-m", "benchmarks.accuracy", n]) for n in names])
        )
    started = time.perf_counter()
    result = JOBS[names[0]]()
    print(
        f"| {names[0]} | {result} | {time.perf_counter() - started:.1f} s | "
        f"{peak_megabytes():,.0f} MB |"
    )
