import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sightkit.datasets import load_keypoints
from tests.annotations import coco_text, keypoints_text, write

NAMES = ["nose", "œil", "tail"]
POINTS = [[[1, 2], [3.5, 4], [5, 9]], [[7, 8], [np.nan] * 2, [0, 0]], [[2, 2], [4, 4], [6, 6]]]
TEXT = keypoints_text(
    ["a.png", "a.png", "b.png"], POINTS, keypoints=NAMES, skeleton=[[1, 2], [3, 2]]
)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.encode("utf-16"),
        TEXT.replace("[[1, 2], [3, 2]]", "[[0, 1], [2, 1]]"),
        TEXT.replace("[1, 2, 2, 3.5, 4, 2, 5, 9, 2]", '[[1, 2, 1], ["3,5", 4, 2.0], [5, 9, 2]]'),
        TEXT.replace("2, 0, 0, 0,", "2, null, null, 0,").replace("keypoints", "Keypoints"),
        TEXT.replace('"categories": [', '"categories": [{"id": 0, "name": "all"}, '),
    ],
)
def test_as_tools_save_it(content, tmp_path):
    data = load_keypoints(write(tmp_path / "set.json", content))
    assert [image.name for image in data.images] == ["a.png", "a.png", "b.png"]
    assert_array_equal(data.keypoints, POINTS)
    assert_array_equal(data.boxes, [[1, 2, 5, 9], [0, 0, 7, 8], [2, 2, 6, 6]])
    assert (data.names, data.skeleton, data.ignored) == (NAMES, [(0, 1), (2, 1)], {})
    assert (data.image_ids, data.alone.tolist()) == ([1, 1, 2], [False, False, True])


def test_cocos_layout_and_what_is_left_out(tmp_path):
    content = json.loads(TEXT)
    content["annotations"][0] |= {"iscrowd": 1}
    content["annotations"][2] |= {"bbox": [1, 1, 9, 9]}
    content["annotations"].append({"image_id": 2, "category_id": 1, "keypoints": [0] * 9})
    write(tmp_path / "annotations/person_keypoints_val2017.json", json.dumps(content))
    write(tmp_path / "annotations/instances_val2017.json", coco_text({}, []))
    image = write(tmp_path / "val2017/b.png", "")
    data = load_keypoints(tmp_path, "test")
    assert list(data.ignored.values()) == ["crowds", "instances without keypoints"]
    assert data.alone.tolist() == [False, False]
    data = load_keypoints(tmp_path, "test", check_images=True)
    assert (data.images, data.boxes.tolist()) == ([image], [[1, 1, 10, 10]])
    assert_array_equal(data.keypoints, POINTS[2:])


def test_categories_must_agree(tmp_path):
    content = json.loads(TEXT)
    content["categories"].append({"id": 2, "name": "cat", "keypoints": NAMES})
    content["annotations"][2]["category_id"] = 2
    assert len(load_keypoints(write(tmp_path / "set.json", json.dumps(content)))) == 3
    content["categories"][1]["keypoints"] = NAMES[::-1]
    with pytest.raises(ValueError, match=r"annotation 3: its category, 'cat', has other keypoints"):
        load_keypoints(write(tmp_path / "set.json", json.dumps(content)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5, 9, 2]", "5, 9]", "annotation 1: 'keypoints' must list x, y and a visibility"),
        (", 6, 6, 2]", "]", "annotation 3: it has 2 keypoints, but 'figure' has 3"),
        ("3.5", "NaN", "annotation 1: nan is not a finite number"),
        ("5, 9, 2]", "5, 9, 40]", "annotation 1: the visibility of its keypoint 3"),
        ("[3, 2]]", "[4, 2]]", r"category 'figure': the skeleton joins \[4, 2\]"),
        ("[3, 2]]", "[3]]", "category 'figure': 'skeleton' must list pairs"),
        ('1, "keypoints"', '1, "points"', "has no labelled keypoints"),
    ],
)
def test_faults_are_named(old, new, message, tmp_path):
    with pytest.raises(ValueError, match=rf"set\.json,? {message}"):
        load_keypoints(write(tmp_path / "set.json", TEXT.replace(old, new)))


def test_parse(real_data):
    data = load_keypoints(real_data("parse"), "test", check_images=True)
    assert (data.keypoints.shape, len(data.skeleton), data.ignored) == ((205, 14, 2), 13, {})
    assert [data.names[end] for end in data.skeleton[0]] == ["head_top", "neck"]
