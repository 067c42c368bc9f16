"""scikit-learn's own checks of what an estimator must do."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sightkit import SVC, GaussianMixture, KMeans, KNeighborsClassifier, LinearSVC, NearestNeighbors

ESTIMATORS = [
    KMeans(2, random_state=0),
    GaussianMixture(2, random_state=0),
    NearestNeighbors(),
    NearestNeighbors(metric="chi2"),
    NearestNeighbors(algorithm="lsh"),
    KNeighborsClassifier(),
    KNeighborsClassifier(weights="distance", algorithm="cells"),
    SVC(),
    SVC(kernel="linear", probability=True),
    SVC(kernel="laplacian", multi_class="ovr"),
    SVC(kernel="precomputed"),
    LinearSVC(),
    LinearSVC(loss="hinge", probability=True),
]


def failing_in_scikit_learn_too(estimator):
    if isinstance(estimator, KMeans):
        return {"check_sample_weight_equivalence_on_dense_data": "seeding depends on the row order"}
    if isinstance(estimator, SVC | LinearSVC):
        forms = ("dense", "sparse")
        return {
            f"check_sample_weight_equivalence_on_{form}_data": "it holds to tol" for form in forms
        }
    return {}


@pytest.mark.filterwarnings("default")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=failing_in_scikit_learn_too)
def test_estimator(estimator, check):
    check(estimator)
