"""Dask arrays give the results of arrays in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import sightkit
from sightkit import KMeans, KNeighborsClassifier, NearestNeighbors
from sightkit.arrays import chunked_lloyd
from tests.clusters import die_once
from tests.matrices import DTYPES, METRICS, SEEDS, blobs, matrix


@pytest.fixture(scope="class")
def _without_cluster():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_clusters(found, expected):
    assert_array_equal(found.labels_, expected.labels_)
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-6, atol=1e-9)
    assert_allclose(found.inertia_history_, expected.inertia_history_, rtol=1e-6)
    assert_allclose(found.counts_, expected.counts_)


def as_lists(answers):
    return [[own.tolist() for own in part] for part in answers]


@pytest.mark.usefixtures("_without_cluster")
class TestAnyScheduler:
    @settings(max_examples=20)
    @given(SEEDS, DTYPES, st.sampled_from(["k-means++", "random", "far"]), st.booleans())
    def test_kmeans(self, seed, dtype, init, is_weighted):
        generator = np.random.default_rng(seed)
        X = matrix(generator, 150, 3, dtype)
        weights = generator.uniform(-1, 3, 150).clip(0) if is_weighted else None
        if init == "far":  # Three clusters are empty at first.
            init = np.vstack([X[:3], np.full((3, 3), 9000)])
        model = KMeans(6, init=init, n_init=2, tol=[0, 1e-2][seed % 2], random_state=seed)
        chunked = da.from_array(X, (generator.integers(12, 200), 2))
        found = clone(model).fit(chunked, sample_weight=weights)
        assert_same_clusters(found, model.fit(X, sample_weight=weights))

    @settings(max_examples=20)
    @given(SEEDS, DTYPES, METRICS, st.sampled_from(["plain", "ties"]))
    def test_neighbors(self, seed, dtype, metric, shape):
        generator = np.random.default_rng(seed)
        X, queries = (matrix(generator, count, 5, dtype, shape) for count in (60, 9))
        here = NearestNeighbors(8, metric=metric[0], **metric[1]).fit(X)
        there = clone(here).fit(da.from_array(X, ((3, 0, 1, 20, 6, 6, 6, 6, 6, 6), 3)))
        expected = here.kneighbors(queries)
        assert_equal(there.kneighbors(queries), expected)
        within = (queries, float(np.median(expected[0])))
        assert as_lists(there.radius_neighbors(*within)) == as_lists(here.radius_neighbors(*within))

    def test_each_row_as_a_query(self):
        X = matrix(np.random.default_rng(0), 50, 4, np.uint8, "ties")
        here = NearestNeighbors(radius=255).fit(X)
        there = clone(here).fit(da.from_array(X, 20))
        assert_equal(there.kneighbors(), here.kneighbors())
        for graph in ("kneighbors_graph", "radius_neighbors_graph"):
            assert not (getattr(there, graph)() != getattr(here, graph)()).nnz

    def test_approximate_search_keeps_its_recall(self):
        X, _ = blobs(4100, 16, 20, dtype=np.float32)
        model = NearestNeighbors(algorithm="cells", recall=0.9, random_state=0)
        truth = NearestNeighbors().fit(X[100:]).kneighbors(X[:100])[1]
        found = model.fit(da.from_array(X[100:], 2000)).kneighbors(X[:100])[1]
        assert (found[:, :, None] == truth[:, None]).any(axis=2).mean() > 0.85
        assert_array_equal(model.set_params(recall=1).kneighbors(X[:100])[1], truth)

    def test_a_sample_finds_small_far_clusters_whatever_the_chunks(self, monkeypatch):
        monkeypatch.setattr(chunked_lloyd, "_SAMPLE_ROWS", 300)
        X, _ = blobs(20_000, 4, 4, spread=0.1)
        X[[5, 12_345]] += [[500], [-500]]
        model = KMeans(6, random_state=0)
        first, second = (clone(model).fit(da.from_array(X, size)) for size in (3000, 7000))
        assert_same_clusters(first, second)
        assert first.inertia_ == pytest.approx(model.fit(X).inertia_, rel=1e-3)

    def test_too_few_distinct_points(self):
        X = da.from_array(np.repeat(np.eye(3), 9, axis=0), 4)
        with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
            assert KMeans(5, init=np.zeros((5, 3))).fit(X).inertia_ == 0

    def test_unknown_chunk_sizes(self):
        X, _ = blobs(200, 3, 3)
        chunked, model = da.from_array(X, (50, 3)), KMeans(3, random_state=0)
        kept = chunked[chunked[:, 0] > 0]
        assert_same_clusters(clone(model).fit(kept), model.fit(X[X[:, 0] > 0]))
        assert np.isnan(kept.shape[0])

    @pytest.mark.parametrize("model", [KMeans(2), NearestNeighbors(2)], ids=str)
    @pytest.mark.parametrize(
        ("X", "message"),
        [
            (da.ones(9), "two dimensions"),
            (da.ones((0, 3)), "at least one row"),
            (
                da.from_array(np.array([[1.0], [2], [3], [np.nan]]), 2),
                r"X\[2:4\] contains NaN at row 1",
            ),
            (da.ones((4, 2), chunks=2).map_blocks(lambda rows: rows[:1]), "declares 2"),
        ],
    )
    def test_bad_arrays(self, model, X, message):
        with pytest.raises(ValueError, match=message):
            model.fit(X)
        assert not model.__sklearn_is_fitted__()

    def test_what_an_index_of_chunks_refuses(self, tmp_path):
        model = NearestNeighbors(2).fit(X := da.ones((6, 4), chunks=3))
        for attempt, message in [
            (lambda: model.add(X), "cannot add"),
            (lambda: model.remove([0]), "cannot remove"),
            (lambda: sightkit.save(model, tmp_path / "index"), "cannot save"),
            (lambda: model.kneighbors(X, 7), "more than the index has"),
            (lambda: model.kneighbors(X[:, :3]), "expecting 4 features"),
            (lambda: NearestNeighbors(metric="tangent").fit(X), "in memory"),
        ]:
            with pytest.raises(ValueError, match=message):
                attempt()
        assert model.fit(np.ones((6, 4))).add(X).tolist() == list(range(6, 12))


def test_kmeans_on_a_cluster(client):
    X, _ = blobs(3000, 16, 8, dtype=np.float32)
    chunked, model = da.from_array(X, (700, 16)), KMeans(8, random_state=0)
    found = clone(model).fit(chunked, sample_weight=da.full(3000, 2.0))
    assert_same_clusters(found, model.fit(X, sample_weight=2))
    assert_array_equal(model.predict(chunked), model.predict(X))
    assert_array_equal(model.transform(chunked), model.transform(X))
    assert model.score(chunked) == model.score(X)


def test_neighbors_on_a_cluster(client):
    X, y = blobs(2300, 16, 8, spread=2, dtype=np.float32)
    here = KNeighborsClassifier().fit(X[300:], y[300:])
    there = clone(here).fit(da.from_array(X[300:], (450, 16)), da.from_array(y[300:]))
    queries = da.from_array(X[:300], (200, 16))
    for model, asked in [(there, X[:300]), (there, queries), (here, queries)]:
        assert_equal(model.kneighbors(asked), here.kneighbors(X[:300]))
        assert_array_equal(model.predict_proba(asked), here.predict_proba(X[:300]))
    index = NearestNeighbors(radius=9).fit(X)
    assert as_lists(index.radius_neighbors(queries)) == as_lists(index.radius_neighbors(X[:300]))


def test_rows_are_not_gathered(client):
    def moved_between_workers():
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(totals.values())  # It counts what the caller fetches too.

    X = da.random.default_rng(0).random((80_000, 128), np.float32, chunks=(10_000, 128)).persist()
    start = X[:16].compute()
    before = moved_between_workers()
    KMeans(16, init=start, max_iter=3).fit(X)
    NearestNeighbors().fit(X).kneighbors(start)
    # Dask may copy a few chunks to an idle worker, once.
    assert 0 < moved_between_workers() - before < 0.7 * X.nbytes


def test_results_survive_a_killed_worker(client, tmp_path):
    class Fatal(KMeans):
        def _start(self, *arguments):  # It runs on a worker, after the chunks are in memory.
            die_once(tmp_path / "killed")
            return super()._start(*arguments)

    X, _ = blobs(3000, 16, 8, dtype=np.float32)
    index = NearestNeighbors().fit(chunked := da.from_array(X, (400, 16)))
    found = Fatal(8, random_state=0).fit(chunked)
    assert (tmp_path / "killed").exists()
    assert_same_clusters(found, KMeans(8, random_state=0).fit(X))
    assert_equal(index.kneighbors(X[:99]), NearestNeighbors().fit(X).kneighbors(X[:99]))
