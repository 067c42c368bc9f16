import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from sightkit import KMeans
from tests.matrices import DTYPES, SEEDS, SHAPES, WIDTHS, blobs, matrix
from tests.programs import is_stopped_by_ctrl_c
from tests.reference import cluster, distance


@pytest.mark.usefixtures("every_level")
@given(SEEDS, WIDTHS, st.integers(1, 12), st.integers(1, 25))
def test_follows_plain_lloyd(seed, width, clusters, rounds):
    generator = np.random.default_rng(seed)
    X, weights = matrix(generator, 400, width, np.float64), generator.uniform(0.1, 3, 400)
    model = KMeans(clusters, init=X[:clusters], max_iter=rounds, tol=0).fit(
        X, sample_weight=weights
    )
    assert_allclose(model.cluster_centers_, cluster.lloyd(X, X[:clusters], rounds, weights))


@pytest.mark.usefixtures("every_level")
@pytest.mark.filterwarnings("ignore:X has only")
@given(SEEDS, WIDTHS, DTYPES, SHAPES, st.integers(1, 40), st.sampled_from(["k-means++", "random"]))
def test_the_result_is_consistent(seed, width, dtype, shape, clusters, init):
    X = matrix(np.random.default_rng(seed), 300, width, dtype, shape)
    model = KMeans(clusters, init=init, n_init=1, random_state=seed).fit(X)
    distances = distance.distances(X, model.cluster_centers_)
    assert_allclose(distances[np.arange(300), model.labels_], distances.min(axis=1), rtol=1e-13)
    assert_allclose(model.inertia_, (distances.min(axis=1) ** 2).sum(), rtol=1e-12)
    assert_array_equal(model.predict(X), model.labels_)
    assert len(set(model.labels_)) == min(clusters, len(np.unique(X, axis=0)))


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_agrees_with_scikit_learn(tol):
    X, _ = blobs(3000, 10, 6)
    ours, theirs = (k(12, init=X[:12], tol=tol).fit(X) for k in (KMeans, sklearn.cluster.KMeans))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.score(X, sample_weight=X[:, 0] ** 2) == pytest.approx(
        theirs.score(X, None, X[:, 0] ** 2)
    )


def test_the_inertia_falls_with_each_round_and_more_runs_do_not_raise_it():
    X, _ = blobs(2000, 5, 20)
    one, many = (KMeans(20, init="random", n_init=runs, random_state=0).fit(X) for runs in (1, 8))
    assert len(one.inertia_history_) == one.n_iter_ + 1
    assert (np.diff(one.inertia_history_) <= 0).all()
    assert many.inertia_ < one.inertia_


def test_a_weight_counts_as_repeats():
    X, _ = blobs(300, 4, 5)
    repeats = np.arange(300) % 4
    weighed = KMeans(5, init=X[1:6]).fit(X, sample_weight=repeats)
    assert_allclose(
        weighed.cluster_centers_, KMeans(5, init=X[1:6]).fit(X.repeat(repeats, 0)).cluster_centers_
    )


def test_rows_without_weight_are_never_centres():
    X = np.vstack([blobs(50, 2, 3)[0], np.full((50, 2), 1e3)])
    for init in ("random", "k-means++"):
        model = KMeans(10, init=init).fit(X, sample_weight=np.arange(100) < 50)
        assert model.cluster_centers_.max() < 10


def test_partial_fit_keeps_the_running_means():
    X, y = blobs(20_000, 8, 4, spread=0.05)
    model = KMeans(4, init=X[:4])
    for batch in np.split(X, [100, 101, 500]):
        model.partial_fit(batch)
    assert_allclose(model.cluster_centers_, [X[y == c].mean(axis=0) for c in range(4)])
    assert_array_equal(model.counts_, 5000)
    assert_array_equal(model.predict(X), y)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize(("width", "clusters"), [(2, 2500), (128, 600)])
def test_trees_and_groups_of_centres_prune_exactly(width, clusters):
    generator = np.random.default_rng(0)
    X = generator.random((8000, 4)) @ generator.normal(size=(4, width))
    model = KMeans(clusters, init=X[:clusters], max_iter=12, tol=0).fit(X)
    plain = cluster.lloyd(
        X, X[:clusters], 12, assign=lambda X, c: distance.quantize_by_product(X, c, float)
    )
    assert_allclose(model.cluster_centers_, plain, atol=1e-12)


@pytest.mark.usefixtures("every_level")
def test_seeding_is_as_good_as_scikit_learns():
    X, _ = blobs(6000, 16, 200, spread=0.15, dtype=np.float32)
    ours = [KMeans(200, max_iter=0, random_state=seed).fit(X).inertia_ for seed in range(5)]
    starts = [sklearn.cluster.kmeans_plusplus(X, 200, random_state=seed)[0] for seed in range(5)]
    theirs = [KMeans(200, init=start, max_iter=0).fit(X).inertia_ for start in starts]
    assert np.mean(ours) < 1.05 * np.mean(theirs)


def test_no_point_is_seeded_twice():
    X = np.repeat(matrix(np.random.default_rng(0), 300, 9, np.uint8), 4, axis=0)
    assert KMeans(300, max_iter=0, random_state=0).fit(X).inertia_ == 0


def test_empty_clusters_are_refilled():
    X, _ = blobs(500, 3, 4)
    model = KMeans(10, init=np.full((10, 3), 1e6), max_iter=1).fit(X)
    assert len(set(model.labels_)) == 10


def test_too_few_distinct_points_warn():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        model = KMeans(5, random_state=0).fit(np.repeat(np.eye(3), 10, axis=0))
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ == 0


def test_an_offset_changes_nothing():
    X = np.round(blobs(600, 4, 5)[0] * 64)
    near, far = (KMeans(5, random_state=0).fit(X + offset) for offset in (0, 1e9))
    assert_array_equal(near.labels_, far.labels_)
    assert near.inertia_ == pytest.approx(far.inertia_)


def test_a_far_point_leaves_no_trace_in_a_cluster_that_it_has_left():
    X = np.vstack([blobs(200, 2, 2, spread=0.1)[0], [[1e30, 0]]])
    model = KMeans(3, init=X[:3], tol=0).fit(X)
    means = [X[model.labels_ == c].mean(axis=0) for c in range(3)]
    assert_allclose(model.cluster_centers_, means, atol=1e-12)


def test_mapped_bytes_are_neither_copied_nor_widened(tmp_path):
    np.save(tmp_path / "X.npy", matrix(np.random.default_rng(0), 20_000, 256, np.uint8))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    KMeans(4, max_iter=2, random_state=0).fit(X[:100])
    tracemalloc.start()
    KMeans(4, max_iter=2, random_state=0).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_the_same_bits_on_any_thread_count(on_threads):
    X, _ = blobs(20_000, 24, 30, dtype=np.float32)
    models = on_threads(lambda: KMeans(70, max_iter=15, random_state=1).fit(X))
    assert len({m.cluster_centers_.tobytes() + m.inertia_history_.tobytes() for m in models}) == 1


def test_ctrl_c_stops_it():
    setup = "X = np.random.default_rng(0).random((300_000, 64), 'f'); k = sightkit.KMeans"
    assert is_stopped_by_ctrl_c(setup, "k(100_000).fit(X)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 11}, "n_samples=10 should be >= n_clusters=11"),
        ({"n_clusters": 0}, "n_clusters must be a whole number"),
        ({"init": "best"}, "init must be one of"),
        ({"init": np.ones((2, 2))}, r"init has shape \(2, 2\)"),
        ({"tol": np.nan}, "tol must be"),
        ({"random_state": "seed"}, "random_state must be"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(np.eye(10))


def test_assigned_centres_take_effect():
    X, _ = blobs(90, 4, 3)
    model = KMeans(3, random_state=0).fit(X)
    before = model.predict(X)
    model.cluster_centers_ = model.cluster_centers_[::-1].copy()
    assert_array_equal(model.predict(X), 2 - before)
