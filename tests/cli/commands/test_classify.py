import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import sightkit
from sightkit.cli.commands.demo import write_tiles
from sightkit.cli.overlap import group_copies
from sightkit.datasets import LabelledImages
from tests.pictures import textures, write_folders

NAMES = np.array(["=1+1", "[bold] café", "plain"])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for seed, split in enumerate(["train", "test"]):
        images, labels = textures(3, 6, seed=seed)
        write_folders(root / split, images, NAMES[labels])
    data = sightkit.datasets.load_folders(root / "train")
    sightkit.save(sightkit.ImageClassifier().fit(data.images, data.labels), root / "model")
    return root


def test_train_with_a_test_folder(cli, root, tmp_path):
    result = cli("train", root / "train", "-o", tmp_path / "m", "--test", root / "test")
    assert result.code == 0
    assert "Test accuracy: 100.0% of 18 images" in result.out
    assert "[bold] café" in result.out
    assert sightkit.load(tmp_path / "m").classes_.tolist() == sorted(NAMES)


def test_train_estimates_without_one(cli, root, tmp_path):
    scores = json.loads(cli("train", root / "train", "-o", tmp_path / "m", "--json").out)
    assert (scores["scored_on"], scores["images"], scores["accuracy"]) == ("held-out", 18, 1)


def test_evaluate_weighs_classes_and_names_unknown_ones(cli, root, tmp_path):
    shutil.copytree(root / "test/plain", tmp_path / "PLAIN")
    write_folders(tmp_path, textures(1, 2)[0], ["new"] * 2)
    result = cli("evaluate", root / "model", tmp_path, "--json")
    scores = json.loads(result.out)
    assert (scores["accuracy"], scores["balanced_accuracy"]) == (0.75, 0.5)
    assert "count as wrong: new" in result.err


def test_broken_images_are_skipped_and_change_nothing(cli, root, tmp_path):
    data = shutil.copytree(root / "train", tmp_path / "data")
    (data / "plain/cut.png").write_bytes(next(data.glob("plain/*")).read_bytes()[:300])
    (data / "plain/gone.jpg").symlink_to("nowhere")
    (data / "only broken").mkdir()
    (data / "only broken/empty.JPG").touch()
    results = [
        cli("train", data, "-o", tmp_path / "m"),
        cli("evaluate", tmp_path / "m", data),
        cli("predict", tmp_path / "m", data),
    ]
    for result in results:
        assert result.code == 0
        assert all(name in result.err for name in ("cut.png", "gone.jpg", "empty.JPG"))
    clean, skipped = (
        cli("predict", m, root / "test").out for m in (root / "model", tmp_path / "m")
    )
    assert clean == skipped


def test_predict_formats(cli, root):
    rows = json.loads(cli("predict", root / "model", root / "test", "--format", "json").out)
    assert [row["label"] for row in rows] == [name for name in sorted(NAMES) for _ in range(6)]
    assert all(1 / 3 < row["confidence"] <= 1 for row in rows)
    one = rows[0]["image"]
    table = list(
        csv.reader(cli("predict", root / "model", one, "--format", "CSV").out.splitlines())
    )
    assert table == [["image", "label", "confidence"], [one, "'=1+1", str(rows[0]["confidence"])]]
    assert cli("predict", root / "model", one).out.splitlines()[1].startswith(one)


def test_names_cannot_steer_the_terminal(cli, root, tmp_path):
    shutil.copy(next(root.glob("test/plain/*")), tmp_path / "\x1b[2J.png")
    assert r"\x1b[2J.png" in cli("predict", root / "model", tmp_path).out


def test_info(cli, root):
    assert json.loads(cli("info", root / "model", "--json").out)["classes"] == sorted(NAMES)
    assert "instruction set" in cli("info").out
    assert cli("--version").out.split() == ["sightkit", sightkit.__version__]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent -o m", "absent: No such file"),
        ("train one -o m", "only one class, 'a'"),
        ("train {root}:val -o m", "no split 'val'; name one of test, train"),
        ("train {root}/train -o absent/m", "absent/m: cannot write"),
        ("train {root}/train -o one", "one: cannot write over a folder"),
        ("train {root}/train -o m --test absent", "absent: No such file"),
        ("train {root}/train -o m --features surf", "features must be one of"),
        ("evaluate one/a/0000.png one", "not a sightkit model"),
        ("predict {root}/model absent.jpg", "absent.jpg: No such file"),
        ("predict {root}/train {root}/model", "give the model's file first"),
        ("predict {root}/model {root}/model", "none of the images could be read"),
    ],
)
def test_an_error_is_one_line(arguments, message, cli, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path / "one", textures(1, 2)[0], ["a"] * 2)
    result = cli(*(word.format(root=root) for word in arguments.split()))
    assert (result.code, result.out) == (1, "")
    assert result.err.splitlines()[-1].startswith("error: ")
    assert message in result.err.splitlines()[-1]
    assert not (tmp_path / "m").exists()


def test_a_terminal_shows_progress(root, tmp_path):
    terminal, child_end = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "sightkit", "train", root / "train", "-o", tmp_path / "m"]
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, stdout=child_end, stderr=child_end, env=environment):
        os.close(child_end)
        shown = b""
        while b"Held-out" not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert b"Describing images" in shown


def test_demo(cli, tmp_path):
    result = cli("demo", "--report", tmp_path / "demo.html")
    assert "Visual words" in (tmp_path / "demo.html").read_text("utf-8")
    assert float(result.out.split("Test accuracy: ")[1].split("%")[0]) > 85


def test_the_demos_tiles_do_not_overlap(tmp_path):
    write_tiles(tmp_path)
    train, test = ({p.parts[-2:] for p in tmp_path.glob(f"{s}/*/*")} for s in ("train", "test"))
    assert len(train) > 100 < len(test)
    assert not train & test


def test_splits_are_chosen_by_their_role_and_copies_are_reported(cli, root, tmp_path):
    data = shutil.copytree(root, tmp_path / "data")
    shutil.copy(next(data.glob("train/plain/*")), data / "test/plain/again.png")
    result = cli("train", data, "-o", tmp_path / "m", "--test", data, "--features", "lbp", "--json")
    assert (
        json.loads(result.out)["test_images_in_training"],
        json.loads(result.out)["images"],
    ) == (1, 19)
    assert all(
        text in result.err for text in ("the split 'test'", "again.png", "Chose features: lbp")
    )


def test_a_low_confidence_gives_no_label(cli, root):
    def labels(least):
        result = cli(
            "predict", root / "model", root / "test", "--format", "json", "--min-confidence", least
        )
        return {row["label"] for row in json.loads(result.out)}

    assert (labels(0.34), labels(1)) == (set(NAMES), {None})
    assert "(unsure)" in cli("predict", root / "model", root / "test", "--min-confidence", 1).out


def test_tagging_from_a_table_with_tuning_and_a_cache(cli, root, tmp_path):
    rows = [
        f'{path};"{path.parent.name}, any"' if path.parent.name == "plain" else f"{path};other"
        for path in sorted(root.glob("train/*/*"))
    ]
    (table := tmp_path / "tags.csv").write_text("\n".join(["File;Tags", *rows]), "utf-8")
    options = [
        "--task",
        "tag",
        "--features",
        "hog",
        "--tune",
        "--cache",
        tmp_path / "cache",
        "--json",
    ]
    first, second = (
        json.loads(cli("train", table, "-o", tmp_path / "m", *options).out) for _ in "12"
    )
    assert first == second
    assert (first["mean_average_precision"], first["tuning"]["parameter"]) == (1, "C")
    assert "Test mean AP: 100.0%" in cli("evaluate", tmp_path / "m", table).out
    answers = json.loads(
        cli("predict", tmp_path / "m", root / "train/plain", "--format", "json").out
    )
    assert {frozenset(row["tags"]) for row in answers} == {frozenset(["plain", "any"])}
    assert "other" in cli("predict", tmp_path / "m", root / "train", "--format", "csv").out


def test_copies_do_not_flatter_the_estimate(cli, tmp_path):
    images, _ = textures(1, 24, (32, 32), noise=2)
    write_folders(tmp_path / "data", images * 2, np.arange(48) % 2)
    result = cli("train", tmp_path / "data", "-o", tmp_path / "m", "--features", "tiny", "--json")
    assert "24 images are copies" in result.err
    assert json.loads(result.out)["accuracy"] < 0.8


def test_the_data_is_not_overwritten(cli, tmp_path):
    (table := tmp_path / "labels.csv").write_text("a.jpg,x")
    assert "is the data" in cli("train", table, "-o", table).err
    assert table.read_text() == "a.jpg,x"


def test_a_copy_joins_two_groups_and_splits_none():
    images = np.arange(5, dtype=np.uint8)[[0, 1, 1, 3, 4], None, None]
    data = LabelledImages(images, [*"xxxxx"], groups=[*"aabbc"])
    group_copies(data)
    assert len(set(data.groups[:4])) == 1
    assert data.groups[4] != data.groups[0]


def test_classes_that_cannot_be_scored_are_named(cli, tmp_path):
    write_folders(tmp_path / "data", textures(1, 9, (16, 16))[0], [*"aaaabbbb", "rare"])
    result = cli("train", tmp_path / "data", "-o", tmp_path / "m", "--features", "tiny")
    assert "held out and scored: rare" in result.err
