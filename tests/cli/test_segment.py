import csv
import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import sightkit
from tests.annotations import write
from tests.pictures import patchwork

pytest.importorskip("skimage")

COLOURS = np.uint8([[10, 200, 30], [250, 0, 0], [0, 0, 90]])
NAMES = ["=grass", "brick", "water"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("masks")
    for seed, split in enumerate(["train"] * 3 + ["test"] * 2):
        image, mask = patchwork(seed)
        for folder, pixels in [("images", image), ("masks", COLOURS[mask // 3])]:
            (root / split / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / split / folder / f"{seed}.png")
    rows = (f"{name},{r},{g},{b}\n" for name, (r, g, b) in zip(NAMES, COLOURS, strict=True))
    write(root / "class_dict.csv", "".join(rows))
    model = sightkit.Segmenter().fit(**sightkit.datasets.load_masks(root).for_training())
    sightkit.save(model, root / "model")
    return root


def test_train_skips_a_bad_image_and_scores_as_evaluate_does(cli, root, tmp_path):
    data, model = shutil.copytree(root, tmp_path / "data"), tmp_path / "m"
    (data / "train/images/0.png").write_bytes(b"damaged")
    result = cli("train", data, "-o", model, "--task", "segment", "--test", data, "--json")
    scores = json.loads(result.out)
    assert "0.png" in result.err
    assert (scores["training_images"], scores["images"]) == (2, 2)
    assert scores["pixel_accuracy"] > 0.9
    assert [one["label"] for one in scores["classes"]] == NAMES
    assert json.loads(cli("evaluate", model, data, "--json").out).items() <= scores.items()
    assert f"mean IoU {scores['mean_iou']:.1%}" in cli("evaluate", model, data).out
    assert json.loads(cli("info", model, "--json").out)["labels"] == NAMES


def test_predict_writes_palette_masks_and_overlays(cli, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = root / "test/images/3.png"
    result = cli("predict", root / "model", image, "--format", "csv", "--draw", "drawn")
    (labels,) = sightkit.load(root / "model").predict([image])
    with Image.open("predicted-masks/3.png") as mask:
        assert_array_equal(mask, labels)
        assert_array_equal(mask.convert("RGB"), COLOURS[labels])
    rows = list(csv.DictReader(result.out.splitlines()))
    assert {row["label"] for row in rows} == {"'=grass", "brick", "water"}
    assert all(int(row["pixels"]) == np.sum(labels == int(row["class"])) for row in rows)
    blend = sightkit.read_image(image) / 2 + COLOURS[labels] / 2
    assert abs(sightkit.read_image("drawn/3.png") - blend)[60:].max() <= 1


@pytest.mark.parametrize("folder", ["images", "masks"])
def test_predict_replaces_only_its_own_masks(cli, root, tmp_path, folder):
    data = shutil.copytree(root / "test", tmp_path / "test")
    before = {path: path.read_bytes() for path in data.rglob("*.png")}
    for _ in range(2):
        result = cli("predict", root / "model", data / "images", "-o", data / folder)
        assert "Saved 2 masks" in result.err
    assert all(path.read_bytes() == content for path, content in before.items())
    assert {path.name for path in data.rglob("*.png") if path not in before} == {
        "3-2.png",
        "4-2.png",
    }


@pytest.mark.parametrize(
    ("change", "suffix", "cause"),
    [
        (lambda mask: mask.crop((0, 0, 50, 40)), ".png", "is 50 × 40 pixels"),
        (lambda mask: mask.rotate(5, Image.Resampling.BILINEAR), ".png", "antialiased"),
        (lambda mask: mask, ".jpg", "is a JPEG"),
    ],
)
def test_a_bad_mask_is_named(refusal, root, tmp_path, change, suffix, cause):
    path = shutil.copytree(root, tmp_path / "data") / "train/masks/1.png"
    changed = change(Image.fromarray(sightkit.read_image(path)))
    path.unlink()
    changed.save(path.with_suffix(suffix))
    message = refusal(tmp_path, "train data -o m --task segment")
    assert f"1{suffix}" in message
    assert cause in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train test/masks -o m --task segment", "found no masks"),
        ("train . -o m --task segment --features hog", "features"),
        ("train . -o m --task segment --tune", "--tune"),
        ("predict model test/images -o model", "--output needs a folder"),
    ],
)
def test_refusals(refusal, root, arguments, message):
    assert message in refusal(root, arguments)
