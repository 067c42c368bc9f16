"""Models that were saved in format version 1 keep loading, and keep their answers."""

import json
import pkgutil

import pytest
from numpy.testing import assert_allclose

import sightkit
from sightkit._base.estimators import Estimator
from tests.reliability.make_format_1 import FOLDER, RECIPES, answers

EXPECTED = json.loads((FOLDER / "answers.json").read_text())
_EXTRAS = {"CNNClassifier": "torch"}


@pytest.mark.parametrize("name", RECIPES)
def test_a_saved_model_answers_as_it_did(name, every_level):
    if name in _EXTRAS:
        pytest.importorskip(_EXTRAS[name])
    model = sightkit.load(FOLDER / f"{name}.sightkit")
    assert type(model).__name__ == name.partition("-")[0]
    assert_allclose(answers(model), EXPECTED[name], rtol=0.01, atol=0.01)


def test_every_public_estimator_has_a_saved_file():
    public = {name: getattr(sightkit, name) for name in sightkit.__all__}
    kinds = {
        name
        for name, value in public.items()
        if isinstance(value, type) and issubclass(value, Estimator)
    }
    assert kinds <= RECIPES.keys(), "add a recipe to make_format_1.py, and run it"


@pytest.mark.parametrize(
    "place",
    [
        "arrays.kmeans:KMeans",
        "arrays.mixture:GaussianMixture",
        "arrays.neighbors.nearest:NearestNeighbors",
        "arrays.svm.linear:LinearSVC",
        "arrays.svm.svc:SVC",
        "tasks.classifier:ImageClassifier",
        "tasks.cnn:CNNClassifier",
        "tasks.per_label:PerLabel",
        "tasks.scaling:FeatureScaler",
    ],
)
def test_classes_are_where_released_pickles_look_for_them(place):
    assert pkgutil.resolve_name(f"sightkit.{place}").__name__ == place.split(":")[1]
