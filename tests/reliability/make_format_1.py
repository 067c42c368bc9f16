"""Makes the files of format_1/ that are missing: python -m tests.reliability.make_format_1

They stand for the models that users have saved. A file that exists is never made again: if it no
longer loads or answers as it did, the code is at fault.
"""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.ensemble import RandomForestClassifier

import sightkit as sk
from tests.pictures import boxed_shapes, figure, patchwork, picture, textures

FOLDER = Path(__file__).with_name("format_1")
_PICTURES = {
    "texture": lambda: picture(5, 40, 48, color=True),
    "scene": lambda: boxed_shapes(1, seed=9, sides=(30, 40))[0][0],
    "figure": lambda: figure(np.random.default_rng(9))[0][::2, ::2],
}
_ROWS = np.sin(np.arange(96.0) ** 2).reshape(24, 4) + 1
_QUERIES, _CLASSES = _ROWS[:4, ::-1], _ROWS[:, :3].argmax(axis=1)
_MAPS = np.sin(np.arange(300.0) ** 2).reshape(3, 10, 10)


def answers(model):
    """What a model gives for fixed inputs, as one vector."""
    texture, scene, pose = (FOLDER / f"{name}.png" for name in _PICTURES)
    match model:
        case sk.DeepFeatures() | sk.DeepPatches():  # Their files only name a network.
            parts = [model.size == 112]
        case sk.WindowDetector() | sk.ExemplarDetector():
            found = model.predict([scene], None)[0][:1]
            parts = [found.boxes, found.scores, np.searchsorted(model.classes_, found.labels)]
            parts += [] if found.masks is None else [found.masks.mean(axis=(1, 2))]
        case sk.KeypointSIFT():  # Its places are OpenCV's.
            parts = [model.extract(scene).descriptors.shape[1]]
        case sk.ImageIndex():
            found = model.search(texture, 1)
            parts = [len(found), *(np.append(one.homography, one.id == 2) for one in found)]
        case sk.Segmenter():
            parts = [model.predict_proba([texture])[0].mean(axis=(0, 1))]
        case sk.PoseEstimator():
            parts = [model.predict([pose])]
        case sk.PictorialStructure():
            parts = model.infer(_MAPS)
        case sk.ImageClassifier() | sk.CNNClassifier():
            parts = [_chances(model, [texture]), len(model.predict([texture]))]
        case sk.NearestNeighbors():
            parts = model.kneighbors(_QUERIES)
        case sk.KMeans():
            parts = [model.transform(_QUERIES), model.predict(_QUERIES)]
        case sk.SVC() | sk.LinearSVC():
            rows = _QUERIES @ _ROWS.T if getattr(model, "kernel", "") == "precomputed" else _QUERIES
            parts = [model.decision_function(rows), _chances(model, rows), model.predict(rows)]
        case sk.KNeighborsClassifier() | sk.GaussianMixture():
            parts = [model.predict_proba(_QUERIES), model.predict(_QUERIES)]
        case _ if hasattr(model, "transform"):
            parts = [model.transform([texture])]
        case _:
            local = model.extract(texture)
            parts = [local.xy[:3], local.descriptors[:1]]
    return np.concatenate([np.ravel(part) for part in parts], dtype=float)


def _chances(model, inputs):
    return model.predict_proba(inputs) if hasattr(model, "predict_proba") else []


def _on_rows(model, rows=_ROWS):
    return model.fit(rows, _CLASSES)


def _on_textures(model, tags=False):
    images, labels = textures(3, 6, (40, 48))
    names = np.array(["flat", "rising", "falling"])[labels].tolist()
    return model.fit(images, [[name, "all"] for name in names] if tags else names)


def _on_shapes(model):
    return model.fit(*boxed_shapes(8, sides=(30, 40)))


def _on_outlines(model):
    images, boxes, _ = boxed_shapes(3, sides=(30, 40))
    return model.fit(images, boxes, masks=[[image == 230] for image in images])


def _on_patchwork(model):
    return model.fit(*zip(*(patchwork(seed, 48, 64, 24) for seed in range(2)), strict=True))


def _on_figures(model):
    images, points = zip(*map(figure, np.random.default_rng(0).spawn(10)), strict=True)
    return model.fit([image[::2, ::2] for image in images], np.array(points) / 2, names="abc")


def _on_layouts(model):
    return model.fit(_ROWS.reshape(16, 3, 2) + np.array([[0, 0], [3, 0], [3, 4]]))


def _on_pictures(index):
    index.fit([picture(seed, 40, 48, color=True) for seed in range(3, 7)])
    index.remove(0)
    return index


def _classifier(features, name, tags=False, **options):
    return _on_textures(sk.ImageClassifier(features, name, **options), tags)


def _words(**options):
    return sk.BagOfWords(sk.DenseSIFT(), 4, random_state=0, **options)


def _fisher():
    options = {"pca": 4, "position": True, "occupancy": 0.2, "random_state": 0}
    return sk.FisherVector(sk.DenseSIFT(), 2, **options)


def _without_some(index):
    index.remove([1, 5])
    return index


RECIPES = {
    "BagOfWords": lambda: _on_textures(_words(levels=1, weighting="tfidf", coding="soft")),
    "CNNClassifier": lambda: _on_textures(sk.CNNClassifier(size=2, epochs=3)),
    "ColorHistogram": lambda: _on_textures(sk.ColorHistogram(2, levels=1)),
    "CombinedFeatures": lambda: _on_textures(sk.CombinedFeatures([_words(), sk.LBP(4)], [1, 2])),
    "DeepFeatures": lambda: sk.DeepFeatures(size=112),
    "DeepPatches": lambda: sk.DeepPatches(size=112),
    "DenseSIFT": lambda: sk.DenseSIFT(5, (3, 4)),
    "ExemplarDetector": lambda: _on_outlines(sk.ExemplarDetector()),
    "FisherVector": lambda: _on_textures(_fisher()),
    "GIST": lambda: _on_textures(sk.GIST(16, scales=2, orientations=3, grid=2)),
    "GaussianMixture": lambda: _on_rows(sk.GaussianMixture(2, random_state=0)),
    "HOG": lambda: _on_textures(sk.HOG(20, 4)),
    "ImageClassifier": lambda: _classifier(_words(), "svm", tune=True),
    "ImageClassifier-bayes": lambda: _classifier(sk.LBP(4), "bayes"),
    "ImageClassifier-counts": lambda: _classifier(_words(), "bayes"),
    "ImageClassifier-forest": lambda: _classifier(sk.LBP(4), RandomForestClassifier(2)),
    "ImageClassifier-linear": lambda: _classifier(_fisher(), "linear", tags=True),
    "ImageClassifier-tags": lambda: _classifier(sk.TinyImage(3), "knn", tags=True),
    "ImageIndex": lambda: _on_pictures(sk.ImageIndex(sk.Patches(4, 3), n_words=20)),
    "KMeans": lambda: _on_rows(sk.KMeans(3, random_state=0)),
    "KNeighborsClassifier": lambda: _on_rows(sk.KNeighborsClassifier(3, weights="distance")),
    "KeypointSIFT": sk.KeypointSIFT,
    "LBP": lambda: _on_textures(sk.LBP(method="uniform")),
    "LinearSVC": lambda: _on_rows(sk.LinearSVC(probability=True)),
    "NearestNeighbors": lambda: _without_some(_on_rows(sk.NearestNeighbors(n_neighbors=2))),
    "NearestNeighbors-cells": lambda: _on_rows(sk.NearestNeighbors(algorithm="cells")),
    "NearestNeighbors-lsh": lambda: _on_rows(sk.NearestNeighbors(algorithm="lsh")),
    "NearestNeighbors-tangent": lambda: _on_rows(sk.NearestNeighbors(metric="tangent")),
    "PartDetector": lambda: _on_shapes(sk.PartDetector(n_parts=2)),
    "Patches": lambda: _on_textures(sk.Patches(3, 4)),
    "PictorialStructure": lambda: _on_layouts(sk.PictorialStructure()),
    "PictorialStructure-constellation": lambda: _on_layouts(sk.PictorialStructure("constellation")),
    "PoseEstimator": lambda: _on_figures(sk.PoseEstimator(n_types=2)),
    "SVC": lambda: _on_rows(sk.SVC(probability=True)),
    "SVC-linear": lambda: _on_rows(sk.SVC(kernel="linear", multi_class="ovr", probability=True)),
    "SVC-precomputed": lambda: _on_rows(
        sk.SVC(kernel="precomputed", probability=True), _ROWS @ _ROWS.T
    ),
    "Segmenter": lambda: _on_patchwork(sk.Segmenter(_words(), region_size=10)),
    "Superpixels": lambda: sk.Superpixels(20, sk.Textons((1,))),
    "Textons": lambda: sk.Textons((1, 2), 8),
    "TinyImage": lambda: _on_textures(sk.TinyImage(3, color=True)),
    "VLAD": lambda: _on_textures(sk.VLAD(sk.Patches(3), 2, random_state=0)),
    "WindowDetector": lambda: _on_shapes(sk.WindowDetector()),
}


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, make in _PICTURES.items():
        if not (path := FOLDER / f"{name}.png").exists():
            Image.fromarray(make()).save(path)
    listing = FOLDER / "answers.json"
    expected = json.loads(listing.read_text()) if listing.exists() else {}
    for name, make in RECIPES.items():
        if not (path := FOLDER / f"{name}.sightkit").exists():
            sk.save(model := make(), path)
            expected[name] = answers(model).round(4).tolist()
            lines = [f"{json.dumps(key)}: {expected[key]}" for key in sorted(expected)]
            listing.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
