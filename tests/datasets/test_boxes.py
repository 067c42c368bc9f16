import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from sightkit import Detections, read_image
from sightkit.datasets import load_boxes, load_coco, load_yolo, read_results, write_results
from sightkit.io.sizes import upright_size
from tests.annotations import coco_text, write, write_images, write_voc, write_xml, write_yolo
from tests.programs import run_python

CLASSES = ["no", "=café"]
BLANK = np.zeros((40, 80), np.uint8)
TRAIN = {
    "a 1": (BLANK, [("=café", (10, 5, 30, 25)), ("no", (0, 0, 80, 40))]),
    "b": (BLANK, []),
}
VAL = {"007": (BLANK, [("no", (20, 10, 40, 20))])}
SPLITS = {"train": TRAIN, "val": VAL}
COCO = coco_text(TRAIN, CLASSES)
YOLO = "1 0.25 0.375 0.25 0.5\n0 0.5 0.5 1.0 1.0\n"
NAMES = "names: [no, =café]\n"
CSV = "image,label,confidence,x0,y0,x1,y1\na 1.png,no,0.5,1,2,3.5,4\na 1.png,=café,0.75,0,0,9,9\n"


def assert_holds(data, items):
    assert [image.stem for image in data.images] == list(items)
    assert all(image.is_file() for image in data.images)
    assert data.labels == [[name for name, _ in objects] for _, objects in items.values()]
    for boxes, (_, objects) in zip(data.boxes, items.values(), strict=True):
        assert_allclose(boxes, np.reshape([box for _, box in objects], (-1, 4)), atol=1e-9)
    assert not data.ignored


@pytest.fixture
def coco(tmp_path):
    write_images(tmp_path / "images", TRAIN)
    return write(tmp_path / "set.json", COCO)


@pytest.fixture
def yolo(tmp_path):
    write_yolo(tmp_path / "images", tmp_path / "labels", TRAIN, CLASSES)
    write(tmp_path / "classes.txt", "no\r\n=café\r\n")
    return tmp_path


def test_voc(tmp_path):
    for split, items in SPLITS.items():
        write_voc(tmp_path, split, items)
    assert_holds(load_boxes(tmp_path), TRAIN)
    for name in (f"{tmp_path}:val", tmp_path / "ImageSets/Main/val.txt"):
        assert_holds(load_boxes(name), VAL)
    xml = tmp_path / "Annotations/a 1.xml"
    text = xml.read_text("utf-8").replace("=café</name>", "NO</name><difficult>1</difficult>")
    write(xml, ('<?xml version="1.0" encoding="utf-8"?>' + text).encode("utf-16"))
    (tmp_path / "Annotations/b.xml").rename(tmp_path / "Annotations/lost.xml")
    data = load_boxes(tmp_path)
    assert {path.name: reason for path, reason in data.ignored.items()} == {
        "b.png": "no annotation",
        "lost.xml": "an annotation without its image",
    }
    arguments = data.for_training()
    assert (arguments["labels"], len(data.categories)) == ([["NO"]], 1)
    assert_allclose(arguments["ignore"], [[[10, 5, 30, 25]]])
    assert_allclose(arguments["boxes"], [[[0, 0, 80, 40]]])


@pytest.mark.parametrize(
    ("images", "annotations"),
    [
        ("{}", "{}"),
        ("images/{}", "images/{}"),
        ("{}/images", "{}/annotations"),
        ("Images/{}", "Labels/{}"),
        ("images/{}", "xmls"),
    ],
)
def test_xml_files_outside_a_tree(images, annotations, tmp_path, monkeypatch):
    for split, items in SPLITS.items():
        write_xml(tmp_path / images.format(split), tmp_path / annotations.format(split), items)
    monkeypatch.chdir(tmp_path)
    assert_holds(load_boxes(tmp_path), TRAIN)
    for name in (".", images.format("val"), f"{tmp_path}:val"):
        assert_holds(load_boxes(name, "test"), VAL)


@pytest.mark.parametrize(
    ("images", "annotations"), [("", ""), ("images", "annotations"), ("JPEGImages", "JPEGImages")]
)
def test_xml_files_with_lists_and_strays(images, annotations, tmp_path):
    write_xml(tmp_path / images, tmp_path / annotations, VAL | TRAIN)
    assert_holds(load_boxes(tmp_path), VAL | TRAIN)
    write(tmp_path / "ImageSets/Main/train.txt", "a 1\nb\n")
    write(tmp_path / "ImageSets/Main/test.txt", "b\n")
    assert_holds(load_boxes(tmp_path), TRAIN)
    (tmp_path / annotations / "b.xml").rename(tmp_path / annotations / "lost.xml")
    write(tmp_path / images / "a 1.bmp", "")
    data = load_boxes(tmp_path)
    assert [image.name for image in data.images] == ["a 1.png"]
    assert {path.name for path in data.ignored} == {"a 1.bmp", "b.png", "lost.xml"}
    with pytest.raises(ValueError, match=r"test\.txt has no annotated images"):
        load_boxes(tmp_path, "test")
    write(tmp_path / annotations / "b.xml", "<metadata/>")
    with pytest.raises(ValueError, match=r"b\.xml is not VOC's XML"):
        load_boxes(tmp_path)


@pytest.mark.parametrize(
    ("file", "images"),
    [
        ("annotations/instances_{}2017.json", "{}2017"),
        ("Annotations/instances_{}.JSON", "Images/{}"),
        ("{}/_annotations.coco.json", "{}"),
        ("{}/labels.json", "{}/data"),
        ("{}.json", "images"),
    ],
)
def test_coco_layouts(file, images, tmp_path):
    for split, items in SPLITS.items():
        write(tmp_path / file.format(split), coco_text(items, CLASSES))
        write_images(tmp_path / images.format(split), items)
    write(tmp_path / "test_results.json", "[]")
    write((tmp_path / file.format("val")).with_name("captions_val2017.json"), "{}")
    assert_holds(load_boxes(tmp_path), TRAIN)
    assert "'val'" in load_boxes(tmp_path, "test").source
    for name in (tmp_path, f"{tmp_path}:valid", tmp_path / file.format("val")):
        assert_holds(load_boxes(name, "test"), VAL)


@pytest.mark.parametrize(
    "content",
    [
        COCO.encode("utf-8-sig"),
        COCO.replace(", ", ",\r\n").encode("utf-16"),
        COCO.replace('"a 1.png', r'"C:\\Users\\Ann\\images\\A 1.PNG'),
        COCO.replace('"b.png', '"../elsewhere/b.png').replace("é", "e\u0301"),
        re.sub(r"(\d+)(?=[],}])", r'"\1"', COCO).replace('"10"', '"10,0"'),
        re.sub(r'("image_id": \d)', r"\1.0", COCO).replace("bbox", "BBox"),
        COCO.replace('"bbox": [10, 5, 20, 20]', '"bbox": [], "segmentation": [[10,5,30,5,20,25]]'),
        COCO.replace('"bbox"', '"iscrowd": false, "area": null, "bbox"'),
    ],
)
def test_coco_as_tools_save_it(content, coco):
    write(coco, content)
    assert_holds(load_boxes(coco.parent), TRAIN)


def test_coco_crowds_areas_ids_and_missing_images(coco):
    write(coco, COCO.replace('"bbox": [0', '"iscrowd": "1", "area": 7, "bbox": [0'))
    (coco.parent / "images/b.png").unlink()
    data = load_boxes(coco)
    assert (data.image_ids, data.category_ids) == ([0, 1], {"no": 0, "=café": 1})
    assert (data.crowd[0].tolist(), data.areas[0].tolist()) == ([False, True], [400, 7])
    checked = load_boxes(coco, check_images=True)
    assert (checked.image_ids, list(checked.ignored)) == ([0], [coco.parent / "images/b.png"])
    moved = (coco.parent / "images").rename(coco.parent / "photos")
    assert load_coco(coco, moved).images[0].is_file()
    with pytest.raises(ValueError, match="none of the images"):
        load_boxes(coco, check_images=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (COCO[:-9], "is not readable JSON"),
        ("[" * 10**5, "is not readable JSON"),
        ("[]", "no list of 'images'"),
        (COCO.replace('1, "image_id": 0', '1, "image_id": 9'), r"annotation 2 \(id 1\): its image"),
        (COCO.replace('"category_id": 1', '"category_id": 5'), "annotation 1 .*its class, 5"),
        (COCO.replace("20, 20", "-20, 20"), "annotation 1 .*inverted"),
        (COCO.replace("20, 20", "NaN, 20"), "not a finite number"),
        (COCO.replace("20, 20", "20"), "'bbox' must be"),
        (COCO.replace('"bbox"', '"box"'), "it has no 'bbox'"),
        (COCO.replace('1, "file', '0, "file'), "image 2 .*a 1.png has the same id"),
    ],
    ids=lambda value: value[-24:],
)
def test_coco_faults_are_named(content, message, coco):
    with pytest.raises(ValueError, match=rf"set\.json.*{message}"):
        load_boxes(write(coco, content))


@pytest.mark.parametrize(
    ("images", "labels", "files"),
    [
        ("images/{}", "labels/{}", {"classes.txt": "no\n=café\n"}),
        ("{}/Images", "{}/LABELS", {"obj.names": "no\n=café\n\n"}),
        ("{}", "{}", {"train/classes.txt": "no\n=café", "val/classes.txt": "no\n=café"}),
        (
            "{}/images",
            "{}/labels",
            {"data.yaml": "train: ../train/images\nval: ../val/images\ntest: ../test\n" + NAMES},
        ),
        (
            "images/my{}",
            "labels/my{}",
            {
                "pets.YML": "path: C:\\pets\ntrain: images\\mytrain\nval: [/gone/images/myval]\n"
                "test:\nnames:\n  0: no\n  1: '=café'\n"
            },
        ),
        (
            "obj_{}_data",
            "obj_{}_data",
            {
                "obj.names": "no\n=café",
                "train.txt": "data/obj_train_data/a 1.png\ndata\\obj_train_data\\B.png\n",
                "valid.txt": "data/obj_val_data/007.png",
            },
        ),
    ],
)
def test_yolo_layouts(images, labels, files, tmp_path, monkeypatch):
    for split, items in SPLITS.items():
        write_yolo(tmp_path / images.format(split), tmp_path / labels.format(split), items, CLASSES)
    for name, text in files.items():
        write(tmp_path / name, text)
    assert_holds(load_boxes(tmp_path), TRAIN)
    assert len(load_yolo(tmp_path)) == 3
    monkeypatch.chdir(tmp_path)
    settings = [name for name in files if name.lower().endswith("ml")]
    for name in [".", ".:val", images.format("val"), *settings]:
        assert_holds(load_boxes(name, "test"), VAL)


@pytest.mark.parametrize(
    "content",
    [
        YOLO.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        YOLO.encode("utf-16"),
        YOLO.replace(".", ","),
        YOLO.replace(" ", ","),
        YOLO.replace(" ", ";").replace(".", ","),
        "# checked\n" + YOLO.replace(" ", "\t").replace("1\t", "1.0\t").replace("0.5", "5e-1"),
        YOLO.replace("0.25 0.375 0.25 0.5", "0.125 0.125 0.375 0.125 0.25 0.625"),
    ],
)
def test_yolo_as_tools_save_it(content, yolo):
    (yolo / "labels/a 1.txt").unlink()
    write(yolo / "labels/A 1.TXT", content)
    write(yolo / "labels/b.txt", "\r\n")
    write(yolo / "notes.json", "{}")
    assert_holds(load_boxes(yolo), TRAIN)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_yolo_refers_to_the_upright_image(suffix, yolo):
    exif, path = Image.Exif(), yolo / f"images/a 1.{suffix}"
    exif[0x0112] = 6
    (yolo / "images/a 1.png").unlink()
    Image.fromarray(BLANK.T).save(path, exif=exif)
    assert upright_size(path) == read_image(path).shape[1::-1] == (80, 40)
    assert_holds(load_boxes(yolo), TRAIN)


def test_yolo_without_names_and_with_strays(yolo):
    (yolo / "classes.txt").unlink()
    for name in ("labels/lost.txt", "labels/cut.txt", "images/cut.jpg"):
        write(yolo / name, YOLO)
    data = load_boxes(yolo)
    assert (data.labels, data.categories) == ([["1", "0"], []], {0: "0", 1: "1"})
    assert [path.name for path in data.ignored] == ["lost.txt", "cut.jpg"]


def test_yolo_class_names_are_not_guessed(yolo):
    write(yolo / "classes.txt", "big\xa0dog \r\r\nb\r\r\n")
    assert load_boxes(yolo).categories == {0: "big dog", 1: "b"}
    write_yolo(yolo / "other/images", yolo / "other/labels", TRAIN, CLASSES)
    assert load_boxes(yolo / "other").labels[0] == ["1", "0"]
    write(yolo / "classes.txt", "a\nb\n\nc")
    with pytest.raises(ValueError, match="the line after 'b' is empty"):
        load_boxes(yolo)


def test_yolo_keypoints_are_not_a_polygon(yolo):
    write(yolo / "data.yaml", NAMES + "kpt_shape: [2, 3]")
    write(yolo / "labels/a 1.txt", YOLO.replace("\n", " 0.1 0.1 2 0.2 0.2 2\n"))
    assert_holds(load_boxes(yolo), TRAIN)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 .5 .5 .1 .1", r"class 2 is unknown: .*classes\.txt names 2"),
        ("0.5 .5 .5 .1 .1", "not a whole number"),
        ("0 .5 .5 -.1 .1", "inverted"),
        ("0 40 20 8 8", "shares of the image"),
        ("0 .5 .5 .1 .1 .9", "it has 6 numbers"),
        ("0 .5 nan .1 .1", "not a finite number"),
    ],
)
def test_yolo_faults_are_named(row, message, yolo):
    write(yolo / "labels/b.txt", YOLO + row)
    with pytest.raises(ValueError, match=rf"b\.txt, line 3: .*{message}"):
        load_boxes(yolo)


def test_accented_file_names_in_an_ascii_locale(tmp_path, monkeypatch):
    items = {"e\u0301t\u00e9": TRAIN["a 1"]}
    write_voc(tmp_path, "train", items)
    write(tmp_path / "ImageSets/Main/train.txt", "ÉTÉ")
    write(tmp_path / "set.json", coco_text(items, CLASSES))
    write(tmp_path / "set.csv", "path,label\nJPEGImages/été.png,a")
    code = (
        "from sightkit.datasets import load, load_boxes\n"
        "sets = load_boxes('.'), load_boxes('set.json'), load('set.csv')\n"
        "print(sum(data.images[0].is_file() for data in sets))"
    )
    monkeypatch.chdir(tmp_path)
    assert run_python(code, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").stdout == "3\n"


def test_class_folders_are_not_boxes(tmp_path):
    write_images(tmp_path / "train/cat", TRAIN)
    with pytest.raises(ValueError, match="found no boxes in"):
        load_boxes(tmp_path)


def assert_are_the_results(found):
    assert [one.labels.tolist() for one in found] == [["=café", "no"], []]
    assert_allclose(found[0].boxes, [[0, 0, 9, 9], [1, 2, 3.5, 4]])
    assert_allclose(found[0].scores, [0.75, 0.5])


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace("\n", "\r\n").encode("utf-16"),
        "Run 3\n\n" + CSV.replace(",", ";").replace("0.", "0,").replace("3.", "3,") + "done\n",
        CSV.upper().replace("A 1", "D:\\photos\\A 1").replace(",", "\t"),
        "image_id,category_id,score,x,y,width,height\n0,0,.5,1,2,2.5,2\n0,1,.75,0,0,9,9\n",
        '[{"image_id": "0", "category_id": 0, "bbox": [1, 2, "2,5", 2], "score": ".5"},'
        '{"image_id": "a 1", "category_id": "=café", "bbox": [0, 0, 9, 9], "score": 0.75}]',
    ],
)
def test_results_as_tools_save_them(content, coco):
    assert_are_the_results(read_results(write(coco.with_name("r"), content), load_boxes(coco)))


def test_results_are_written_with_the_data_sets_ids(coco):
    data = load_boxes(coco)
    found = read_results(write(coco.with_name("r.csv"), CSV), data)
    for name in ("out.csv", "out.JSON"):
        write_results(path := coco.with_name(name), data, found)
        assert_are_the_results(read_results(path, data))
    assert ",'=café," in coco.with_name("out.csv").read_text("utf-8")
    write_results(path, data, [found[0], Detections(np.ones((1, 4)), [1], ["new"])])
    ids = [(entry["image_id"], entry["category_id"]) for entry in json.loads(path.read_text())]
    assert ids == [(0, 1), (0, 0), (1, 2)]
    with pytest.raises(ValueError, match="holds other things than results"):
        write_results(coco, data, found)


def test_results_for_a_namesake_in_another_split_are_left_out(coco):
    write_images(coco.parent / "other", {"b": (BLANK + 1, [])})
    path = write(coco.with_name("r.csv"), CSV + f"{coco.parent}/other/b.png,no,1,0,0,1,1\n")
    with pytest.warns(UserWarning, match="1 detections are left out"):
        assert_are_the_results(read_results(path, load_boxes(coco)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("3.5", "0.5"), "line 2: the box .* is inverted"),
        (CSV.replace("3.5", "3,5"), "line 2: there are more cells"),
        (CSV.replace("0.75", "high"), "line 3: 'high' is not a finite number"),
        (CSV.replace("a 1", "c"), "none of the images"),
        (CSV.replace("confidence", "p"), "neither JSON nor CSV"),
        (COCO, "a list of results"),
        ('[{"image_id":5,"category_id":0,"bbox":[0,0,1,1],"score":1}]', "result 1: .*no image 5"),
        ('[{"image_id":0,"category_id":5,"bbox":[0,0,1,1],"score":1}]', "result 1: .*no class 5"),
        ('[{"image_id":0,"category_id":0,"bbox":[0,0,1,1]}]', "result 1: it has no 'score'"),
    ],
)
def test_faulty_results_are_named(content, message, coco):
    with pytest.raises(ValueError, match=message):
        read_results(write(coco.with_name("r"), content), load_boxes(coco))
