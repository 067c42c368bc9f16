import html
import json
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sightkit
from sightkit.report.intervals import wilson
from tests.annotations import coco_text, keypoints_text, write, write_images, write_voc
from tests.pictures import boxed_shapes, figure, patchwork, textures, write_folders

NAMES = np.array(["<script>alert(1)<", r"$\x$", "=1+1", '_猫 & "it\'s"'])
PHONE = 360
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two test images are in the wrong folder."""
    root = tmp_path_factory.mktemp("private")
    images, labels = textures(4, 6)
    write_folders(root / "train", images, NAMES[labels])
    model = sightkit.ImageClassifier("spm", tune=True).fit(images, NAMES[labels])
    sightkit.save(model, root / "model")
    images, labels = textures(4, 4, seed=1)
    labels[[0, 4]] = 3
    write_folders(root / "test", images, NAMES[labels])
    return root


class Report:
    def __init__(self, cli, folder, *arguments):
        self.path = folder / "report.html"
        result = cli(*arguments, "--report", self.path, "--json")
        assert result.code == 0, result.err
        self.scores, self.source = json.loads(result.out), self.path.read_text("utf-8")
        self.sections = dict(re.findall("<h2>(.*?)</h2>(.*?)</section>", self.source, re.S))
        self.figures = re.findall("<strong>(.*?)<", self.source)
        self.text = html.unescape(re.sub("<[^>]*>", "\n", self.source))
        assert str(folder.parent) not in self.source
        assert "<script" not in self.source
        assert all(own.startswith("data:") for own in re.findall('src="(.*?)"', self.source))

    def files(self, title):
        return re.findall('class="quiet" title="(.*?)"', self.sections[title])

    def chart_texts(self, title):
        svg = b64decode(re.search('base64,(.*?)"', self.sections[title])[1])
        return [own.text for own in ElementTree.fromstring(svg).findall(".//{*}text")]

    def shows(self, *keys):
        return self.figures == [f"{self.scores[key]:.1%}" for key in keys]


@pytest.fixture
def report(cli, tmp_path):
    return lambda *arguments: Report(cli, tmp_path, *arguments)


def test_a_classifier(cli, report, root):
    page = report("evaluate", root / "model", root / "test")
    assert page.scores == json.loads(cli("evaluate", root / "model", root / "test", "--json").out)
    assert page.shows("accuracy", "balanced_accuracy")
    assert "{:.1%} to {:.1%}".format(*wilson(14 / 16, 16)) in page.text
    assert sorted(page.files("Worst mistakes")) == ["0000.png", "0004.png"]
    assert set(NAMES) <= set(page.text.splitlines()) & set(page.chart_texts("Confusion matrix"))
    assert {"Tuning", "Visual words"} < set(page.sections)
    assert report("evaluate", root / "model", root / "test").source == page.source


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_in_a_browser(report, root, tmp_path):
    """A second page frames the report, and measures it."""
    report("evaluate", root / "model", root / "test")
    probe = """const page = this.contentDocument, images = [...page.images];
        document.body.textContent = JSON.stringify({
            images: images.length, broken: images.filter(image => !image.naturalWidth).length,
            scripts: page.scripts.length, width: page.documentElement.scrollWidth,
            names: [...page.querySelectorAll('td:first-child')].map(cell => cell.innerText)})"""
    frame = f'<iframe src="report.html" width="{PHONE}" onload="{probe}"></iframe>'
    flags = "--headless --no-sandbox --allow-file-access-from-files --disable-background-networking"
    command = [BROWSER, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        [*command, write(tmp_path / "frame.html", frame).as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout, re.S)[1]))
    assert seen["images"] > 10
    assert (seen["broken"], seen["scripts"], set(seen["names"])) == (0, 0, set(NAMES))
    assert seen["width"] <= PHONE


def test_held_out_scores_of_groups_are_less_sure(report, tmp_path):
    write_images(tmp_path, {i: (image, None) for i, image in enumerate(textures(6, 3)[0])})
    rows = [f"{i}.png,{'ab'[i // 3 % 2]},{i // 3}" for i in range(18)]
    table = write(tmp_path / "in.csv", "\n".join(["image,label,group", *rows]))
    page = report("train", table, "-o", tmp_path / "m", "--features", "lbp")
    assert page.shows("accuracy")
    assert "Cross-validated on 18 training images" in page.text
    low, high = map(float, re.search(r"interval: (.*)% to (.*)%", page.text).groups())
    assert high - low > 100 * np.ptp(wilson(page.scores["accuracy"], 18)) + 1


def test_what_flatters_or_spoils_a_score_is_said(report, root, tmp_path):
    test = shutil.copytree(root / "train", tmp_path / "test")
    (test / "=1+1").rename(test / "new")
    write(test / "new/broken.png", b"")
    options = ["--test", test, "--features", "tiny"]
    page = report("train", root / "train", "-o", tmp_path / "m", *options)
    for words in ["flatter the score: 24", "left out: 1", "score 0: new"]:
        assert words in page.text


def test_a_thousand_classes_and_no_score(report, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (2000, 4, 4), np.uint8)
    for split, images in [("train", pixels[:1000]), ("test", pixels[1000:])]:
        write_folders(tmp_path / split, images, range(1000))
    options = ["-o", tmp_path / "m", "--features", "tiny", "--classifier", "knn"]
    assert "There is no score" in report("train", tmp_path / "train", *options).text
    page = report("evaluate", tmp_path / "m", tmp_path / "test")
    assert "The other 976" in page.text
    assert "(all others)" in page.chart_texts("Confusion matrix")
    assert len(page.source) < 600_000


def test_a_tagger(report, tmp_path):
    images, labels = textures(3, 6)
    write_images(tmp_path, {i: (image, None) for i, image in enumerate(images)})
    rows = [f"{i}.png,{NAMES[label]};all" for i, label in enumerate(labels)]
    table = write(tmp_path / "tags.csv", "\n".join(["image,tags", *rows]))
    options = ["-o", tmp_path / "m", "--task", "tag", "--features", "hog"]
    assert report("train", table, *options).shows("mean_average_precision")
    write(table, "\n".join(["image,tags", f"{rows[0]};new", *rows[1:]]))
    page = report("evaluate", tmp_path / "m", table)
    assert page.files("Worst mistakes") == ["0.png"]
    assert "missed: new" in page.text
    assert {r"$\x$: 100.0%", "new: 0.0%"} < set(page.chart_texts("Precision and recall"))


def test_a_detector_is_not_scored_on_a_class_that_cannot_be_held_out(report, tmp_path):
    images, boxes, _ = boxed_shapes(8, ("ring", "cross"))
    items = {f"im{i}": (images[i], [("=ring", boxes[i, 0])]) for i in range(8)}
    items["im0"][1].append(("rare", boxes[0, 1]))
    write_voc(tmp_path / "voc", "train", items)
    options = ["-o", tmp_path / "m", "--task", "detect", "--detector", "window"]
    page = report("train", tmp_path / "voc", *options)
    assert page.shows("AP50")
    assert "8 objects in 8 training images" in page.text
    assert "held out and scored: rare" in page.text
    page = report("evaluate", tmp_path / "m", tmp_path / "voc:train")
    assert page.shows("AP", "AP50")
    assert set(page.files("True positives")) == {f"{name}.png" for name in items}
    assert "What it learned" in page.sections


def test_results_with_and_without_their_images(report, tmp_path):
    items = {name: (np.zeros((90, 90), np.uint8), [("cat", (9, 9, 49, 49))]) for name in "abcd"}
    write_images(tmp_path / "images", items)
    truth = write(tmp_path / "truth.json", coco_text(items, ["cat"]))
    boxes = [[9, 9, 40, 40], [25, 25, 40, 40], [80, 80, 900, 900]]
    entries = [
        {"image_id": i, "category_id": 0, "bbox": b, "score": 7} for i, b in enumerate(boxes)
    ]
    results = write(tmp_path / "found.json", json.dumps(entries))
    page = report("score", truth, results)
    titles = ["True positives", "Near misses", "False positives", "Missed objects"]
    assert [page.files(title) for title in titles] == [
        [f"{name}.png" for name in names] for names in ["a", "b", "c", "bcd"]
    ]
    shutil.rmtree(tmp_path / "images")
    page = report("score", truth, results)
    assert page.shows("AP", "AP50")
    assert "images could not be read" in page.text


def test_a_pose_estimator(report, tmp_path):
    generator = np.random.default_rng(0)
    pictures, poses = zip(*(figure(generator) for _ in range(8)), strict=True)
    files, poses = [f"{number}.png" for number in range(8)], np.array(poses)
    for name, pixels in zip(files, pictures, strict=True):
        Image.fromarray(pixels).save(tmp_path / name)
    data = write(tmp_path / "a.json", keypoints_text(files, poses.tolist()))
    page = report("train", data, "-o", tmp_path / "m", "--task", "pose")
    assert (page.figures, page.files("Poses in training images")) == ([], files)
    poses[5, 0] += 30
    poses[6, 1] = np.nan
    page = report("evaluate", tmp_path / "m", write(data, keypoints_text(files, poses.tolist())))
    assert page.shows("PCK")
    assert page.files("Poses")[-1] == "5.png"


def test_a_segmenter(report, tmp_path):
    pairs = {name: patchwork(seed) for seed, name in enumerate("abc")}
    write_images(tmp_path / "in/images", pairs)
    masks = {name: [mask.copy(), None] for name, (_, mask) in pairs.items()}
    write_images(tmp_path / "in/masks", masks)
    page = report("train", tmp_path / "in", "-o", tmp_path / "m", "--task", "segment")
    assert page.files("Overlays of training images") == ["a.png", "b.png", "c.png"]
    masks["a"][0][:60], masks["b"][0][:] = 9, 255
    write_images(tmp_path / "in/masks", masks)
    page = report("evaluate", tmp_path / "m", tmp_path / "in")
    assert page.shows("pixel_accuracy", "class_accuracy", "mean_iou")
    assert page.files("Overlays") == ["c.png", "a.png"]
    assert "score 0: 9" in page.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train train -o m --report nowhere/r.html", "nowhere/r.html: cannot write"),
        ("train train -o m --report model", "must end in .html"),
        ("train train -o m.html --report ./m.html", "m.html is the model"),
        ("evaluate model missing --report model", "must end in .html"),
        ("demo --report nowhere/r.html", "cannot write"),
    ],
)
def test_refusals_come_before_the_work(refusal, root, arguments, cause):
    assert cause in refusal(root, arguments)


@pytest.mark.parametrize("module", ["jinja2", "matplotlib"])
def test_a_missing_extra_is_named_before_the_work(refusal, root, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"{module}, from sightkit's 'all' extra" in refusal(
        root, "train train -o m --report r.html"
    )


def test_a_failure_leaves_the_earlier_report(cli, root, tmp_path, monkeypatch):
    def fail(_):
        raise OSError("the disk is full")

    earlier = write(tmp_path / "r.html", "earlier")
    monkeypatch.setattr("os.fsync", fail)
    result = cli("evaluate", root / "model", root / "test", "--report", earlier)
    assert (result.code, earlier.read_text(), list(tmp_path.iterdir())) == (1, "earlier", [earlier])
    assert "Test accuracy" in result.out
