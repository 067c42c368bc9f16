import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sightkit.datasets import load, load_boxes, load_voc, read_mask

BOX = "<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>10</xmax><ymax>20</ymax></bndbox>"
XML = f"""<annotation>
<object><part><name>hand</name>{BOX.replace("10", "5")}</part><name>person</name>{BOX}</object>
<object><name>dog</name><difficult>1</difficult>{BOX}</object>
</annotation>"""


@pytest.fixture
def tree(tmp_path):
    for folder in ("JPEGImages", "Annotations", "SegmentationClass", "ImageSets/Main"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("a.jpg", "B.JPG", "c.jpg"):
        (tmp_path / "JPEGImages" / name).touch()
    (tmp_path / "Annotations/a.xml").write_text(XML)
    mask = Image.fromarray(np.array([[0, 8, 255]], np.uint8))
    mask.putpalette([200, 0, 0] * 256)
    mask.save(tmp_path / "SegmentationClass/B.png")
    (tmp_path / "ImageSets/Main/train.txt").write_text("\ufeffa\r\n\r\nB.JPG \r\nc\r\n", "utf-8")
    (tmp_path / "ImageSets/Main/val.txt").write_text("B\n")
    (tmp_path / "ImageSets/Main/dog_val.txt").write_text("B -1\n")
    return tmp_path


@pytest.mark.parametrize(
    "content",
    [
        XML.encode(),
        XML.encode("utf-8-sig"),
        XML.encode("utf-16"),
        (
            '\n<?xml version="1.0"?>' + XML.replace("\n", "\r\n").replace(">person<", "> person\n<")
        ).encode(),
        XML.replace("xmin", "XMin").replace("2.5", "2,5").replace(">1</d", ">True</d").encode(),
    ],
)
def test_boxes_are_converted_once_and_parts_are_not_objects(content, tree):
    (tree / "Annotations/a.xml").write_bytes(content)
    entry = load_voc(tree, "train")[0]
    assert_array_equal(entry.boxes, [[0, 1.5, 10, 20]] * 2)
    assert (entry.labels, entry.difficult.tolist()) == (["person", "dog"], [False, True])


def test_tags_come_from_objects_or_else_from_masks(tree):
    data = load(tree, tags=True)
    assert (data.labels, data.unsure) == ([["person"], ["cat"]], [["dog"], []])
    assert [path.name for path in data.ignored] == ["c.jpg"]
    assert_array_equal(read_mask(load_voc(tree, "val")[0].class_mask), [[0, 8, 255]])


def test_a_split_can_be_named_in_several_ways(tree):
    for name in (f"{tree}:val", tree / "VAL", tree / "ImageSets/Main/val.txt"):
        assert load(name).labels == load(tree, "test").labels == ["cat"]
    with pytest.raises(ValueError, match="no split 'test'; name one of train, val,"):
        load(tree / "test")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("Annotations/a.xml", XML[:-5], r"a\.xml is not readable XML"),
        ("Annotations/a.xml", XML.replace("20", "1"), "object 1: the box .* is inverted"),
        ("Annotations/a.xml", XML.replace("2.5", "top"), "not four numbers"),
        ("ImageSets/Main/train.txt", "a\nd\n", "line 2: JPEGImages has no image 'd'"),
        ("labels.txt", "sky\n", "has class 8"),
    ],
)
def test_a_fault_is_named_by_file_and_entry(file, content, message, tree):
    (tree / file).write_text(content)
    with pytest.raises(ValueError, match=message):
        load(tree, tags=True)


def test_real_trees(real_data):
    entries = load_voc(real_data("voc2012-sample"))
    assert len(entries) == 24
    assert not {"hand", "head", "foot"} & {label for entry in entries for label in entry.labels}
    for entry in entries:
        with Image.open(entry.image) as image:
            assert ((entry.boxes >= 0) & (entry.boxes <= image.size * 2)).all()
    assert sum(map(len, (e.boxes for e in load_voc(real_data("inria-person"), "test")))) == 597
    data = load(real_data("msrc21"), "test", tags=True)
    assert (len(data.images), len(set().union(*data.labels))) == (256, 21)


def test_namesakes_in_subfolders_stay_apart(tree):
    for camera in ("one", "two"):
        for folder in ("JPEGImages", "Annotations"):
            (tree / folder / camera).mkdir()
        (tree / f"JPEGImages/{camera}/x.jpg").touch()
        (tree / f"Annotations/{camera}/x.xml").write_text(XML.replace("dog", camera))
    listed = tree / "ImageSets/Main/val.txt"
    listed.write_text("C:\\data\\two\\x.jpg\none/x\n")
    assert [entry.labels[1] for entry in load_voc(tree, "val")] == ["two", "one"]
    assert [labels[1] for labels in load_boxes(tree, "val").labels] == ["two", "one"]
    listed.write_text("x\n")
    with pytest.raises(ValueError, match="several images called 'x'"):
        load_voc(tree, "val")
