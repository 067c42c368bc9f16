import gzip

import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import KNeighborsClassifier
from tests.matrices import SEEDS, blobs

WEIGHTS = ["uniform", "distance", lambda distances: np.exp(-distances)]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("is_multi_label", [False, True])
def test_agrees_with_scikit_learn(weights, is_multi_label):
    X, y = blobs(400, 5, 2, spread=2)
    y = (
        np.column_stack([y, X[:, 0] > 0, X[:, 1] > 1])
        if is_multi_label
        else np.array(["b", "a"])[y]
    )
    kinds = (KNeighborsClassifier, sklearn.neighbors.KNeighborsClassifier)
    ours, theirs = (kind(7, weights=weights).fit(X[:300], y[:300]) for kind in kinds)
    assert_allclose(ours.predict_proba(X[290:]), theirs.predict_proba(X[290:]))
    assert_array_equal(ours.predict(X[290:]), theirs.predict(X[290:]), strict=True)


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_a_tie_goes_to_the_nearer_point(labels):
    model = KNeighborsClassifier(2).fit([[0], [10]], labels)
    assert model.predict([[1]]) == labels[0]
    assert model.classes_[model.predict_proba([[1]]).argmax()] == labels[0]
    assert_allclose(model.predict_proba([[1]]), 0.5)


@given(SEEDS, st.sampled_from(WEIGHTS), st.booleans())
def test_one_search_scores_every_k(seed, weights, is_multi_label):
    X, y = blobs(40, 2, 4, seed)
    X, y = np.round(X), np.column_stack([y % 2, y > 1]) if is_multi_label else y
    model = KNeighborsClassifier(weights=weights).fit(X, y)
    expected = [model.set_params(n_neighbors=k).score(None, y) for k in range(1, 9)]
    assert_allclose(model.score_each_k(8), expected)


def test_the_scores_are_those_of_leaving_one_out():
    X, y = blobs(60, 3, 3, spread=1.5)
    others = ~np.eye(60, dtype=bool)
    right = [KNeighborsClassifier(4).fit(X[o], y[o]).predict(X[~o]) == y[~o] for o in others]
    assert KNeighborsClassifier().fit(X, y).score_each_k(4)[-1] == np.mean(right)


def test_distance_weights_need_distances():
    with pytest.raises(ValueError, match="undefined for 'inner_product'"):
        KNeighborsClassifier(weights="distance", metric="inner_product").fit(np.eye(6), [0, 1] * 3)


def test_mnist(real_data):
    def read(name, header):
        with gzip.open(real_data("mnist") / f"{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header)

    train, test = (read(f"{split}-images-idx3", 16).reshape(-1, 784) for split in ("train", "t10k"))
    model = KNeighborsClassifier(1).fit(train, read("train-labels-idx1", 8))
    assert (model.predict(test) == read("t10k-labels-idx1", 8)).sum() == 9691
