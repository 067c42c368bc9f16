import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import KNeighborsClassifier, datasets
from sightkit.arrays.neighbors import tangent
from tests.matrices import SEEDS, blobs

WEIGHTS = ["uniform", "distance", lambda distances: np.exp(-distances / (1 + distances[:, -1:]))]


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


def test_tangent_distance_forgives_a_small_shift():
    y, x = np.mgrid[:20, :24]
    blob, moved = (np.exp(-((x - at) ** 2 + (y - 10) ** 2) / 12).ravel() for at in (12, 13))
    X, options = [blob + 0.04, moved], {"metric": "tangent", "metric_params": {"shape": (20, 24)}}
    assert KNeighborsClassifier(1).fit(X, ["faint", "moved"]).predict([blob]) == "faint"
    assert KNeighborsClassifier(1, **options).fit(X, ["faint", "moved"]).predict([blob]) == "moved"


def test_tangent_distance_is_the_distance_between_the_planes(monkeypatch):
    monkeypatch.setattr(tangent, "_RIDGE", 1e-7)
    X = np.random.default_rng(0).random((12, 64))
    X[0] = 0
    found = KNeighborsClassifier(9, metric="tangent").fit(X[3:], [0] * 9).kneighbors(X[:3])[0]
    smooth = tangent.smooth(X, (8, 8)).astype(float)
    planes = tangent.tangents(smooth, (8, 8))

    def between(i, j):
        both, gap = np.vstack([planes[i], planes[j]]).T, smooth[i] - smooth[j]
        return np.linalg.norm(gap - both @ np.linalg.lstsq(both, gap)[0])

    assert_allclose(
        found, [sorted(between(i, j) for j in range(3, 12)) for i in range(3)], rtol=1e-2
    )


def test_tangent_distance_needs_images():
    with pytest.raises(ValueError, match="35 values are not"):
        KNeighborsClassifier(metric="tangent").fit(np.ones((9, 35)), [0] * 9)


def test_mnist(real_data):
    train, test = (datasets.load(real_data("mnist"), split) for split in ("train", "test"))
    model = KNeighborsClassifier(1).fit(train.images.reshape(-1, 784), train.labels)
    assert (model.predict(test.images.reshape(-1, 784)) == test.labels).sum() == 9691
