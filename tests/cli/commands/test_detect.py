import csv
import json
import shutil

import numpy as np
import pytest

import sightkit
from tests.annotations import coco_text, write, write_images, write_voc, write_xml, write_yolo

CLASSES = ["=ring", "cross"]
SIDE = 48


def scenes(prefix, count, seed):
    """A ring and a cross, each in its own half of a noisy picture."""
    generator, items = np.random.default_rng(seed), {}
    y, x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    shapes = [abs(np.hypot(x, y) - 20) < 4, np.minimum(abs(x), abs(y)) < 5]
    for number in range(count):
        pixels, objects = generator.integers(40, 90, (112, 208), np.uint8), []
        for half, kind in enumerate(generator.permutation(2)):
            left, top = (generator.integers(8, 48, 2) + np.array([104 * half, 0])).tolist()
            pixels[top : top + SIDE, left : left + SIDE][shapes[kind]] = 230
            objects.append((CLASSES[kind], (left, top, left + SIDE, top + SIDE)))
        items[f"{prefix}{number}"] = pixels, objects
    return items


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("boxes")
    for seed, (split, count) in enumerate([("train", 10), ("val", 3)]):
        items = scenes(split, count, seed)
        write_voc(root / "voc", split, items)
        write_yolo(root / "yolo/images" / split, root / "yolo/labels" / split, items, CLASSES)
        write(root / f"coco/{split}.json", coco_text(items, CLASSES[::-1]))
        write_images(root / "coco/images", items)
    write(root / "yolo/classes.txt", "\n".join(CLASSES))
    model = sightkit.WindowDetector().fit(
        **sightkit.datasets.load_boxes(root / "voc").for_training()
    )
    sightkit.save(model, root / "model")
    return root


def test_train_with_test_data(cli, root, tmp_path):
    options = ["--task", "detect", "--test", root / "coco", "--protocol", "VOC12", "--json"]
    scores = json.loads(cli("train", root / "yolo", "-o", tmp_path / "m", *options).out)
    assert (scores["boxes"], scores["images"], scores["protocol"]) == (20, 3, "voc12")
    assert scores["AP"] > 0.9
    facts = json.loads(cli("info", tmp_path / "m", "--json").out)
    assert (facts["model"], facts["classes"], facts["boxes"]) == ("PartDetector", CLASSES, 20)


def test_held_out_score_and_parts(cli, root, tmp_path):
    trained = cli("train", root / "voc", "-o", tmp_path / "m", "--task", "detect")
    model, image = sightkit.load(tmp_path / "m"), root / "coco/images/val0.png"
    assert f"AP50: {model.held_out_ap_:.1%} on held-out" in trained.out
    shown = cli("predict", tmp_path / "m", image, "--format", "json", "--draw", tmp_path / "out")
    parts = np.array([entry["parts"] for entry in json.loads(shown.out)])
    parts[..., 2:] += parts[..., :2]
    np.testing.assert_allclose(parts, model.predict([image])[0].parts, atol=0.01)
    assert (sightkit.read_image(tmp_path / "out/val0.png") == 255).all(axis=2).sum() > 4 * SIDE


def test_class_folders_may_have_boxes_too(cli, tmp_path):
    for seed, name in enumerate("ab"):
        write_xml(tmp_path / "in" / name, tmp_path / "in" / name, scenes(name, 3, seed))
    assert cli("train", tmp_path / "in", "-o", tmp_path / "m", "--features", "tiny").code == 0
    assert "use --task detect" in cli("train", tmp_path / "in/a", "-o", tmp_path / "m").err
    options = ["--task", "detect", "--detector", "window", "--json"]
    facts = json.loads(cli("train", tmp_path / "in", "-o", tmp_path / "m", *options).out)
    assert (facts["boxes"], facts["scored_on"]) == (12, "held-out")
    assert facts["AP50"] == sightkit.load(tmp_path / "m").held_out_ap_


def test_train_without_it_skips_bad_images(cli, root, tmp_path):
    data = shutil.copytree(root / "coco", tmp_path / "data")
    (data / "images/train0.png").unlink()
    (data / "images/train1.png").write_bytes(b"damaged")
    options = ["--task", "detect", "--detector", "exemplar", "--min-size", 40]
    result = cli("train", data, "-o", tmp_path / "m", *options)
    assert (result.code, result.out) == (0, "")
    for text in ("train0.png", "train1.png", "16 boxes", "No score was estimated", "--test"):
        assert text in result.err
    model = sightkit.load(tmp_path / "m")
    assert (type(model).__name__, model.min_size) == ("ExemplarDetector", 40)


@pytest.mark.filterwarnings("always:.*are left out")
@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize("layout", ["voc", "coco", "yolo"])
def test_predictions_score_as_evaluate_does(form, layout, cli, root, tmp_path):
    options = ["--format", form, "--min-confidence", 0]
    results = write(
        tmp_path / "r", cli("predict", root / "model", root / "yolo/images", *options).out
    )
    scored = cli("score", root / layout, results, "--json")
    assert "are left out" in scored.err
    evaluated = json.loads(cli("evaluate", root / "model", root / layout, "--json").out)
    assert json.loads(scored.out)["AP"] == pytest.approx(evaluated["AP"], abs=1e-3)
    assert (evaluated["AP50"] > 0.9, evaluated["APl"]) == (True, None)


def test_saved_results_have_the_data_sets_ids(cli, root, tmp_path):
    shown = cli(
        "evaluate", root / "model", root / "coco", "--save-results", tmp_path / "r.json"
    ).out
    entries = json.loads((tmp_path / "r.json").read_text())
    keys = ("image_id", "category_id", "bbox", "score")
    write(tmp_path / "r.json", json.dumps([{key: e[key] for key in keys} for e in entries]))
    assert cli("score", root / "coco", tmp_path / "r.json").out == shown
    assert all(text in shown for text in ("near miss", "AR100", "on 3 images"))


def test_predict_as_a_table_and_as_csv(cli, root, tmp_path):
    write_images(tmp_path, {"flat": (np.zeros((9, 9), np.uint8), [])})
    images = root / "coco/images/val0.png", tmp_path / "flat.png"
    assert "(nothing)" in cli("predict", root / "model", *images).out.splitlines()[-1]
    rows = csv.DictReader(
        cli("predict", root / "model", *images, "--format", "csv").out.splitlines()
    )
    assert {row["label"] for row in rows} == {"'=ring", "cross"}


def test_drawing_replaces_only_earlier_drawings(cli, root, tmp_path):
    for folder in ("in", "in/deeper", "in/out"):
        (tmp_path / folder).mkdir()
        shutil.copy(root / "coco/images/val0.png", tmp_path / folder / "a.png")
    originals = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    for _ in range(2):
        assert (
            cli("predict", root / "model", tmp_path / "in", "--draw", tmp_path / "in/out").code == 0
        )
        drawn = set(tmp_path.rglob("*.png")) - set(originals)
        assert {path.name for path in drawn} == {"a-2.png", "a-3.png", "a-4.png"}
    assert all(path.read_bytes() == content for path, content in originals.items())
    assert np.ptp(sightkit.read_image(min(drawn)), axis=2).any()
    before = min(drawn).read_bytes()
    cli("predict", root / "model", min(drawn), "--draw", tmp_path / "in/out")
    assert min(drawn).read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "train voc -o m --task detect --features auto",
            "--features does not apply to --task detect",
        ),
        ("train voc -o m --task detect --tune", "--tune does not apply"),
        ("train voc -o m --task detect --protocol coco", "without --test"),
        ("train voc -o m --min-size 30", "--min-size does not apply to --task classify"),
        ("train coco/images -o m --task detect", "found no boxes"),
        ("train coco -o m", "use --task detect"),
        ("train coco/train.json -o m", "use --task detect"),
        ("train yolo -o m", "use --task detect"),
        ("train coco/train.json -o coco/train.json --task detect", "is the data"),
        ("evaluate model voc --cache c", "--cache does not apply to model (WindowDetector)"),
        ("evaluate model coco --save-results coco/val.json", "other things than results"),
        ("predict model voc --draw model", "needs a folder"),
        ("score voc absent.json", "absent.json: No such file"),
        ("score voc coco/val.json", "list of results"),
    ],
)
def test_an_error_is_one_line(arguments, message, refusal, root):
    assert message in refusal(root, arguments)
