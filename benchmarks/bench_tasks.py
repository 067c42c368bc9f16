from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import threadpoolctl
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC, LinearSVC

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import cluster, distance, encode, features, svm, vlfeat

WORDS, LEVELS, SAMPLE, ROUNDS = 400, 2, 100_000, 20


def spatial_pyramid(extract, learn, assign, gram):
    """The "spm" preset, glued together from other parts, with the images spread over the cores."""
    train, test = data.scenes()

    def describe(path):
        grey = np.asarray(Image.open(path).convert("L"))
        return *extract(grey), grey.shape[::-1]

    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        descriptors, places, sizes = zip(
            *pool.map(describe, train.images + test.images), strict=True
        )
    count, generator = len(train.images), np.random.default_rng(0)
    quota = SAMPLE // count + 1
    sample = np.concatenate([d[generator.permutation(len(d))[:quota]] for d in descriptors[:count]])
    vocabulary = learn(sample)
    words = []
    for first in range(0, len(descriptors), 100):
        batch = descriptors[first : first + 100]
        ends = np.cumsum([len(d) for d in batch])
        words += np.split(assign(np.concatenate(batch), vocabulary), ends[:-1])
    counts = [
        encode.pyramid_counts(*row, WORDS, LEVELS) for row in zip(words, places, sizes, strict=True)
    ]
    X = np.array(counts, np.float32) * encode.level_weights(WORDS, LEVELS).astype(np.float32)
    X /= X.sum(axis=1, keepdims=True)
    kernel = gram(X, X[:count])
    return SVC(C=10, kernel="precomputed").fit(kernel[:count], train.labels).predict(kernel[count:])


class TestSpatialPyramid(Race):
    title = "Scenes, files to predictions, pyramid of 400 words"

    def quality(self, result):
        return f"{balanced_accuracy_score(data.scenes()[1].labels, result):.1%}"

    @contender("sightkit")
    def ours(self):
        train, test = data.scenes()
        model = sightkit.ImageClassifier("spm")
        return lambda: model.fit(train.images, train.labels).predict(test.images)

    @contender("NumPy")
    def numpy(self):
        assign = distance.quantize_by_product
        return lambda: spatial_pyramid(
            lambda grey: features.dense_sift(grey, 8, 4)[:2],
            lambda rows: cluster.lloyd(
                rows, rows[:: len(rows) // WORDS][:WORDS], ROUNDS, None, assign
            ),
            assign,
            lambda X, Y: svm.kernel(X, Y, "intersection", dtype=np.float32),
        )

    @contender("VLFeat + faiss + scikit-learn")
    def stack(self):
        faiss = peer("faiss")
        vlfeat.library()

        def extract(grey):
            descriptors, xy = vlfeat.dense_sift(grey, 8, 4)
            return np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-9)), xy

        def learn(rows):
            kmeans = faiss.Kmeans(128, WORDS, niter=ROUNDS, max_points_per_centroid=len(rows))
            kmeans.train(rows)
            return kmeans.centroids

        def gram(X, Y):
            # Rows sum to 1, so the intersection follows from L1. Blocks of Y stay in the cache.
            parts = np.array_split(Y, max(1, len(Y) // 16))
            return (
                1 - np.hstack([faiss.pairwise_distances(X, y, faiss.METRIC_L1) for y in parts]) / 2
            )

        return lambda: spatial_pyramid(
            extract, learn, lambda d, v: faiss.knn(d, v, 1)[1][:, 0], gram
        )


class TestDefault(Race):
    title = "Scenes, files to predictions, the default against Fisher vectors of 256 Gaussians"
    quality = TestSpatialPyramid.quality

    @contender("sightkit")
    def ours(self):
        train, test = data.scenes()
        return lambda: (
            sightkit.ImageClassifier().fit(train.images, train.labels).predict(test.images)
        )

    @contender("VLFeat + scikit-learn + NumPy")
    def stack(self):
        vlfeat.library()
        train, test = data.scenes()

        def describe(path):
            grey = np.asarray(Image.open(path).convert("L"))
            found = (vlfeat.dense_sift(grey, 4, size) for size in (4, 6, 8, 10))
            sift, xy = map(np.concatenate, zip(*found, strict=True))
            sift /= sift.sum(axis=1, keepdims=True) + 1e-9
            return np.sqrt(sift), np.float32(xy / grey.shape[::-1] - 0.5)

        def spread(function, paths):
            with threadpoolctl.threadpool_limits(1), ThreadPoolExecutor(joblib.cpu_count()) as pool:
                return np.array(list(pool.map(function, paths)))

        def run():
            paths = train.images[:: max(1, len(train.images) // 500)]

            def draw(path):
                rows = np.hstack(describe(path))
                return rows[np.linspace(0, len(rows) - 1, SAMPLE // len(paths), dtype=int)]

            sample = spread(draw, paths).reshape(-1, 130)
            pca = PCA(78).fit(sample[:, :128])
            model = GaussianMixture(256, covariance_type="diag", max_iter=ROUNDS, random_state=0)
            model.fit(np.hstack([pca.transform(sample[:, :128]), sample[:, 128:]]))
            mixture = [
                np.float32(part) for part in (model.weights_, model.means_, model.covariances_)
            ]

            def code(path):
                sift, xy = describe(path)
                return encode.fisher_vector(
                    np.hstack([(sift - pca.mean_) @ pca.components_.T, xy]), *mixture
                )

            X = spread(code, train.images + test.images)
            return (
                LinearSVC(C=10)
                .fit(X[: len(train.images)], train.labels)
                .predict(X[len(train.images) :])
            )

        return run
