import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from sightkit import BagOfWords, DenseSIFT, ImageClassifier, datasets, load, save
from tests.pictures import textures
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
    assert is_stopped_by_ctrl_c(setup, "c().fit([image] * 20_000, [0, 1] * 10_000)")


def test_scene15(real_data):
    train, test = (datasets.load_folders(real_data("scene15") / s) for s in ("train", "test"))
    model = ImageClassifier("spm").fit(train.images, train.labels)
    assert balanced_accuracy_score(test.labels, model.predict(test.images)) >= 0.81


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
