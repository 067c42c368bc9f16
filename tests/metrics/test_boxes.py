from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sightkit import Detections
from sightkit.datasets import load_boxes, read_results
from sightkit.metrics import detections as tables
from sightkit.metrics import score_detections
from tests.matrices import SEEDS
from tests.reference import scoring

PROTOCOLS = ["voc07", "voc12", "coco"]
BOX = [0, 0, 10, 10]


def found(boxes, labels=None):
    boxes = np.array(boxes, float).reshape(-1, 4)
    scores = np.linspace(0.9, 0.1, len(boxes))
    return Detections(boxes, scores, np.array(labels or ["a"] * len(boxes)))


def row_of_boxes(count, y=0):
    return [[20 * i, y, 20 * i + 10, y + 10] for i in range(count)]


def score_files(truth, results):
    data = load_boxes(truth)
    detections = read_results(results, data)
    return score_detections(detections, data.boxes, data.labels, crowd=data.crowd, areas=data.areas)


def assert_equals_pycocotools(*files):
    expected = scoring.coco_figures(scoring.coco_evaluation(*files))
    assert_allclose(list(score_files(*files).figures.values()), expected, rtol=0, atol=1e-9)


@given(SEEDS, st.sampled_from([None, 8, 16, 32]), st.sampled_from([2, 12, 250]))
def test_coco_figures_equal_pycocotools(tmp_path, seed, grid, detections):
    case = scoring.random_case(np.random.default_rng(seed), 4, 2, 5, detections, grid)
    assert_equals_pycocotools(*scoring.write_case(tmp_path, case))


def test_cocos_own_sample(real_data):
    root = real_data("coco-eval")
    assert_equals_pycocotools(
        root / "instances_val2014_100.json", root / "instances_val2014_fakebbox100_results.json"
    )


@given(SEEDS, st.sampled_from(["voc07", "voc12"]), st.sampled_from([None, 16]))
def test_voc_equals_the_plain_version(tmp_path, seed, protocol, grid):
    case = scoring.random_case(np.random.default_rng(seed), 5, 2, 6, 15, grid)
    truth, results = scoring.write_case(tmp_path, case)
    data = load_boxes(truth)
    data.boxes = [boxes.round() for boxes in data.boxes]  # Whole pixels, so that ties are exact.
    detections = [replace(one, boxes=one.boxes.round()) for one in read_results(results, data)]
    scores = score_detections(
        detections, data.boxes, data.labels, difficult=data.crowd, protocol=protocol
    )
    expected = {}
    for name in (name for name, one in scores.classes.items() if one.objects):
        own = [np.array(labels, str) == name for labels in data.labels]
        mine = [one[one.labels == name] for one in detections]
        expected[name] = scoring.voc_average_precision(
            [(s, i, b) for i, d in enumerate(mine) for s, b in zip(d.scores, d.boxes, strict=True)],
            [boxes[rows] for boxes, rows in zip(data.boxes, own, strict=True)],
            [flags[rows] for flags, rows in zip(data.crowd, own, strict=True)],
            protocol,
        )
        assert scores.classes[name].ap == pytest.approx(expected[name])
    assert scores["AP"] == scores["AP50"] == pytest.approx(np.mean(list(expected.values())))


def test_annotation_ids_from_0(tmp_path):
    entry = {"id": 0, "image_id": 0, "category_id": 0, "bbox": BOX}
    truth = {"images": [{"id": 0}], "categories": [{"id": 0}], "annotations": [entry]}
    assert score_files(*scoring.write_case(tmp_path, (truth, [entry | {"score": 1}])))["AP"] == 1
    assert score_files(*scoring.write_case(tmp_path, (truth, [])))["AP"] == 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_perfect_absent_and_pointless_detections(protocol):
    truth = [row_of_boxes(7), []]
    assert score_detections([found(b) for b in truth], truth, protocol=protocol)["AP"] == 1
    assert score_detections([found([])] * 2, truth, protocol=protocol)["AP"] == 0
    assert np.isnan(score_detections([found(BOX)], [[]], protocol=protocol)["AP"])


def test_a_limit_of_300(monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_ENTRIES", 1000)
    truth = [row_of_boxes(300)]
    scores = score_detections([found(truth[0])], truth, max_detections=300)
    assert scores["AP"] == scores["AR300"] == 1
    assert score_detections([found(truth[0])], truth)["AP"] == pytest.approx(34 / 101)
    assert score_detections([found(truth[0])], truth, protocol="voc12")["AP"] == 1


def test_a_recall_of_exactly_three_tenths_counts():
    scores = score_detections([found(row_of_boxes(3))], [row_of_boxes(10)], protocol="voc07")
    assert scores["AP"] == pytest.approx(4 / 11)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_difficult_box_is_neither_hit_nor_miss(protocol):
    hard, easy = row_of_boxes(2)
    scores = score_detections(
        [found([hard, hard, easy])], [[hard, easy]], difficult=[[1, 0]], protocol=protocol
    )
    assert (scores["AP"], scores.outcomes[0].tolist()) == (1, ["ignored", "ignored", "hit"])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_crowd_takes_only_what_no_object_does(protocol):
    detections = found([[50, 50, 60, 60], [0, 0, 10, 9], [200, 0, 210, 10]])
    scores = score_detections(
        [detections], [[[0, 0, 99, 99], BOX]], crowd=[[1, 0]], protocol=protocol
    )
    assert scores.outcomes[0].tolist() == ["ignored", "hit", "background"]


def test_only_coco_lets_a_detection_take_its_second_choice():
    arguments = [found([BOX, BOX])], [[BOX, [0, 0, 10, 12]]]
    assert score_detections(*arguments).outcomes[0].tolist() == ["hit", "hit"]
    assert score_detections(*arguments, protocol="voc12").outcomes[0][1] == "duplicate"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_kinds_of_error_and_the_curve(protocol):
    truth = row_of_boxes(3)
    guesses = found([truth[0], truth[0], [26, 0, 36, 10], truth[2], [0, 50, 9, 59], truth[1]])
    scores = score_detections([guesses[::-1]], [truth], [["a", "a", "b"]], protocol=protocol)
    kinds = ["duplicate", "near miss", "wrong class", "background"]
    assert scores.outcomes[0].tolist() == ["hit", *kinds, "hit"][::-1]
    assert scores.errors == scores.classes["a"].errors == dict.fromkeys(kinds, 1)
    curve = scores.classes["a"]
    assert_allclose(curve.precision, [1, 1 / 2, 1 / 3, 1 / 4, 1 / 5, 2 / 6])
    assert_allclose(curve.recall, [0.5] * 5 + [1])
    assert_allclose(curve.scores, guesses.scores)
    assert scores.classes["b"].ap == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"detections": found(BOX)}, "a Detections for each image"),
        ({"boxes": [[BOX]] * 2}, "for 1 images, not 2"),
        ({"boxes": [[[5, 0, 1, 9]]]}, "boxes of image 0, box 0: .* inverted"),
        ({"labels": [["a", "b"]]}, "labels of image 0"),
        ({"labels": [[1]]}, "they are mixed"),
        ({"crowd": []}, "crowd are given for 0 images"),
        ({"areas": [[-1]]}, "negative"),
        ({"detections": [Detections(np.ones((1, 4)), np.array([np.nan]), np.ones(1))]}, "NaN"),
        ({"protocol": "voc"}, "protocol must be one of"),
        ({"max_detections": 0}, "max_detections"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        score_detections(**{"detections": [found(BOX)], "boxes": [[BOX]]} | changes)


def test_detections_may_be_given_as_lists():
    assert Detections([[0, 0, 9, 9]] * 2, [0.9, 0.8], ["a", "b"])[1:].labels.tolist() == ["b"]
    assert Detections([], [], []).boxes.shape == (0, 4)
