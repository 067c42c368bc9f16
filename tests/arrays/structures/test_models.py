import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sightkit
from sightkit import PartTree, PictorialStructure
from sightkit.arrays.structures.spanning_tree import learn_tree
from tests.programs import is_stopped_by_ctrl_c
from tests.reference import structures as reference

PRIORS = ["independent", "star", "tree", "constellation"]
DTYPES = st.sampled_from([np.float32, np.float64])


def chains(count, parts, missing=0.0, seed=0):
    """Each part is about (2, 1) from the one before it, and the whole is anywhere."""
    rng = np.random.default_rng(seed)
    steps = rng.normal((2, 1), (0.5, 1), (count, parts, 2))
    locations = steps.cumsum(axis=1) + rng.uniform(0, 50, (count, 1, 2))
    locations[rng.random((count, parts)) < missing] = np.nan
    return locations


def random_maps(rng, shape, dtype):
    return np.where(rng.random(shape) < 0.15, -np.inf, 3 * rng.normal(size=shape)).astype(dtype)


def assert_best_apart(found, table, maps, n_best, separation):
    """`found` has (locations, types, score), and `table` the score of every placement."""
    states = reference.all_states(maps)
    for locations, types, score in found:
        assert score == pytest.approx(table.max(), rel=1e-5, abs=1e-4)
        at = [
            np.ravel_multi_index((kind, y, x), stack.shape)
            for (x, y), kind, stack in zip(locations, types, maps, strict=True)
        ]
        assert score == pytest.approx(table[*at], rel=1e-5, abs=1e-4)
        for (x, y), (xs, ys, *_) in zip(locations, states, strict=True):
            table = np.where(np.maximum(abs(xs - x), abs(ys - y)) < separation, -np.inf, table)
    assert len(found) == n_best or table.max() == -np.inf


@settings(max_examples=150)
@given(
    parts=st.integers(1, 4),
    reach=st.sampled_from([None, 0, 1, 3, 17]),
    dtype=DTYPES,
    separation=st.integers(1, 3),
    seed=st.integers(0, 9999),
)
@example(parts=2, reach=None, dtype=np.float64, separation=1, seed=7863)  # Costs that round.
def test_the_solver_equals_exhaustive_search(every_level, parts, reach, dtype, separation, seed):
    rng = np.random.default_rng(seed)
    order, parents = rng.permutation(parts), np.full(parts, -1)
    for rank in range(1, parts):
        parents[order[rank]] = order[rng.integers(rank)]
    types, strides = rng.integers(1, 3, (2, parts))
    sides = {1: (9, 9), 2: (7, 45), 3: (3, 20), 4: (3, 4)}[parts]
    shapes = rng.integers(1, np.add(sides[:: rng.choice([1, -1])], 1), (parts, 2))
    maps = [random_maps(rng, (n, *shape), dtype) for n, shape in zip(types, shapes, strict=True)]
    springs = [rng.choice([0, 0.1, 1], (n, 4)) - [0, 0.3, 0, 0.1] for n in types]
    anchors = [rng.integers(-2, 3, (n, 2)) * rng.choice([1, 1, 1, 9]) for n in types]
    above = np.where(parents < 0, 1, types[parents])
    biases = [random_maps(rng, shape, float) for shape in zip(above, types, strict=True)]
    tree = PartTree(
        parents,
        springs,
        anchors,
        n_types=types,
        biases=biases,
        strides=strides,
        max_displacement=reach,
    )
    table = reference.tree_table(maps, parents, springs, anchors, biases, strides, reach)
    assert_best_apart(tree.solve(maps, 3, separation=separation), table, maps, 3, separation)


@pytest.mark.parametrize("method", reference.ROW_METHODS)
def test_the_solver_equals_numpy_on_large_maps(method, on_threads):
    maps = np.random.default_rng(0).normal(size=(5, 140, 200))
    parents, spring = [-1, 0, 1, 1, 0], (0.02, 0.1, 0.05, -0.2)
    locations, score = reference.solve_tree(maps, parents, spring, method)
    tree = pickle.loads(pickle.dumps(PartTree(parents, [spring] * 5)))
    for (found,) in on_threads(lambda: tree.solve(maps)):
        assert_array_equal(found.locations, locations)
        assert found.score == pytest.approx(score)


@pytest.mark.parametrize("prior", PRIORS)
@given(
    parts=st.integers(1, 5),
    examples=st.sampled_from([1, 3, 40]),
    weight=st.sampled_from([0.1, 1, 5]),
    dtype=DTYPES,
    seed=st.integers(0, 9999),
)
def test_priors_equal_exhaustive_search(every_level, prior, parts, examples, weight, dtype, seed):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(2 * parts, 2 * parts)) * rng.random((2 * parts, 1)) ** 2
    locations = (rng.normal(1, size=(examples, 2 * parts)) @ mixing).reshape(-1, parts, 2)
    locations[1:][rng.random((examples - 1, parts)) < 0.1] = np.nan
    model = PictorialStructure(prior, prior_weight=weight).fit(locations)
    maps = random_maps(rng, (parts, *{4: (4, 4), 5: (3, 3)}.get(parts, (6, 7))), dtype)
    found = [(places, [0] * parts, score) for places, score in model.infer_best(maps, 2)]
    assert_best_apart(found, reference.prior_table(model, maps), maps[:, None], 2, 1)


def test_a_constellation_takes_the_best_peaks_as_candidates():
    model = PictorialStructure("constellation").fit([[[0, 0], [5, 0]]])
    maps = np.zeros((2, 1, 9))
    maps[0, 0, 2], maps[1, 0] = 1000, [9, 8, 7, 0, 0, 0, 0, 1, 0]
    assert model.set_params(n_candidates=2).infer(maps).locations.tolist() == [[2, 0], [7, 0]]
    assert model.set_params(n_candidates=1).infer(maps).locations.tolist() == [[2, 0], [0, 0]]


def test_springs_and_trees_are_learned():
    locations = chains(3000, 5, missing=0.3)
    assert learn_tree(locations) == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert PictorialStructure("star").fit(locations).root_ == 2
    tree = PictorialStructure(root=0, edges=[(1, 0), (3, 4), (2, 1), (2, 3)]).fit(locations)
    assert tree.edges_.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4]]
    assert_allclose(tree.offsets_, [[2, 1]] * 4, atol=0.1)
    assert_allclose(tree.variances_, [[0.35, 1.1]] * 4, rtol=0.1)


def test_a_pair_seen_once_does_not_seem_rigid():
    locations = chains(100, 3)
    locations[1::2, 0] = locations[2::2, 2] = np.nan
    assert learn_tree(locations) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_constellation_learns_the_joint_gaussian(missing):
    locations = chains(4000, 4)
    locations[:, 3, 0] += locations[:, 1, 1] - locations[:, 0, 1]
    offsets = (locations - locations[:, :1]).reshape(-1, 8)
    locations[np.random.default_rng(1).random((4000, 4)) < missing] = np.nan
    model = PictorialStructure("constellation", root=0, reg_covar=1e-6).fit(locations)
    assert_allclose(model.means_.ravel(), offsets.mean(axis=0), atol=0.06)
    assert_allclose(model.covariance_, np.cov(offsets.T), atol=0.15)


@pytest.mark.parametrize("prior", PRIORS)
def test_models_save_pickle_and_clone(prior, tmp_path):
    locations, maps = chains(30, 4, 0.1), np.random.default_rng(0).normal(size=(4, 20, 25))
    model = PictorialStructure(prior).fit(locations)
    expected = model.infer(maps)
    sightkit.save(model, tmp_path / "model")
    loaded = sightkit.load(tmp_path / "model", mmap=True)
    for other in (loaded, pickle.loads(pickle.dumps(model)), clone(model).fit(locations)):
        assert_array_equal(other.infer(list(maps)).locations, expected.locations)
        assert other.infer(maps).score == expected.score


def test_ctrl_c_stops_a_constellation():
    setup = """
        rng = np.random.default_rng(0)
        model = sightkit.PictorialStructure("constellation", n_candidates=4000)
        model.fit(rng.normal(size=(500, 20, 2)).cumsum(axis=1) * 3)
    """
    assert is_stopped_by_ctrl_c(setup, "model.infer(rng.normal(size=(20, 300, 300)))")


@pytest.mark.parametrize(
    ("options", "locations", "message"),
    [
        ({"prior": "chain"}, chains(5, 3), "prior must be"),
        ({"prior": "constellation"}, chains(5, 21), "at most 20 parts"),
        ({"prior": "star", "edges": [(0, 1)]}, chains(5, 2), "edges are for"),
        ({"edges": [(0, 1), (1, 2), (2, 0)]}, chains(5, 3), "closes a loop"),
        ({"edges": [(0, 1)]}, chains(5, 3), "nothing joins"),
        ({"edges": [(1, 2), (2, 3)]}, chains(5, 3), "pairs of parts from 0 to 2"),
        ({"root": 3}, chains(5, 3), "root must be"),
        ({}, chains(5, 3)[0], "examples x parts x 2"),
        ({}, [[[0, 0], [np.inf, 0]]], "part 1 of example 0"),
        ({}, [[[0, 0], [np.nan, 0]]], "no example has both parts"),
    ],
)
def test_a_bad_fit_is_named(options, locations, message):
    model = PictorialStructure(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(locations)
    with pytest.raises(NotFittedError):
        model.infer(np.zeros((3, 4, 4)))


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    ("maps", "message"),
    [
        (np.zeros((5, 5, 2)), "each of the 2 parts"),
        (np.zeros((2, 5)), "rows x columns"),
        (np.zeros((2, 3, 5, 5)), "rows x columns"),
        ([[[0]], [[np.nan]]], "NaN in map 1"),
        ([[[0]], [[-np.inf]]], "no placement"),
        (np.full((2, 1, 1), 1e308), "overflows"),
    ],
)
def test_bad_maps_are_named(prior, maps, message):
    with pytest.raises(ValueError, match=message):
        PictorialStructure(prior).fit(chains(5, 2)).infer(maps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parents": [-1, -1, 0]}, "one -1"),
        ({"parents": [-1, 2, 1]}, "form a tree"),
        ({"springs": (1, 0, 1, 0)}, "each of 3 parts"),
        ({"springs": [(-1, 0, 1, 0)] * 3}, "at least 0"),
        ({"anchors": [(0.5, 0)] * 3}, "whole numbers"),
        ({"biases": [0, np.nan, 0]}, r"biases\[1\]"),
        ({"biases": [0, [1, 2], 0]}, "does not broadcast"),
        ({"strides": 3}, "stride"),
        ({"max_displacement": -1}, "max_displacement"),
    ],
)
def test_a_bad_tree_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        PartTree(**{"parents": [-1, 0, 0], "springs": [(1, 0, 1, 0)] * 3} | options)
