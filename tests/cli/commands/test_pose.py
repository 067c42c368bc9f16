import csv
import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import sightkit
from tests.annotations import keypoints_text, write
from tests.pictures import figure

NAMES = ["=head", "hip", "foot"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, generator = tmp_path_factory.mktemp("poses"), np.random.default_rng(0)
    (root / "images").mkdir()
    for split, count in [("train", 16), ("test", 4)]:
        pictures, poses = zip(*(figure(generator) for _ in range(count)), strict=True)
        files, poses = [f"{split}{number}.png" for number in range(count)], np.array(poses)
        for name, pixels in zip(files, pictures, strict=True):
            Image.fromarray(pixels).save(root / "images" / name)
        cycle = [[1, 2], [2, 3], [3, 1]]
        text = keypoints_text(files, poses.tolist(), keypoints=NAMES, skeleton=cycle)
        write(root / f"{split}.json", text)
    Image.fromarray(np.hstack(pictures[:2])).save(root / "images/pair.png")
    poses[1, :, 0] += 112
    text = keypoints_text(["pair.png"] * 2, poses[:2, ::-1].tolist(), keypoints=NAMES[::-1])
    write(root / "pair.json", text)
    write(root / "short.json", keypoints_text(files, poses[:, :2].tolist()))
    data = sightkit.datasets.load_keypoints(root)
    sightkit.save(
        sightkit.PoseEstimator().fit(data.images, data.keypoints, names=NAMES), root / "model"
    )
    return root


def test_train_skips_bad_images_and_scores(cli, root, tmp_path):
    data = shutil.copytree(root, tmp_path / "data")
    (data / "images/train0.png").unlink()
    for name in ("train1.png", "test0.png"):
        (data / "images" / name).write_bytes(b"damaged")
    result = cli("train", data, "-o", tmp_path / "m", "--task", "pose", "--test", data, "--json")
    scores = json.loads(result.out)
    assert (scores["poses"], scores["poses_scored"], len(scores["skipped"])) == (14, 3, 1)
    assert scores["PCK"] > 0.8
    assert all(name in result.err for name in ("train0.png", "train1.png", "test0.png"))
    facts = json.loads(cli("info", tmp_path / "m", "--json").out)
    assert (facts["keypoints"], len(facts["skeleton"]), facts["poses"]) == (NAMES, 2, 14)


def test_evaluate_tells_instances_apart_and_matches_names(cli, root):
    scores = json.loads(cli("evaluate", root / "model", root / "pair.json", "--json").out)
    assert (scores["poses_scored"], scores["images"]) == (2, 1)
    assert [one["name"] for one in scores["keypoints"]] == NAMES
    assert scores["PCK"] > 0.8
    assert f"PCK: {scores['PCK']:.1%}" in cli("evaluate", root / "model", root / "pair.json").out


def test_predict_in_each_format(cli, root, tmp_path):
    image = root / "images/test0.png"
    (pose,) = sightkit.load(root / "model").predict([image])
    (entry,) = json.loads(cli("predict", root / "model", image, "--format", "json").out)
    assert_allclose(np.reshape(entry["keypoints"], (3, 3)), np.c_[pose, np.ones(3)], atol=1e-3)
    shown = cli("predict", root / "model", image, "--format", "csv").out
    rows = list(csv.DictReader(shown.splitlines()))
    assert [row["keypoint"] for row in rows] == ["'=head", "hip", "foot"]
    assert_allclose([[float(row["x"]), float(row["y"])] for row in rows], pose, atol=1e-3)
    assert len(cli("predict", root / "model", image, "--draw", tmp_path).out.splitlines()) == 4
    assert np.ptp(sightkit.read_image(tmp_path / "test0.png"), axis=2).any()


def test_an_image_that_is_too_small(cli, root, tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "dot.png")
    result = cli("predict", root / "model", tmp_path, "--format", "json", "--draw", tmp_path / "o")
    assert json.loads(result.out) == []
    assert "dot.png is too small" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train . -o m --task pose --min-size 30", "--min-size does not apply to --task pose"),
        ("train . -o m --task pose --test short.json", "has 2 keypoints, but the model has 3"),
        ("train images -o m --task pose", "found no keypoints"),
        ("train train.json -o m", "use --task pose"),
        ("evaluate model . --protocol coco", "does not apply to model (PoseEstimator)"),
    ],
)
def test_an_error_is_one_line(arguments, message, refusal, root):
    assert message in refusal(root, arguments)
