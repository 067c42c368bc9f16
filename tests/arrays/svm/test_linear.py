import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

from sightkit import LinearSVC
from sightkit._base.folds import held_out_folds
from tests.matrices import SEEDS, blobs
from tests.programs import is_stopped_by_ctrl_c
from tests.reference import svm

SOLVERS = [("squared_hinge", False), ("squared_hinge", True), ("hinge", True)]


def objective(model, X, y, costs, groups=None):
    is_squared = model.loss == "squared_hinge"
    return svm.linear_objective(
        model.coef_[0], model.intercept_[0], X, 2 * y - 1, costs, is_squared, groups
    )


@pytest.mark.usefixtures("every_level")
@pytest.mark.filterwarnings("ignore:Liblinear failed")
@settings(max_examples=60)
@given(
    SEEDS,
    st.sampled_from([(2, 1), (30, 3), (300, 21), (40, 150)]),
    st.sampled_from(SOLVERS),
    st.sampled_from([0.01, 1, 10]),
    st.sampled_from([np.uint8, np.float32, np.float64, scipy.sparse.csc_matrix]),
)
def test_reaches_the_optimum_of_liblinear(seed, shape, solver, C, form):
    (X, y), (loss, dual) = blobs(*shape, 2, seed, spread=2), solver
    X = np.round(np.maximum(X, 0) / 2)
    weights = np.random.default_rng(seed).uniform(0.1, 2, len(y))
    ours = LinearSVC(loss=loss, dual=dual, C=C).fit(form(X), y, weights)
    theirs = sklearn.svm.LinearSVC(loss=loss, C=C, tol=1e-7, max_iter=20_000).fit(X, y, weights)
    assert objective(ours, X, y, C * weights) <= 1.001 * objective(theirs, X, y, C * weights)
    assert_allclose(ours.decision_function(form(X)), X @ ours.coef_[0] + ours.intercept_, atol=1e-9)


@pytest.mark.parametrize(("loss", "dual"), SOLVERS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced"},
        {"class_weight": {1: 3}},
        {"fit_intercept": False},
        {"intercept_scaling": 5},
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(loss, dual, classes, options):
    X, y = blobs(200, 5, classes + 1, spread=1.5)
    y, options = y % classes, options | {"loss": loss, "dual": dual, "C": 0.1, "tol": 1e-9}
    ours, theirs = (
        k(max_iter=10**6, **options).fit(X, y) for k in (LinearSVC, sklearn.svm.LinearSVC)
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


def test_badly_scaled_columns_reach_the_optimum():
    X, y = blobs(2000, 30, 2, spread=4)
    X = X * np.logspace(-2, 3, 30) + 50
    best = objective(LinearSVC(tol=1e-12).fit(X, y), X, y, 1)
    assert objective(LinearSVC().fit(X, y), X, y, 1) < 1.001 * best
    assert best < 1.00001 * objective(sklearn.svm.LinearSVC(tol=1e-10).fit(X, y), X, y, 1)


@pytest.mark.usefixtures("every_level")
@given(
    SEEDS,
    st.sampled_from(["hinge", "squared_hinge"]),
    st.sampled_from([3, 30]),
    st.booleans(),
    st.booleans(),
)
def test_shared_slacks_and_bounds_agree_with_a_general_solver(
    seed, loss, width, has_groups, has_bounds
):
    (X, y), generator = blobs(16, width, 2, seed, spread=2), np.random.default_rng(seed)
    groups = generator.integers(0, 6, 16) if has_groups else np.arange(16)
    bounds = np.where(np.arange(width) % 3 == 0, 0.2 if has_bounds else -np.inf, -np.inf)
    model = LinearSVC(loss=loss, dual=True, tol=1e-6, lower_bounds=bounds if has_bounds else None)
    model.fit(X, y, slack_groups=groups if has_groups else None)

    power, size = 1 + (loss != "hinge"), width + 1
    margins = np.column_stack(
        [np.column_stack([X, np.ones(16)]) * (2 * y - 1)[:, None], np.eye(16)[groups]]
    )
    best = scipy.optimize.minimize(
        lambda v: v[:size] @ v[:size] / 2 + (v[size:] ** power).sum(),
        np.ones(size + 16),
        jac=lambda v: np.append(v[:size], power * v[size:] ** (power - 1)),
        bounds=scipy.optimize.Bounds([*bounds, -np.inf, *np.zeros(16)]),
        constraints=scipy.optimize.LinearConstraint(margins, 1),
        method="SLSQP",
        tol=1e-10,
    )
    assert (model.coef_ >= bounds).all()
    assert objective(model, X, y, 1, groups) == pytest.approx(best.fun, rel=1e-3)


@pytest.mark.parametrize(("loss", "dual"), SOLVERS)
def test_examples_come_and_go_between_warm_runs(loss, dual):
    X, y = blobs(1200, 20, 2, spread=3)
    model = LinearSVC(loss=loss, dual=dual, C=0.1, warm_start=True).fit(X[:1100], y[:1100])
    cold = LinearSVC(loss=loss, dual=dual, C=0.1).fit(X, y)
    assert objective(model.fit(X, y), X, y, 0.1) == pytest.approx(objective(cold, X, y, 0.1), 1e-3)

    kept = model.duals_[0] > 0
    assert kept.mean() < 0.8
    model.fit(X[kept], y[kept], start=model.duals_[:, kept])
    assert model.n_iter_ < cold.n_iter_
    assert objective(model, X, y, 0.1) == pytest.approx(objective(cold, X, y, 0.1), 1e-3)


def test_several_labels_are_separate_machines():
    X, _ = blobs(200, 4, 3)
    labels = np.column_stack([X[:, 0] > 0, X[:, 1] > 1])
    model = LinearSVC().fit(X, labels)
    for column, label in enumerate(labels.T):
        assert_array_equal(
            model.decision_function(X)[:, column], LinearSVC().fit(X, label).decision_function(X)
        )
    assert model.score(X, labels) > 0.95


def test_repeated_sparse_entries_add_up_and_the_input_is_unchanged():
    X, y = blobs(20, 3, 2)
    halves = scipy.sparse.csr_matrix(
        (np.tile(X / 2, 2).ravel(), np.tile([0, 1, 2], 40), np.arange(21) * 6)
    )
    assert_allclose(LinearSVC().fit(halves, y).coef_, LinearSVC().fit(X, y).coef_)
    assert halves.nnz == 120


@pytest.mark.parametrize(("loss", "dual"), SOLVERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_same_bits_on_any_thread_count(loss, dual, classes, on_threads):
    X, y = blobs(5000, 100, classes, spread=5, dtype=np.float32)
    fits = on_threads(lambda: LinearSVC(loss=loss, dual=dual, C=0.01).fit(X, y).coef_.tobytes())
    assert len(set(fits)) == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_the_search_over_C_and_the_probabilities(classes):
    X, y = blobs(300, 4, classes, spread=1.5)
    splits = [
        (np.delete(np.arange(300), f), f) for f in held_out_folds(y, 5, np.random.default_rng(0))
    ]
    expected = [cross_val_score(LinearSVC(C=C), X, y, cv=splits).mean() for C in (1e-4, 1)]
    assert_allclose(LinearSVC().score_each_C(X, y, [1e-4, 1]), expected, atol=0.007)
    model = LinearSVC(probability=True).fit(X, y)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(expected[1], abs=0.05)


def test_too_few_rounds_warn():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        LinearSVC(loss="hinge", C=1e6, max_iter=2).fit(*blobs(300, 3, 2, spread=3))


def test_ctrl_c_stops_it():
    setup = "X = np.random.default_rng(0).random((30_000, 8)); y = np.arange(30_000) % 2"
    call = "sightkit.LinearSVC(loss='hinge', C=1e9, max_iter=10**9).fit(X, y)"
    assert is_stopped_by_ctrl_c(setup, call)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"penalty": "l1"}, {}, "penalty must be"),
        ({"multi_class": "crammer_singer"}, {}, "multi_class must be"),
        ({"loss": "hinge", "dual": False}, {}, "dual=False needs"),
        ({"C": np.inf}, {}, "C must be a finite"),
        ({"lower_bounds": [0]}, {}, "lower_bounds must hold 4"),
        ({}, {"slack_groups": [0]}, "slack_groups must"),
        ({}, {"start": [1, 2]}, "start has shape"),
        ({}, {"sample_weight": [1, 0, 1, 0]}, "only one class"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        LinearSVC(**options).fit(np.eye(4), [0, 1, 0, 1], **arguments)


def test_signed_bytes_are_read_in_place():
    X, y = blobs(300, 37, 3)
    X = np.rint(X * 20).astype(np.int8)
    ours, plain = (LinearSVC(C=1e-4).fit(rows, y) for rows in (X, X.astype(float)))
    assert_allclose(ours.decision_function(X), plain.decision_function(X.astype(float)))
