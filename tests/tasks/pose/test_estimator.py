import pickle

import numpy as np
import pytest
from PIL import Image

import sightkit
from sightkit import PoseEstimator, datasets
from sightkit.metrics import pck
from tests.pictures import figure


def figures(count, seed=0):
    generator = np.random.default_rng(seed)
    images, poses = zip(*(figure(generator) for _ in range(count)), strict=True)
    return list(images), np.array(poses)


@pytest.fixture(scope="module")
def model():
    """Each pose lacks a keypoint or has it outside the image, but for one that lacks all."""
    images, poses = figures(17)
    poses[0], poses[1:5, 0], poses[5:9, 1, 0], poses[9:13, 2] = np.nan, np.nan, np.nan, 1e9
    return PoseEstimator(skeleton=[(0, 1), (1, 2), (2, 0)]).fit(images, poses)


def test_missing_keypoints_and_a_skeleton_with_a_loop(every_level, model):
    assert (model.n_poses_, model.n_skipped_, len(model.skeleton_)) == (16, 1, 2)
    assert pickle.loads(pickle.dumps(model)).score(*figures(4, seed=1)) == 1


@pytest.mark.parametrize("zoom", [0.6, 3, 20])
def test_images_of_another_size(model, zoom):
    (image,), poses = figures(1, seed=2)
    resized = Image.fromarray(image).resize((round(112 * zoom), round(136 * zoom)))
    assert model.score([resized], poses * zoom) == 1


def test_an_object_far_from_where_those_of_the_training_stood(model):
    (image,), poses = figures(1, seed=3)
    scene = np.random.default_rng(0).integers(40, 90, (300, 500), np.uint8)
    scene[:136, -112:] = image
    assert model.score([scene], poses + np.array([388, 0])) == 1


def test_boxes_choose_among_objects(model):
    images, poses = figures(2, seed=4)
    poses[1, :, 0] += 112
    boxes = [[30, 10, 80, 125], [142, 10, 192, 125], [900, 0, 950, 50]]
    found = model.predict([np.hstack(images)] * 3, boxes)
    assert pck(poses, found[:2]) == 1
    assert np.isnan(found[2]).all()


@pytest.mark.parametrize("size", [(1, 1), (2, 3000)])
def test_an_image_without_room_for_a_pose(model, size):
    assert np.isnan(model.predict([np.zeros(size, np.uint8)])).all()


def test_saving_and_loading(model, tmp_path):
    images = figures(2, seed=5)[0]
    sightkit.save(model, tmp_path / "model")
    assert np.array_equal(sightkit.load(tmp_path / "model").predict(images), model.predict(images))


@pytest.mark.parametrize(
    "change",
    [
        {"keypoint_parts_": np.array([0, 1, 999])},
        {"framing_": np.zeros((2, 4))},
        {"flip_pairs_": [(0, 3)]},
        {"least_cell_": 0.0},
    ],
)
def test_a_model_whose_arrays_disagree_is_refused(model, change, tmp_path):
    damaged = pickle.loads(pickle.dumps(model))
    vars(damaged).update(change)
    sightkit.save(damaged, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        sightkit.load(tmp_path / "model")


def test_one_pose_is_enough_and_gives_the_same_bits_on_any_threads(on_threads):
    images, poses = figures(1)
    results = on_threads(lambda: PoseEstimator(n_types=1).fit(images, poses).predict(images))
    assert len({own.tobytes() for own in results}) == 1
    assert pck(poses, results[0]) == 1


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda poses: poses[:1], "must be 2 images × keypoints × 2"),
        ({}, lambda poses: poses / 136, "no pose is usable"),
        ({}, lambda poses: poses + 500, "no pose is usable"),
        ({}, lambda poses: poses * [[1], [np.nan], [1]], "keypoint 1 is missing from every pose"),
        ({}, lambda poses: poses * np.inf, "infinite"),
        ({"skeleton": [(1, 3)]}, np.asarray, "skeleton"),
        ({"flip_pairs": [(0, 1), (1, 2)]}, np.asarray, "twice"),
        ({"n_types": 0}, np.asarray, "n_types"),
    ],
)
def test_bad_training_data(settings, change, message):
    images, poses = figures(2)
    with pytest.raises(ValueError, match=message):
        PoseEstimator(**settings).fit(images, change(poses))


def test_people(real_data):
    train, test = (datasets.load_keypoints(real_data("parse"), s) for s in ("train", "test"))
    model = PoseEstimator().fit(train.images, train.keypoints)
    assert model.flip_pairs_ == [(0, 5), (1, 4), (2, 3), (6, 11), (7, 10), (8, 9)]
    assert model.score(test.images, test.keypoints) >= 0.70
