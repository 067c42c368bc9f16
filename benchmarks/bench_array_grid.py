"""Every estimator and function on matrices, at odd sizes and in each type."""

from functools import partial

import numpy as np
import pytest
import scipy.cluster.vq
import scipy.sparse
import scipy.spatial.distance
import sklearn.cluster
import sklearn.metrics
import sklearn.mixture
import sklearn.neighbors
import sklearn.svm

import sightkit
from benchmarks.data import low_rank
from benchmarks.grid import compare
from benchmarks.race import peer
from tests.reference import distance

PAIRS = [(1, 1, 7), (1, 20_001, 333), (311, 307, 37), (2501, 2503, 3), (1201, 3001, 257)]
PAIRS += [(151, 149, 20_011)]
TYPES = ["uint8", "float32", "float64"]


def labelled(count, width, dtype, classes=10):
    X, y = low_rank(count, width, classes)
    if dtype == "uint8":
        return np.clip(100 + 50 * X, 0, 255).astype(dtype), y
    return (X / np.float32(X.std() * width**0.5)).astype(dtype), y


def pair(count, other, width, dtype):
    return np.split(labelled(count + other, width, dtype)[0], [count])


def histograms(count, width, classes=10):
    """A twentieth of the bins are used."""
    X, y = low_rank(count, width, classes)
    X = np.maximum(X - np.quantile(X[:100], 0.95), 0)
    return X / np.maximum(X.sum(axis=1, keepdims=True), 1e-9), y


def as_floats(X):
    """The peers are not charged for converting bytes."""
    return X.astype(np.float32) if X.dtype == np.uint8 else X


def sized(*shape):
    return " × ".join(f"{side:,}" for side in shape)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", PAIRS, ids=str)
def test_distances(shape, dtype):
    faiss, (X, Y) = peer("faiss"), pair(*shape, dtype)
    A, B = as_floats(X), as_floats(Y)
    for metric, theirs in [("euclidean", "L2"), ("cosine", None), ("manhattan", "L1")]:
        rivals = {}
        if metric != "manhattan":
            rivals["scikit-learn"] = partial(sklearn.metrics.pairwise_distances, A, B, metric)
        if theirs and dtype != "float64":
            squares = partial(faiss.pairwise_distances, A, B, getattr(faiss, f"METRIC_{theirs}"))
            rivals["faiss"] = (lambda f=squares: np.sqrt(f())) if theirs == "L2" else squares
        if np.prod(shape) < 1e8 or not rivals:
            name = metric.replace("manhattan", "cityblock")
            rivals["SciPy"] = partial(scipy.spatial.distance.cdist, A, B, name)
        ours = partial(sightkit.pairwise_distances, X, Y, metric=metric)
        compare("pairwise_distances", f"{metric}, {sized(*shape)}, {dtype}", ours, rivals)


@pytest.mark.parametrize("dtype", TYPES[1:])
@pytest.mark.parametrize("shape", PAIRS, ids=str)
def test_kernels(shape, dtype):
    X, Y = pair(*shape, dtype)
    for metric in ("linear", "rbf", "poly"):
        rivals = {"scikit-learn": partial(sklearn.metrics.pairwise_kernels, X, Y, metric)}
        ours = partial(sightkit.pairwise_kernels, X, Y, metric=metric)
        compare("pairwise_kernels", f"{metric}, {sized(*shape)}, {dtype}", ours, rivals)


def test_histogram_kernels():
    X = histograms(403, 1001)[0]
    for metric in ("chi2", "laplacian"):
        rivals = {"scikit-learn": partial(sklearn.metrics.pairwise_kernels, X, X[1:], metric)}
        ours = partial(sightkit.pairwise_kernels, X, X[1:], metric=metric)
        compare("pairwise_kernels", f"{metric}, 403 sparse histograms", ours, rivals)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "shape", [(1, 4001, 129), (97, 11, 5), (700_001, 17, 3), (30_001, 1003, 61)], ids=str
)
def test_quantize(shape, dtype):
    faiss, (X, words) = peer("faiss"), pair(*shape, dtype)
    A, words = as_floats(X), as_floats(words)
    rivals = {
        "NumPy": partial(distance.quantize_by_product, A, words, words.dtype),
        "SciPy": partial(scipy.cluster.vq.vq, A, words),
    }
    if dtype != "float64":
        rivals["faiss"] = partial(faiss.knn, A, words, 1)
    compare("quantize", f"{sized(*shape)}, {dtype}", partial(sightkit.quantize, X, words), rivals)


def compare_estimators(name, size, ours, rivals, X, y, methods):
    """The last 1,000 rows, at most, are for the methods."""
    held = min(1000, X.shape[0] // 3)
    A = as_floats(X)

    def race(what, run):
        timed = {label: partial(run, model, A) for label, model in rivals.items()}
        compare(name, f"{what}, {size}", partial(run, ours, X), timed)

    if "Neighbors" in name:  # Their fit only serves a search.
        race("fit and search", lambda m, X: m.fit(X[:-held], y[:-held]).kneighbors(X[-held:]))
    else:
        race("fit", lambda model, X: model.fit(X[:-held], y[:-held]))
    for method in methods:
        for count in (1, held):
            race(f"{method} {count:,}", lambda m, X, f=method, n=count: getattr(m, f)(X[-n:]))


@pytest.mark.parametrize(
    ("count", "width", "dtype", "classes", "metric"),
    [
        (150, 4, "float64", 3, "euclidean"),
        (50_001, 3, "float64", 2, "euclidean"),
        (20_001, 19, "float64", 500, "manhattan"),
        (20_001, 333, "float32", 1000, "cosine"),
        (3001, 3001, "float64", 10, "euclidean"),
    ],
)
def test_neighbors(count, width, dtype, classes, metric):
    X, y = labelled(count, width, dtype, classes)
    rivals = {
        "scikit-learn": sklearn.neighbors.KNeighborsClassifier(7, metric=metric),
        "intelex": peer("sklearnex.neighbors").KNeighborsClassifier(7, metric=metric),
    }
    size = f"{metric}, {sized(count, width)}, {dtype}, {classes} classes"
    ours = sightkit.KNeighborsClassifier(7, metric=metric)
    compare_estimators("KNeighborsClassifier", size, ours, rivals, X, y, ["predict"])
    radius = float(np.median(ours.kneighbors(X[-50:])[0][:, -1]))
    ours, theirs = (
        partial(kind(radius=radius, metric=metric).fit(X).radius_neighbors, X[:500])
        for kind in (sightkit.NearestNeighbors, sklearn.neighbors.NearestNeighbors)
    )
    compare("NearestNeighbors", f"radius, {size}", ours, {"scikit-learn": theirs})


@pytest.mark.parametrize(
    ("count", "width", "dtype", "k"),
    [
        (150, 4, "float64", 3),
        (500_001, 3, "uint8", 16),
        (200_001, 2, "float64", 5),
        (50_001, 101, "float32", 2),
        (20_001, 333, "float64", 50),
        (2001, 4099, "float32", 23),
    ],
)
def test_kmeans(count, width, dtype, k):
    X, y = labelled(count, width, dtype, 3 * k)
    kinds = sklearn.cluster.KMeans, peer("sklearnex.cluster").KMeans, sightkit.KMeans
    *models, ours = (kind(k, init=as_floats(X[:k]), n_init=1, max_iter=20, tol=0) for kind in kinds)
    rivals = dict(zip(["scikit-learn", "intelex"], models, strict=True))
    size = f"{sized(count, width)}, {dtype}, k={k}"
    compare_estimators("KMeans", size, ours, rivals, X, y, ["predict", "transform"])
    *seeded, ours = (partial(kind(k, n_init=1, max_iter=1, random_state=0).fit) for kind in kinds)
    rivals = {name: partial(fit, as_floats(X)) for name, fit in zip(rivals, seeded, strict=True)}
    compare("KMeans", f"seeding and a round, {size}", partial(ours, X), rivals)


@pytest.mark.parametrize(
    ("count", "width", "dtype", "k"),
    [(150, 4, "float64", 3), (100_001, 3, "float64", 5), (10_001, 77, "float32", 37)],
)
def test_mixture(count, width, dtype, k):
    X, y = labelled(count, width, dtype, 2 * k)
    ours, theirs = (
        kind(k, covariance_type="diag", max_iter=10, tol=0, random_state=0)
        for kind in (sightkit.GaussianMixture, sklearn.mixture.GaussianMixture)
    )
    size, methods = f"{sized(count, width)}, {dtype}, k={k}", ["predict_proba", "score_samples"]
    compare_estimators("GaussianMixture", size, ours, {"scikit-learn": theirs}, X, y, methods)


@pytest.mark.parametrize(
    ("count", "width", "dtype", "classes", "options"),
    [
        (150, 4, "float64", 3, {}),
        (9001, 2, "float64", 2, {}),
        (4001, 131, "float64", 7, {"probability": True}),
        (3001, 67, "float32", 200, {}),
        (4001, 33, "float64", 3, {"kernel": "poly"}),
        (451, 20_011, "float32", 5, {"kernel": "linear"}),
    ],
    ids=str,
)
def test_svc(count, width, dtype, classes, options):
    X, y = labelled(count, width, dtype, classes)
    rivals = {"intelex": peer("sklearnex.svm").SVC(**options)}
    if classes > 100:
        rivals.clear()  # It takes minutes.
    if count < 500 or classes > 100:
        rivals["LIBSVM"] = sklearn.svm.SVC(**options)
    size = f"{sized(count, width)}, {dtype}, {classes} classes, {options or 'rbf'}"
    method = "predict_proba" if "probability" in options else "predict"
    compare_estimators("SVC", size, sightkit.SVC(**options), rivals, X, y, [method])


@pytest.mark.parametrize(
    ("count", "width", "dtype", "classes"),
    [
        (150, 4, "float64", 3),
        (200_001, 5, "float64", 2),
        (5001, 99, "float32", 101),
        (451, 20_011, "float64", 5),
        (6001, 4001, "sparse", 10),
    ],
)
def test_linear_svc(count, width, dtype, classes):
    if dtype == "sparse":
        X, y = histograms(count, width, classes)
        X = scipy.sparse.csr_matrix(np.sqrt(X))
    else:
        X, y = labelled(count, width, dtype, classes)
    size = f"{sized(count, width)}, {dtype}, {classes} classes"
    rivals = {"LIBLINEAR": sklearn.svm.LinearSVC()}
    compare_estimators("LinearSVC", size, sightkit.LinearSVC(), rivals, X, y, ["predict"])


@pytest.mark.parametrize(("count", "classes"), [(11, 3), (20_001, 201), (1_000_003, 3)])
def test_rankings(count, classes):
    scores, y = labelled(count, classes, "float64", classes)
    truth, ours, theirs = y[:, None] == np.arange(classes), sightkit.metrics, sklearn.metrics
    for name, function, rival in [
        (
            "average_precision",
            partial(ours.average_precision, truth[:, 0], scores[:, 0]),
            partial(theirs.average_precision_score, truth[:, 0], scores[:, 0]),
        ),
        (
            "mean_average_precision",
            partial(ours.mean_average_precision, truth, scores),
            partial(theirs.average_precision_score, truth, scores),
        ),
        (
            "top_k_accuracy",
            partial(ours.top_k_accuracy, y, scores, k=2),
            partial(theirs.top_k_accuracy_score, y, scores, k=2),
        ),
    ]:
        compare("metrics", f"{name}, {sized(count, classes)}", function, {"scikit-learn": rival})
