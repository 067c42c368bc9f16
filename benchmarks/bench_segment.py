"""The segmenter beside scikit-image's trainable segmentation, set as in its gallery."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier

import sightkit
from benchmarks.data import required
from benchmarks.race import Race, contender, peer
from sightkit import datasets, metrics

_STRIDE = 5  # The forest learns from every fifth pixel each way.


@cache
def msrc(split):
    root = required("msrc21", "Pixels", "MSRC-21")
    data = datasets.load_masks(root, split)
    return data.images, data.masks


def spread(function, *columns):
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        return list(pool.map(function, *columns))


def filter_bank(path):
    describe = peer("skimage.feature").multiscale_basic_features
    return describe(sightkit.read_image(path), sigma_min=1, sigma_max=16, channel_axis=-1)


@cache
def trained_forest():
    def sample(path, mask):
        labels = np.asarray(mask)[::_STRIDE, ::_STRIDE]
        return filter_bank(path)[::_STRIDE, ::_STRIDE][labels != 255], labels[labels != 255]

    rows, labels = map(np.concatenate, zip(*spread(sample, *msrc("train")), strict=True))
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
    return forest.fit(rows, labels).set_params(n_jobs=1)


class TestTraining(Race):
    title = "Pixels, training from files"

    @contender("sightkit")
    def ours(self):
        train = msrc("train")
        return lambda: sightkit.Segmenter().fit(*train)

    @contender("scikit-image + forest")
    def forest(self):
        trained_forest.cache_clear()
        return trained_forest


class TestPrediction(Race):
    title = "Pixels, predicting an image from its file"
    per = 256

    def quality(self, found):
        return f"{metrics.pixel_accuracy(msrc('test')[1], found):.1%}"

    @contender("sightkit")
    def ours(self):
        model, images = sightkit.Segmenter().fit(*msrc("train")), msrc("test")[0]
        return lambda: model.predict(images)

    @contender("scikit-image + forest")
    def forest(self):
        forest, images = trained_forest(), msrc("test")[0]

        def predict(path):
            rows = filter_bank(path)
            return forest.predict(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2])

        return lambda: spread(predict, images)
