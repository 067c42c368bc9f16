"""`python -m benchmarks.threads [WORD...]`: the gain of each doubling of the threads.

The words choose jobs by their titles. Those on images need the real data sets.
"""

import sys
from functools import partial

import joblib
import numpy as np

import sightkit
from benchmarks import bench_cluster, data, poses, retrieval, tables
from benchmarks.bench_segment import msrc
from benchmarks.timing import as_text, held_to, median_seconds
from tests.pictures import boxes_of_masks, data_set

_SECONDS = 0.5


def fit(model, *inputs):
    return partial(model.fit, *inputs)


def predict(model, rows, *targets):
    return partial(model.fit(rows, *targets).predict, rows)


def race(kind, case=None):
    entry = kind()
    entry.case = case
    return entry.ours()


def neighbours():
    rows = data.low_rank(110_000, 384, 15)[0]
    return lambda: sightkit.NearestNeighbors(10).fit(rows[10_000:]).kneighbors(rows[:10_000])


def labelled_rows():
    return data.low_rank(30_000, 384, 10)


def scenes():
    train = sightkit.datasets.load(data_set("scene15"), "train")
    return train.images, train.labels


def thumbnails():
    images = np.random.default_rng(0).integers(0, 256, (50_000, 32, 32), np.uint8)
    return partial(sightkit.HOG().fit_transform, images)


def boxes():
    return boxes_of_masks(data_set("msrc21"), "train")


def pose():
    images, joints, skeleton = poses.parse("train")
    return fit(sightkit.PoseEstimator(skeleton), images, joints)


# Each prepares, untimed, and returns the function to time.
JOBS = {
    "Assign 500,000 SIFT to 1,024 words": lambda: race(bench_cluster.TestQuantize, "uint8"),
    "k-means++ seeding, 100,000 SIFT": lambda: race(bench_cluster.TestSeeding, "uint8"),
    "k-means, 500,000 SIFT": lambda: race(bench_cluster.TestLloyd, "uint8"),
    "Gaussian mixture, 100,000 × 64": lambda: race(bench_cluster.TestMixture),
    "10 nearest, 10,000 × 100,000 × 384": neighbours,
    "RBF SVC, fit, 30,000 × 384, 10 classes": lambda: fit(sightkit.SVC(C=10), *labelled_rows()),
    "RBF SVC, predict those": lambda: predict(sightkit.SVC(C=10), *labelled_rows()),
    "LinearSVC, fit those": lambda: fit(sightkit.LinearSVC(C=0.01), *labelled_rows()),
    "HOG of 50,000 thumbnails": thumbnails,
    "Scenes, fit the pyramid": lambda: fit(sightkit.ImageClassifier("spm"), *scenes()),
    "Scenes, fit the default": lambda: fit(sightkit.ImageClassifier(), *scenes()),
    "Scenes, predict with the default": lambda: predict(sightkit.ImageClassifier(), *scenes()),
    "WindowDetector, fit MSRC-21": lambda: fit(sightkit.WindowDetector(), *boxes()),
    "WindowDetector, predict those": lambda: predict(sightkit.WindowDetector(), *boxes()),
    "PoseEstimator, fit PARSE": pose,
    "ImageIndex, 100 DVD covers": lambda: fit(sightkit.ImageIndex(), retrieval.dvds("reference")),
    "Segmenter, fit MSRC-21": lambda: fit(sightkit.Segmenter(), *msrc("train")),
    "Segmenter, predict those": lambda: predict(sightkit.Segmenter(), *msrc("train")),
}


def row(title, counts):
    run, seconds = JOBS[title](), {}
    for count in reversed(counts):  # The quickest first, since it warms the caches.
        with held_to(count):
            seconds[count] = median_seconds(run, _SECONDS)[0]
    return [title, as_text(seconds[1]), *(f"{seconds[1] / seconds[n]:.1f}×" for n in counts[1:])]


if __name__ == "__main__":
    if not data_set("scene15"):
        sys.exit("Set SIGHTKIT_DATA to the folder of the data sets.")
    counts = [2**power for power in range(joblib.cpu_count().bit_length())]
    print(*tables.lines_of(["Work", "One thread", *counts[1:]], []), sep="\n")
    for title in JOBS:
        if any(word in title for word in sys.argv[1:] or [""]):
            print(tables.line(row(title, counts)), flush=True)
