from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sightkit
from sightkit import (
    HOG,
    LBP,
    BagOfWords,
    DenseSIFT,
    ImageClassifier,
    LinearSVC,
    caching,
    datasets,
    load,
    save,
)
from sightkit.tasks.per_label import PerLabel
from tests.pictures import texture, textures
from tests.programs import is_stopped_by_ctrl_c

IMAGES, LABELS = textures(3, 8)
NEW_IMAGES, NEW_LABELS = textures(3, 10, size=(70, 55), seed=1)


def test_learns_textures():
    names = np.array(["across", "rising", "falling"])
    model = ImageClassifier().fit(IMAGES, names[LABELS])
    assert model.score(NEW_IMAGES, names[NEW_LABELS]) == 1
    likeliest = model.classes_[model.predict_proba(NEW_IMAGES).argmax(axis=1)]
    assert_array_equal(likeliest, model.predict(np.stack(NEW_IMAGES)))


def test_the_default_seed_is_fixed(on_threads):
    fits = on_threads(lambda: ImageClassifier().fit(IMAGES, LABELS).predict_proba(NEW_IMAGES))
    assert len({chances.tobytes() for chances in fits}) == 1


def test_takes_any_parts_and_leaves_them_unfitted():
    words = BagOfWords(DenseSIFT(), weighting="sqrt")
    search = GridSearchCV(
        ImageClassifier(words, LogisticRegression()), {"features__n_words": [1, 20]}, cv=2
    ).fit(IMAGES, LABELS)
    assert search.best_params_ == {"features__n_words": 20}
    assert search.score(NEW_IMAGES, NEW_LABELS) == 1
    assert not hasattr(words, "vocabulary_")


def test_the_held_out_estimate_is_not_the_training_score():
    shuffled = np.random.default_rng(0).permutation(LABELS)
    model = ImageClassifier()
    held_out = model.fit_held_out(IMAGES, shuffled)
    assert_array_equal(held_out.images, np.arange(len(IMAGES)))
    assert model.score(IMAGES, shuffled) == 1
    assert np.mean(held_out.predicted == shuffled) < 0.6


def test_the_only_image_of_a_class_is_not_held_out():
    assert ImageClassifier().fit_held_out(IMAGES[:17], LABELS[:17]).images.max() == 15


def test_an_unreadable_image_is_named(tmp_path):
    (tmp_path / "bad.jpg").write_text("no")
    with pytest.raises(OSError, match=r"bad\.jpg"):
        ImageClassifier().fit([*IMAGES, tmp_path / "bad.jpg"], [*LABELS, 0])


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, LABELS * 0, "at least two classes"),
        ({}, LABELS[1:], "24 samples but 23 labels"),
        ({"features": "surf"}, LABELS, "features must be one of"),
    ],
)
def test_bad_input_is_named(options, labels, message):
    with pytest.raises(ValueError, match=message):
        ImageClassifier(**options).fit(IMAGES, labels)


def test_ctrl_c_stops_it():
    setup = "image = np.random.default_rng(0).random((900, 900)); c = sightkit.ImageClassifier"
    assert is_stopped_by_ctrl_c(setup, "c().fit([image] * 4000, [0, 1] * 2000)")


@pytest.mark.parametrize(("features", "least"), [("spm", 0.81), ("auto", 0.9)])
def test_scene15(features, least, real_data):
    train, test = (datasets.load_folders(real_data("scene15") / s) for s in ("train", "test"))
    model = ImageClassifier(features).fit(train.images, train.labels)
    assert balanced_accuracy_score(test.labels, model.predict(test.images)) >= least


PRESETS = ["svm", "linear", "knn", "bayes", "tree", "forest"]


@pytest.mark.parametrize("weighting", ["counts", "l1", "tfidf"])
@pytest.mark.parametrize("classifier", PRESETS)
def test_each_preset_learns_and_saves(classifier, weighting, tmp_path):
    words = BagOfWords(DenseSIFT(), 12, weighting=weighting)
    model = ImageClassifier(words, classifier).fit(IMAGES[4:], LABELS[4:])
    assert model.score(NEW_IMAGES, NEW_LABELS) > (0.6 if classifier == "tree" else 0.9)
    save(model, tmp_path / "m")
    assert_allclose(load(tmp_path / "m").predict_proba(NEW_IMAGES), model.predict_proba(NEW_IMAGES))


@pytest.mark.parametrize("classifier", PRESETS)
def test_each_preset_copes_with_two_images_for_each_class(classifier):
    words = BagOfWords(DenseSIFT(), 12)
    assert (
        len(ImageClassifier(words, classifier).fit_held_out(IMAGES[::4], LABELS[::4]).images) == 6
    )


@pytest.mark.parametrize("classifier", ["svm", "linear", "knn", "bayes"])
def test_a_feature_on_a_large_scale_does_not_drown_the_others(classifier):
    def measure(images):
        pixels = np.array(images, float)
        across, down = (np.abs(np.diff(pixels, axis=axis)).mean(axis=(1, 2)) for axis in (2, 1))
        return np.column_stack([1e-3 * across / down, 1e6 * pixels[:, 0, 0], np.ones(len(pixels))])

    (images, labels), (new_images, new_labels) = (textures(2, 30, seed=seed) for seed in (0, 1))
    model = ImageClassifier(FunctionTransformer(measure), classifier).fit(images, labels)
    assert model.score(new_images, new_labels) > 0.95


def test_the_worked_case_of_naive_bayes():
    counts = np.array([[1, 6, 2, 1, 0, 0, 0, 1], [0, 4, 0, 1, 4, 5, 3, 2]])
    images = [np.repeat(np.eye(8), row, axis=0) for row in counts]
    words = BagOfWords(vocabulary=np.eye(8), weighting="counts")
    model = ImageClassifier(words, "bayes").fit(images, ["A", "B"])
    likelihoods = (counts + 0.01) @ model.classifier_.feature_log_prob_.T
    assert_allclose(likelihoods, [[-14.58, -37.48], [-94.06, -32.41]], atol=0.005)
    assert_array_equal(model.predict(images), ["A", "B"])


@pytest.mark.parametrize("features", ["fisher", "vlad", "spm", "hog", "lbp", "gist", "textons"])
def test_each_preset_of_features_learns_and_saves(features, tmp_path):
    model = ImageClassifier(features).fit(IMAGES, LABELS)
    save(model, tmp_path / "m")
    assert load(tmp_path / "m").score(*textures(3, 5, seed=1)) == 1


@pytest.mark.parametrize(
    ("side", "is_flat"), [(1, True), *product([12, 28, 100, 900], [False, True])]
)
def test_auto_tells_colours_apart_at_any_size(side, is_flat):
    def tinted(seed):
        generator = np.random.default_rng(seed)
        grey = (
            np.full((side, side), 128)
            if is_flat
            else texture(generator, side, side, generator.uniform(0, 3))
        )
        tint = [(25, -13, 0), (-25, 13, 0)][seed % 2]  # Of one brightness.
        return np.clip(grey[..., None] + np.array(tint) + generator.integers(-9, 9), 0, 255).astype(
            "u1"
        )

    model = ImageClassifier().fit([tinted(seed) for seed in range(8)], [0, 1] * 4)
    assert model.score([tinted(seed) for seed in range(8, 16)], [0, 1] * 4) == 1
    assert "8 colour images" in model.choice_
    assert ("HOG" in model.choice_) == (side < 50)


@pytest.mark.parametrize("size", [(28, 28), (60, 60)])
def test_a_class_of_two_images_beside_a_large_one(size):
    (images, labels), (new_images, new_labels) = (textures(2, 100, size, seed) for seed in (0, 1))
    assert ImageClassifier().fit(images[:102], labels[:102]).score(new_images, new_labels) > 0.95


def test_large_training_sets_are_kept_in_bytes(monkeypatch, tmp_path):
    plain = ImageClassifier().fit(IMAGES, LABELS)
    monkeypatch.setattr("sightkit.tasks.classifier.estimator._MOST_FLOATS", 1)
    compressed = ImageClassifier()
    assert (compressed.fit_held_out(IMAGES, LABELS).predicted == LABELS).all()
    save(compressed, tmp_path / "m")
    assert compressed.scaler_.method == "bytes"
    assert_allclose(
        load(tmp_path / "m").decision_function(NEW_IMAGES),
        plain.decision_function(NEW_IMAGES),
        atol=0.05,
    )


@pytest.mark.parametrize("classifier", ["auto", "svm", "knn", "forest"])
def test_tags(classifier, tmp_path):
    def tagged(seed):
        images, labels = textures(2, 16, seed=seed)
        images = [image // 2 if i % 2 else image for i, image in enumerate(images)]
        return images, [
            ["all"] + ["dark"] * (i % 2) + ["level"] * int(c) for i, c in enumerate(labels)
        ]

    features = sightkit.CombinedFeatures([LBP(), sightkit.ColorHistogram(3)])
    tune = classifier != "forest"  # Forty forests would take long.
    save(ImageClassifier(features, classifier, tune=tune).fit(*tagged(0)), tmp_path / "m")
    model, (images, tags) = load(tmp_path / "m"), tagged(1)
    assert model.predict(images) == tags
    assert model.score(images, tags) == 1
    assert_array_equal(model.predict_proba(images) > 0.5, model.decision_function(images) > 0)


def test_tags_as_a_matrix():
    matrix = np.eye(3, dtype=int)[LABELS]
    assert_array_equal(ImageClassifier("lbp").fit(IMAGES, matrix.tolist()).predict(IMAGES), matrix)
    table = pd.DataFrame(matrix, columns=["a", "b", "c"])
    assert ImageClassifier("lbp").fit(IMAGES, table).score(IMAGES, table[["c", "a", "b"]]) == 1


@pytest.mark.parametrize("classifier", PRESETS)
def test_tuning_extracts_features_once(classifier):
    def measure(images):
        seen.extend(images)
        return LBP().transform(images)

    seen = []
    model = ImageClassifier(FunctionTransformer(measure), classifier, tune=True).fit(IMAGES, LABELS)
    tuning = model.tuning_
    assert len(seen) == len(IMAGES)
    assert model.classifier_.get_params()[tuning["parameter"]] == tuning["best"]
    assert tuning["scores"][tuning["values"].index(tuning["best"])] == max(tuning["scores"])


def test_groups_keep_a_specimen_on_one_side():
    specimens, _ = textures(1, 30, (32, 32), noise=2)
    images, groups = np.repeat(specimens, 3, axis=0), np.repeat(np.arange(30), 3)
    model = ImageClassifier("tiny")  # The labels mean nothing, so only copies can give them away.
    mixed, apart = (model.fit_held_out(images, groups % 2, g).predicted for g in (None, groups))
    assert np.mean(mixed == groups % 2) > 0.9
    assert np.mean(apart == groups % 2) < 0.75


def test_the_cache_is_used_until_a_file_changes(tmp_path, monkeypatch):
    paths = [tmp_path / f"{i}.png" for i in range(len(IMAGES))]
    for path, image in zip(paths, IMAGES, strict=True):
        Image.fromarray(image).save(path)
    expected = ImageClassifier("vlad").fit(paths, LABELS).predict_proba(paths)
    with caching(tmp_path / "cache"):
        ImageClassifier("vlad").fit(paths, LABELS)
        with monkeypatch.context() as patch:
            patch.setattr(sightkit.VLAD, "_local_features", None)
            model = ImageClassifier("vlad").fit(paths, LABELS)
            assert_array_equal(model.predict_proba(paths), expected)
        next((tmp_path / "cache").glob("*.npy")).write_bytes(b"damaged")
        Image.fromarray(IMAGES[-1]).save(paths[0])
        assert_array_equal(model.predict(paths), [2, *LABELS[1:]])
        assert_array_equal(model.predict(IMAGES), LABELS)


def test_inside_scikit_learns_tools():
    union = FeatureUnion([("lbp", LBP()), ("hog", HOG()), ("words", sightkit.VLAD(DenseSIFT(), 4))])
    search = GridSearchCV(
        make_pipeline(union, LinearSVC()), {"featureunion__hog__cell_size": [8, 16]}, cv=2
    )
    assert search.fit(IMAGES, LABELS).score(NEW_IMAGES, NEW_LABELS) == 1
    curve = learning_curve(ImageClassifier("hog"), IMAGES, LABELS, train_sizes=[1.0], cv=2)
    assert curve[2].min() == 1


def test_tags_may_be_arrays_and_neighbours_keep_one_copy_of_the_rows(tmp_path):
    tags = [np.array(["all", "even"] if label % 2 == 0 else ["all"]) for label in LABELS]
    model = ImageClassifier("lbp", "knn").fit(IMAGES, tags)
    rows, matrix = model.features_.transform(IMAGES), [[1, 1 - label % 2] for label in LABELS]
    each = PerLabel(model.classifier_.classifier).fit(rows, np.array(matrix))
    save(model, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 1.5 * rows.nbytes + 4000
    assert_allclose(
        load(tmp_path / "m").predict_proba(NEW_IMAGES),
        each.predict_proba(model.features_.transform(NEW_IMAGES)),
    )


def test_groups_keep_copies_from_choosing_one_neighbour():
    images, labels = textures(2, 30, (24, 24))
    labels = np.where(np.arange(60) % 5 == 0, 1 - np.array(labels), labels)
    model, twice = ImageClassifier("lbp", "knn"), (images * 2, np.tile(labels, 2))
    assert model.fit(*twice).classifier_.n_neighbors == 1
    assert model.fit(*twice, groups=np.arange(120) % 60).classifier_.n_neighbors > 1
