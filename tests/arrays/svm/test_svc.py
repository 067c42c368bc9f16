import numpy as np
import pytest
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier

from sightkit import SVC
from sightkit._base.folds import held_out_folds
from tests.matrices import DTYPES, KERNELS, SEEDS, blobs, matrix
from tests.programs import is_stopped_by_ctrl_c
from tests.reference import svm


def awkward(seed, count, shape, dtype):
    """Two classes of rows that are never negative."""
    X, y = blobs(count, 5, 2, seed)
    X = np.abs(X)
    if shape == "repeats":  # Some of them under both labels.
        X = X[np.random.default_rng(seed).integers(0, max(1, count // 3), count)]
    elif shape == "constant":
        X = np.ones_like(X)
    elif shape == "lopsided":
        y = (np.arange(count) == 0).astype(int)
    return (np.round(X * 2) if dtype == np.uint8 else X).astype(dtype), y


@pytest.mark.usefixtures("every_level")
@settings(max_examples=120)
@given(
    SEEDS,
    st.sampled_from([2, 9, 200, 300, 900]),
    st.sampled_from(["plain", "plain", "repeats", "constant", "lopsided"]),
    DTYPES,
    st.sampled_from([name for name in KERNELS if name != "sigmoid"]),
    st.sampled_from([0.01, 1, 10]),
    st.booleans(),
    st.booleans(),
)
def test_reaches_the_optimum_of_libsvm(seed, count, shape, dtype, kernel, C, is_weighed, shrinking):
    X, y = awkward(seed, count, shape, dtype)
    weights = np.random.default_rng(seed).uniform(0.1, 2, count) if is_weighed else np.ones(count)
    options = {"C": C, "class_weight": {0: 0.5, 1: 2} if is_weighed else None}
    shape_of_kernel = {"gamma": 0.1, "coef0": 1, "degree": 2}
    gram = svm.kernel(X, X, kernel, **shape_of_kernel)
    speed = {"shrinking": shrinking, "cache_size": 0.1 if seed % 2 else 100}
    ours = SVC(kernel=kernel, **speed, **options, **shape_of_kernel).fit(X, y, weights)
    theirs = sklearn.svm.SVC(kernel="precomputed", **options).fit(gram, y, weights)
    assert svm.dual_objective(ours, gram) == pytest.approx(svm.dual_objective(theirs, gram), 1e-3)
    assert abs(ours.dual_coef_.sum()) < 1e-9 * C * count
    rounding = 1e-7 * np.abs(gram).max() * np.linalg.norm(ours.dual_coef_) * 4  # Of float32 values.
    costs = C * (weights * ours.class_weight_[y])
    assert svm.optimality_gap(ours, gram, 2 * y - 1, costs) <= 1e-3 + rounding
    expected = gram[:, ours.support_] @ ours.dual_coef_[0] + ours.intercept_
    assert_allclose(ours.decision_function(X), expected, atol=1e-6 + 3 * rounding)


@pytest.mark.parametrize("cache_size", [0.05, 500])
def test_shrinking_and_a_small_cache_leave_the_optimum(cache_size):
    X, y = blobs(4000, 4, 2, spread=1.5)
    model = SVC(C=30, gamma=0.5, cache_size=cache_size).fit(X, y)
    assert svm.optimality_gap(model, svm.kernel(X, X, "rbf", 0.5), 2 * y - 1, 30) < 1.2e-3


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_precomputed_kernel_gives_the_same(classes, multi_class):
    X, y = blobs(1500, 4, classes, spread=2)
    gram, options = svm.kernel(X, X, "rbf", 0.3), {"multi_class": multi_class, "tol": 1e-5}
    given = SVC(kernel="precomputed", **options).fit(gram, y).decision_function(gram[:50])
    assert_allclose(given, SVC(gamma=0.3, **options).fit(X, y).decision_function(X[:50]), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_linear_weights_agree_with_scikit_learn_at_any_offset(classes):
    X, y = blobs(200, 3, classes)
    theirs = sklearn.svm.SVC(kernel="linear", tol=1e-6).fit(X, y)
    for offset in (0, 1e6):
        ours = SVC(kernel="linear", tol=1e-6).fit(X + offset, y)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
        assert_allclose(ours.decision_function(X + offset), theirs.decision_function(X), atol=1e-3)
        assert_allclose(ours.margin_, 1 / np.linalg.norm(theirs.coef_, axis=1), rtol=1e-3)
    assert not hasattr(SVC().fit(X, y), "coef_")


def test_a_hard_margin():
    model = SVC(C=np.inf, kernel="linear").fit([[0, 0], [0, 5], [4, 2], [9, 9]], [0, 0, 1, 1])
    assert_allclose(
        [*model.coef_[0], *model.intercept_, *model.margin_], [0.5, 0, -1, 2], atol=2e-3
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_narrow_hard_margin_is_found(kernel):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    X = X[np.abs(X[:, 0]) > 0.02]
    signs = np.sign(X[:, 0])
    model = SVC(C=np.inf, kernel=kernel).fit(X, signs)
    assert (signs * model.decision_function(X)).min() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1], "linear"),
        ([[0], [0], [1]], [0, 1, 1], "rbf"),
        (*blobs(3000, 10, 3, spread=2), "linear"),
    ],
)
def test_a_hard_margin_that_does_not_exist_is_an_error(X, y, kernel):
    with pytest.raises(ValueError, match="cannot separate"):
        SVC(C=np.inf, kernel=kernel).fit(X, y)


def test_balanced_classes_and_zero_weights():
    X, y = blobs(400, 3, 3, spread=1.5)
    kept = (y > 0) | (np.arange(400) < 60)
    options = {"class_weight": "balanced", "gamma": 0.5, "tol": 1e-6}
    theirs = sklearn.svm.SVC(**options).fit(X[kept], y[kept])
    ours = SVC(**options).fit(X, y, sample_weight=kept)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_a_class_without_weight_is_never_predicted():
    X, y = blobs(90, 3, 3)
    assert set(SVC().fit(X, y, sample_weight=y != 1).predict(X)) == {0, 2}


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "chi2"])
def test_the_default_gamma_follows_the_unit(kernel):
    X, y = awkward(0, 200, "plain", np.float64)
    small, large = (
        SVC(kernel=kernel).fit(X * unit, y).decision_function(X * unit) for unit in (2**-20, 2**20)
    )
    assert_allclose(small, large, atol=1e-6)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovo"), (3, "ovo"), (3, "ovr")])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_the_intersection_table_is_exact(classes, multi_class, dtype):
    generator = np.random.default_rng(0)
    X, y = matrix(generator, 2000, 40, dtype, "sparse"), generator.integers(0, classes, 2000)
    options = {"C": 1e-3, "multi_class": multi_class, "decision_function_shape": multi_class}
    model = SVC(kernel="intersection", **options).fit(X, y)
    plain = SVC(kernel="precomputed", **options).fit(svm.kernel(X, X, "intersection"), y)
    plain.support_, plain.n_support_ = model.support_, model.n_support_
    plain.dual_coef_, plain.intercept_ = model.dual_coef_, model.intercept_
    queries = np.vstack([X[:20], matrix(generator, 20, 40, dtype), np.full((1, 40), 255, dtype)])
    assert len(model.support_) > 1500  # Enough for the table.
    expected = plain.decision_function(svm.kernel(queries, X, "intersection"))
    assert_allclose(model.decision_function(queries), expected, atol=1e-9)


@pytest.mark.parametrize("count", [150, 2100])
def test_a_search_over_C_gives_what_separate_fits_give(count):
    X, y = blobs(count, 4, 3, spread=1.5)
    Cs, model = [10, 0.01, 1], SVC(gamma=0.5, tol=1e-5)
    folds = held_out_folds(y, 5, np.random.default_rng(0))
    splits = [(np.delete(np.arange(count), fold), fold) for fold in folds]
    expected = [cross_val_score(SVC(C=C, gamma=0.5, tol=1e-5), X, y, cv=splits).mean() for C in Cs]
    assert_allclose(model.score_each_C(X, y, Cs), expected, atol=1.1 / count)
    assert not hasattr(model, "classes_")


def test_calibration_reuses_the_kernel():
    X, y = blobs(3000, 200, 2, spread=8, dtype=np.float32)
    plain, calibrated = (SVC(probability=p).fit(X, y).n_kernel_evaluations_ for p in (False, True))
    assert 0 < plain < calibrated < 2 * plain


def test_ctrl_c_stops_it():
    setup = "X = np.random.default_rng(0).random((30_000, 8)); y = np.arange(30_000) % 2"
    assert is_stopped_by_ctrl_c(setup, "sightkit.SVC(C=1e6, max_iter=10**12).fit(X, y)")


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


def test_the_same_bits_on_any_thread_count(on_threads):
    X, y = blobs(3000, 20, 3, spread=2, dtype=np.float32)
    models = on_threads(lambda: SVC(cache_size=2).fit(X, y))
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


def test_an_outlier_does_not_cost_the_others_their_precision():
    X, y = blobs(150, 4, 3, spread=0.3)
    X[-1, 2] = 1e7
    assert SVC(kernel="linear").fit(X, y).score(X[:-1], y[:-1]) > 0.97


@pytest.mark.parametrize("y", [["a", np.nan, "b"], ["a", None, "b"], ["a", 1, "b"]])
def test_missing_or_mixed_labels_are_refused(y):
    with pytest.raises(ValueError, match=r"label 1 is missing|mixed"):
        SVC().fit(np.eye(3), y)
