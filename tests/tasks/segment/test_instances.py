import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import sightkit
from sightkit import ExemplarDetector, metrics
from sightkit.tasks.segment.instances import cut_stencils
from tests.pictures import boxed_shapes

pytest.importorskip("skimage")


def flags(count, seed=0):
    images, boxes, _ = boxed_shapes(count, ["flag"], seed, sides=(55, 70))
    return images, boxes, [(image == 230)[None] for image in images]


IMAGES, BOXES, MASKS = flags(4)


@pytest.fixture(scope="module")
def model():
    return ExemplarDetector().fit(IMAGES, BOXES, masks=MASKS)


@pytest.mark.parametrize("way", [1, -1])
def test_masks_follow_the_objects_and_their_mirror_images(model, way):
    images, _, truth = flags(3, seed=1)
    found = model.predict([image[:, ::way] for image in images], None)
    truth = [masks[..., ::way] for masks in truth]
    for own, (mask,) in zip(found, truth, strict=True):
        assert (own.masks.shape, own.masks.dtype) == ((len(own), *mask.shape), bool)
        assert (own.masks[0] & mask).sum() > 0.85 * (own.masks[0] | mask).sum()
        assert_array_equal(own[:1].masks, own.masks[:1])
    assert metrics.score_masks(found, truth)["AP50"] == pytest.approx(1)


def test_masks_leave_the_boxes_alone_and_a_new_fit_drops_them(model):
    (found,) = model.predict(IMAGES[:1], None)
    (plain,) = copy.deepcopy(model).fit(IMAGES, BOXES).predict(IMAGES[:1], None)
    assert plain.masks is None
    assert_array_equal(found.boxes, plain.boxes)
    assert model.predict([np.zeros((5, 7), np.uint8)])[0].masks.shape == (0, 5, 7)


def test_every_form_of_masks_gives_the_same(model, tmp_path):
    Image.fromarray(MASKS[0][0] * np.uint8(255)).save(path := tmp_path / "mask.png")
    for first in (path, [path]):
        masks = [first, MASKS[1][0].astype(int), list(MASKS[2]), 255 * MASKS[3]]
        assert_array_equal(cut_stencils(IMAGES, BOXES, masks), model.exemplar_masks_)


def test_saving(model, tmp_path):
    sightkit.save(model, path := tmp_path / "m")
    loaded = sightkit.load(path, mmap=True)
    assert_array_equal(loaded.predict(IMAGES)[0].masks, model.predict(IMAGES)[0].masks)
    loaded.exemplar_masks_ = model.exemplar_masks_[1:]
    sightkit.save(loaded, path)
    with pytest.raises(ValueError, match="masks disagree"):
        sightkit.load(path)


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ([], "one entry for each of the 1 images"),
        ([MASKS[0][:, 1:]], "must have the size of its image"),
        ([np.tile(MASKS[0], (2, 1, 1))], "2 masks for 1 boxes"),
        ([2 * MASKS[0][0]], r"from 1, but has \[2\]"),
        ([[np.pad([[True]], [(0, n - 1) for n in IMAGES[0].shape])]], "no pixel in its box"),
        ([IMAGES[0][None]], "antialiased"),
    ],
)
def test_bad_masks(masks, message):
    with pytest.raises(ValueError, match=message):
        ExemplarDetector().fit(IMAGES[:1], BOXES[:1], masks=masks)
