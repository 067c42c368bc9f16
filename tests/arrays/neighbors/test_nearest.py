import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import NearestNeighbors, load, save
from tests.matrices import DTYPES, METRICS, SEEDS, SHAPES, WIDTHS, blobs, layouts, matrix
from tests.programs import is_stopped_by_ctrl_c, run_python
from tests.reference import distance

SIZES = st.sampled_from([1, 7, 64, 300, 3000])
BATCHES = st.sampled_from([1, 5, 13])


def rounding(name, truth, rows):
    """How far two float64 computations of one distance may differ."""
    size = {"cosine": 1, "intersection": rows.sum(axis=1, dtype=float).max()}.get(name, 0)
    return 1e-13 * (np.abs(truth) + size)


@pytest.mark.usefixtures("every_level")
@settings(max_examples=250)
@given(
    SEEDS, SIZES, BATCHES, WIDTHS, st.sampled_from([1, 2, 10, 300]), DTYPES, DTYPES, SHAPES, METRICS
)
def test_finds_what_float64_finds(seed, count, batch, width, k, dtype, query_dtype, shape, metric):
    generator, (name, options), k = np.random.default_rng(seed), metric, min(k, count)
    rows = matrix(generator, count, width, dtype, shape)
    queries = matrix(generator, batch, width, query_dtype, shape)
    found, ids = NearestNeighbors(k, metric=name, **options).fit(rows).kneighbors(queries)
    table = distance.distances(queries, rows, name, **options)
    truth = np.sort(table, axis=1)[:, :k]
    assert (np.abs(found - truth) <= rounding(name, truth, rows)).all()
    assert (np.abs(np.take_along_axis(table, ids, 1) - truth) <= rounding(name, truth, rows)).all()
    assert ((np.diff(found) > 0) | (np.diff(ids) > 0)).all()


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.sampled_from([2, 3, 40]), st.sampled_from([1, 4, 700]), DTYPES, BATCHES, st.data())
def test_equal_distances_go_to_the_lower_id(seed, width, k, dtype, batch, data):
    names = ["euclidean", "manhattan", "chebyshev", "inner_product", "intersection"]
    name = data.draw(st.sampled_from(names + ["hamming_bits"] * 3 * (dtype == np.uint8)))
    rows = np.random.default_rng(seed).integers(0, 4, (5000, width)).astype(dtype)
    found = NearestNeighbors(k, metric=name).fit(rows).kneighbors(rows[:batch])
    assert_array_equal(found, distance.nearest(rows[:batch], rows, k, name))


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product", "manhattan"])
@pytest.mark.parametrize("width", [3, 6, 48, 200])
def test_signed_data_with_rows_of_any_length(metric, width):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(20_000, width)) * generator.lognormal(0, 2, (20_000, 1))
    rows[::1000], queries = 0, rows[1:61] * 1.1
    queries[0] = 0
    ids = NearestNeighbors(8, metric=metric).fit(rows).kneighbors(queries, return_distance=False)
    assert_array_equal(ids, distance.nearest(queries, rows, 8, metric)[1])


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("batch", [1, 2000])
def test_a_large_offset_in_float32(batch):
    rows = np.full((3, 128), 4096, np.float32)
    rows[:, 0] += [2, 1, 0]
    found = NearestNeighbors(3).fit(rows).kneighbors(rows[[2] * batch])
    assert_array_equal(found, [[[0, 1, 2]] * batch, [[2, 1, 0]] * batch])


def test_a_large_offset_in_float64():
    found = NearestNeighbors(3).fit(1e9 + np.array([[2], [1], [0]])).kneighbors([[1e9]])
    assert_array_equal(found, [[[0, 1, 2]], [[2, 1, 0]]])


@pytest.mark.usefixtures("every_level")
@settings(max_examples=100)
@given(SEEDS, SIZES, BATCHES, WIDTHS, DTYPES, SHAPES, METRICS)
def test_the_radius_includes_its_border(seed, count, batch, width, dtype, shape, metric):
    generator, (name, options) = np.random.default_rng(seed), metric
    rows, queries = (matrix(generator, n, width, dtype, shape) for n in (count, batch))
    model = NearestNeighbors(count, metric=name, **options).fit(rows)
    everything, order = model.kneighbors(queries)
    radius = everything[0, count // 10]
    for i, (found, ids) in enumerate(zip(*model.radius_neighbors(queries, radius), strict=True)):
        assert_array_equal(ids, order[i, everything[i] <= radius])
        assert_array_equal(found, everything[i, everything[i] <= radius])


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("queries", [None, np.eye(4)])
def test_graphs_agree_with_scikit_learn(mode, queries):
    X, _ = blobs(200, 4, 3)
    ours, theirs = (
        kind().fit(X) for kind in (NearestNeighbors, sklearn.neighbors.NearestNeighbors)
    )
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        graphs = [getattr(model, method)(queries, mode=mode).toarray() for model in (ours, theirs)]
        assert_allclose(*graphs)


def test_a_duplicate_is_a_neighbour_but_the_row_itself_is_not():
    ids = NearestNeighbors(2).fit(np.zeros((5, 2))).kneighbors(return_distance=False)
    assert_array_equal(ids, [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]])


@given(
    SEEDS,
    st.sampled_from([2, 20]),
    st.sampled_from(["euclidean", "inner_product", "chi2"]),
    st.sampled_from(["auto", "cells", "lsh"]),
    st.lists(st.sampled_from([1, 50, 2000, -1, -50, -1000, 0]), min_size=1, max_size=6),
)
def test_rows_come_and_go(tmp_path_factory, seed, width, metric, algorithm, changes):
    generator, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "index"
    rows, queries = matrix(generator, 3000, width, np.uint8), matrix(generator, 7, width, "f")
    model = NearestNeighbors(metric=metric, algorithm=algorithm, recall=1).fit(rows)
    alive = np.arange(len(rows))
    for change in changes:
        if change > 0:
            new = matrix(generator, change, width, np.float32) * generator.uniform(0.5, 2)
            assert_array_equal(model.add(new), len(rows) + np.arange(change))
            alive, rows = np.append(alive, len(rows) + np.arange(change)), np.vstack([rows, new])
        elif change < 0:
            gone = generator.choice(alive, min(-change, len(alive) // 2), replace=False)
            model = (
                pickle.loads(pickle.dumps(model.remove(gone))) if seed % 2 else model.remove(gone)
            )
            alive = np.setdiff1d(alive, gone)
        else:
            save(model, path)
            model = load(path, mmap=True)
        truth = alive[distance.nearest(queries, rows[alive], 5, metric)[1]]
        assert_array_equal(model.kneighbors(queries)[1], truth)
    assert np.isin(model.set_params(recall=0.5).kneighbors()[1], alive).all()
    assert np.isin(np.concatenate(model.radius_neighbors(queries, 300)[1]), alive).all()


def test_a_removed_row_is_not_saved(tmp_path):
    rows = matrix(np.random.default_rng(0), 50, 16, np.float64)
    save(NearestNeighbors().fit(rows).remove(7), tmp_path / "index")
    content = (tmp_path / "index").read_bytes()
    assert rows[8].tobytes() in content
    assert rows[7].tobytes() not in content


def test_a_mapped_index_stays_in_its_file(tmp_path):
    save(NearestNeighbors().fit(np.eye(9)), tmp_path / "index")
    assert isinstance(load(tmp_path / "index", mmap=True).rows_, np.memmap)


def test_an_index_can_be_emptied_and_filled_again():
    model = NearestNeighbors(1).fit(np.eye(3)).remove([0, 1, 2])
    with pytest.raises(ValueError, match="more than the index has"):
        model.kneighbors(np.eye(3))
    model.add(np.eye(3))
    assert_array_equal(model.kneighbors(np.eye(3))[1], [[3], [4], [5]])


@pytest.mark.parametrize("ids", [[0, 3], [0, 9], [-1], [0.5]])
def test_removing_an_absent_row_changes_nothing(ids):
    model = NearestNeighbors(8).fit(np.eye(9)).remove(3)
    with pytest.raises(ValueError, match=r"no row with the id|whole numbers"):
        model.remove(ids)
    assert sorted(model.kneighbors(np.eye(9))[1][0]) == [0, 1, 2, 4, 5, 6, 7, 8]


def test_searches_are_safe_while_rows_are_added():
    X, _ = blobs(3000, 16, 5)
    model = NearestNeighbors(1).fit(X)
    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(model.kneighbors, X[:500]) for _ in range(40)]
        for _ in range(40):
            model.add(X[:200] + 100)
    assert all((search.result()[1][:, 0] == np.arange(500)).all() for search in searches)


@pytest.mark.parametrize("batch", [1, 40, 700])
@pytest.mark.parametrize("k", [1, 30])
def test_the_same_bits_on_any_thread_count_and_in_any_batch(batch, k, on_threads):
    X, _ = blobs(60_000, 40, 9, dtype=np.float32)
    model = NearestNeighbors(k).fit(X[700:])
    whole = np.array(model.kneighbors(X[:700]))
    for found in on_threads(lambda: model.kneighbors(X[:batch])):
        assert_array_equal(found, whole[:, :batch])


def test_any_layout_gives_the_same():
    values = matrix(np.random.default_rng(0), 50, 9, np.float32)
    for rows in layouts(values):
        assert_array_equal(
            NearestNeighbors().fit(rows).kneighbors(rows),
            NearestNeighbors().fit(values).kneighbors(values),
        )
        assert_array_equal(rows, values)


def test_no_matrix_of_queries_by_rows_is_held():
    pytest.importorskip("resource")
    code = """
        import resource, numpy as np, sightkit
        X = np.random.default_rng(0).integers(0, 256, (40_000, 32), np.uint8)
        model = sightkit.NearestNeighbors().fit(X)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        model.kneighbors(X)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
    """
    assert float(run_python(code, SIGHTKIT_NUM_THREADS="2").stdout) < 1.5


def test_ctrl_c_stops_it():
    setup = (
        "m = sightkit.NearestNeighbors(p=2.5).fit(np.random.default_rng(0).random((99_999, 200)))"
    )
    assert is_stopped_by_ctrl_c(setup, "m.kneighbors()")


@pytest.mark.parametrize(
    ("queries", "k", "message"),
    [
        (np.eye(4), 5, "n_neighbors is 5, which is more than the index has"),
        (None, 4, "besides the query itself"),
        (np.eye(4), 0, "n_neighbors must be"),
        (np.full((1, 4), np.nan), 1, "X contains NaN"),
        (np.eye(3), 1, "X has 3 features"),
    ],
)
def test_bad_queries_are_named(queries, k, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors().fit(np.eye(4)).kneighbors(queries, k)


def test_the_graph_of_the_index_itself_has_a_row_for_each_id():
    model = NearestNeighbors(1, radius=2).fit([[0], [10], [11], [20], [22]]).remove(0)
    assert not len(model.add(np.empty((0, 1))))
    for graph in (model.kneighbors_graph(), model.radius_neighbors_graph()):
        assert_array_equal(graph.nonzero(), [[1, 2, 3, 4], [2, 1, 4, 3]])
