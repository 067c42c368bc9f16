import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import sightkit
from sightkit import (
    SVC,
    BagOfWords,
    DenseSIFT,
    ImageClassifier,
    KMeans,
    KNeighborsClassifier,
    LinearSVC,
    load,
    save,
)
from tests.matrices import blobs
from tests.pictures import textures
from tests.programs import run_python

X, Y = blobs(90, 5, 3)
IMAGES, LABELS = textures(3, 5)


@pytest.mark.parametrize(
    ("model", "data", "labels", "method"),
    [
        (KMeans(4, init=X[:4].tolist()), X, None, "predict"),
        (KNeighborsClassifier(algorithm="cells"), X, np.column_stack([Y, Y > 0]), "predict"),
        (SVC(probability=True), X, Y, "predict_proba"),
        (SVC(), X, np.array(["é", "b", "=c"], object)[Y], "predict"),
        (SVC(kernel="linear", class_weight={0: 2}), X, Y, "decision_function"),
        (LinearSVC(probability=True), X, Y, "predict_proba"),
        (RandomForestClassifier(5), X, Y, "predict_proba"),
        (SVC(), X, Y > 0, "predict"),
        (BagOfWords(DenseSIFT(5, (4, 6)), 9, weighting="tfidf"), IMAGES, None, "transform"),
        (ImageClassifier(), IMAGES, LABELS.astype(str), "predict_proba"),
    ],
)
def test_a_model_comes_back_the_same(model, data, labels, method, tmp_path):
    expected = getattr(model.fit(data, labels), method)(data)
    save(model, tmp_path / "m")
    for copy in (
        load(tmp_path / "m"),
        load(tmp_path / "m", mmap=True),
        pickle.loads(pickle.dumps(model)),
    ):
        assert repr(copy) == repr(model)
        assert_array_equal(getattr(copy, method)(data), expected, strict=True)


def test_a_foreign_object_is_refused_by_name(tmp_path):
    model = ImageClassifier(classifier=LogisticRegression()).fit(IMAGES, LABELS)
    with pytest.raises(ValueError, match=r"model\.classifier: sklearn.*LogisticRegression"):
        save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_whole(failure, tmp_path, monkeypatch):
    def fail(_arrays, path, _metadata):
        path.write_bytes(b"half")
        raise failure

    save(KMeans(2).fit(X), tmp_path / "m")
    monkeypatch.setattr("sightkit.io.models.save_file", fail)
    with pytest.raises(type(failure)):
        save(KMeans(3).fit(X), tmp_path / "m")
    assert load(tmp_path / "m").n_clusters == 2
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_file_size_limit_leaves_the_old_file_whole(tmp_path):
    pytest.importorskip("resource")
    save(KMeans(2).fit(X), tmp_path / "m")
    code = f"""
        import resource, numpy as np, sightkit
        model = sightkit.KMeans(50).fit(np.eye(300))
        sightkit.save
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        sightkit.save(model, {str(tmp_path / "m")!r})
    """
    assert "OSError: cannot write" in run_python(code).stderr
    assert load(tmp_path / "m").n_clusters == 2
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_saved_file_has_ordinary_permissions_and_follows_links(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "link").symlink_to("m")
    save(KMeans(2).fit(X), tmp_path / "link")
    assert (tmp_path / "m").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda meta, _: meta.pop("format"), "not a sightkit model"),
        (lambda meta, _: meta.update(format_version="99"), "format version 99"),
        (lambda meta, _: meta.update(model="[" * 100_000), "damaged"),
        (lambda meta, _: meta.update(model=json.dumps([1])), "no estimator"),
        (
            lambda meta, _: meta.update(model=meta["model"].replace("SVC", "save")),
            "no model called",
        ),
        (
            lambda meta, _: meta.update(model=meta["model"].replace("n_iter_", "__class__", 1)),
            "fitted",
        ),
        (lambda _, arrays: arrays.pop("model.intercept_"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    save(SVC().fit(X, Y), path := tmp_path / "m")
    with safe_open(path, "numpy") as file:
        metadata, arrays = file.metadata(), load_file(path)
    change(metadata, arrays)
    save_file(arrays, path, metadata)
    with pytest.raises(ValueError, match=message):
        load(path)


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_cut_file_is_refused(kept, tmp_path):
    save(SVC().fit(X, Y), path := tmp_path / "cut.model")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut\.model is not a sightkit model, or is damaged"):
        sightkit.load(path)


@pytest.mark.parametrize("value", [0, 10**6])
def test_a_tree_that_would_loop_or_stray_is_refused(value, tmp_path):
    model = DecisionTreeClassifier().fit(X, Y)
    model.tree_.children_right[0] = value
    save(model, tmp_path / "m")
    with pytest.raises(ValueError, match="nodes disagree"):
        load(tmp_path / "m")
