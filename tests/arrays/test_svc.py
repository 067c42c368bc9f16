import numpy as np
import pytest
import sklearn.svm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from sightkit import SVC
from tests.matrices import SEEDS, blobs
from tests.reference import svm


@pytest.mark.usefixtures("every_level")
@given(
    SEEDS,
    st.sampled_from([2, 9, 200, 300, 900]),
    st.sampled_from(["linear", "rbf", "intersection"]),
    st.sampled_from([0.01, 1, 30]),
)
def test_reaches_the_optimum_of_libsvm(seed, count, kernel, C):
    X, y = blobs(count, 5, 2, seed)
    X = np.abs(X)
    gram = svm.kernel(X, X, kernel, gamma=0.5)
    ours = SVC(C=C, kernel=kernel, gamma=0.5).fit(X, y)
    theirs = sklearn.svm.SVC(C=C, kernel="precomputed").fit(gram, y)
    assert svm.dual_objective(ours, gram) == pytest.approx(svm.dual_objective(theirs, gram), 1e-3)
    assert svm.optimality_gap(ours, gram, 2 * y - 1, C) < 2e-3


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_has_the_attributes_and_decisions_of_scikit_learn(classes, shape):
    X, y = blobs(300, 6, classes)
    options = {"tol": 1e-6, "decision_function_shape": shape}
    ours, theirs = (kind(**options).fit(X, y) for kind in (SVC, sklearn.svm.SVC))
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    assert_allclose(ours.decision_function(X + 0.3), theirs.decision_function(X + 0.3), atol=1e-4)
    assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))


def test_one_against_the_rest():
    X, y = blobs(300, 6, 4)
    ours = SVC(multi_class="ovr", tol=1e-6).fit(X, y)
    theirs = OneVsRestClassifier(sklearn.svm.SVC(tol=1e-6)).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_the_same_bits_on_any_thread_count_and_with_any_cache(on_threads):
    X, y = blobs(3000, 20, 3, spread=2, dtype=np.float32)
    models = [*on_threads(lambda: SVC().fit(X, y)), SVC(cache_size=0.05).fit(X, y)]
    assert len({m.dual_coef_.tobytes() + m.decision_function(X).tobytes() for m in models}) == 1


def test_an_offset_changes_nothing():
    X, y = blobs(200, 3, 2)
    X = np.round(X * 64) / 64
    near, far = (SVC(gamma=1).fit(X + at, y).decision_function(X + at) for at in (0, 1e9))
    assert_array_equal(near, far)


@given(SEEDS, st.integers(2, 5), st.integers(1, 6), st.sampled_from(["ovo", "ovr"]))
def test_the_likeliest_class_is_the_predicted_one(seed, classes, each, multi_class):
    X, y = blobs(classes * each, 3, classes, seed, spread=2)
    model = SVC(probability=True, multi_class=multi_class, random_state=0).fit(X, y)
    queries = np.random.default_rng(seed).normal(0, 2, (200, 3))
    chances = model.predict_proba(queries)
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(chances.argmax(axis=1), model.predict(queries))


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_probabilities_are_calibrated(multi_class):
    X, y = blobs(6000, 8, 4, spread=1.5)
    model = SVC(probability=True, multi_class=multi_class, random_state=0).fit(X[:1000], y[:1000])
    chances = model.predict_proba(X[1000:])
    assert chances.max(axis=1).mean() == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.03)
    assert log_loss(y[1000:], chances) < 0.7 * np.log(4)


@pytest.mark.parametrize("C", [1e10, 1e30])
def test_a_problem_that_cannot_converge_ends_with_a_warning(C):
    with pytest.warns(ConvergenceWarning, match="cannot converge"):
        model = SVC(C=C).fit([[0, 0], [0, 0], [1, 1], [2, 2]], [0, 1, 0, 1])
    assert np.isfinite(model.decision_function([[1, 1]])).all()


def test_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVC(max_iter=5).fit(*blobs(100, 3, 2)).n_iter_ == 5


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a"] * 4, "one class, 'a'"),
        ({}, [0, 1], "4 samples but 2 labels"),
        ({"C": 0}, [0, 1, 0, 1], "C must be"),
        ({"kernel": "cubic"}, [0, 1, 0, 1], "kernel must be one of"),
        ({"kernel": "intersection"}, [0, 1, 0, 1], "-1 at row 0, column 0"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        SVC(**options).fit(-np.eye(4), y)
