import numpy as np
import pytest

from sightkit import WindowDetector, metrics
from sightkit.tasks.detect.machine import Machine
from tests.pictures import boxed_shapes


def test_each_aspect_gets_a_window():
    model = WindowDetector().fit(*boxed_shapes(30, ["cross"], aspects=(0.5, 2)))
    shapes = [template["parts"][0, 1:3] for template in model.templates_]
    assert {np.sign(width - height) for width, height in shapes} >= {-1, 1}
    images, boxes, _ = boxed_shapes(10, ["cross"], seed=1, aspects=(0.5, 2))
    assert metrics.score_detections(model.predict(images), boxes)["AP50"] > 0.9
    assert len(WindowDetector().fit(*boxed_shapes(30)).templates_) == 1


def test_objects_that_nobody_boxed_are_tolerated():
    images, boxes, _ = boxed_shapes(24, ["cross", "cross"])
    boxed = [own[: 1 + i % 2] for i, own in enumerate(boxes)]
    images_, boxes_, _ = boxed_shapes(10, ["cross"], seed=1)
    found = WindowDetector().fit(images, boxed).predict(images_)
    assert metrics.score_detections(found, boxes_)["AP50"] > 0.89


def test_ignored_boxes_are_not_background():
    images, boxes, _ = boxed_shapes(24, ["ring"])
    images_, boxes_, _ = boxed_shapes(10, ["ring"], seed=1)
    model = WindowDetector().fit(images, [*boxes[:6], *[[]] * 18], ignore=[*[[]] * 6, *boxes[6:]])
    assert metrics.score_detections(model.predict(images_), boxes_)["AP50"] > 0.89
    assert model.held_out_ap_ > 0.9


def test_a_class_whose_usable_boxes_lie_in_one_image_is_not_scored():
    images, boxes, _ = boxed_shapes(8, ["ring"])
    specks = [[[0, 0, 3, 3]]] * 7
    assert np.isnan(WindowDetector().fit(images, [boxes[0], *specks]).held_out_ap_)


def test_a_window_shape_that_one_image_has_earns_no_held_out_score():
    tall, wide = (boxed_shapes(1, ["cross"], aspects=(aspect,)) for aspect in (0.4, 2.5))
    empty = np.random.default_rng(0).integers(0, 128, (2, 140, 140), np.uint8), [[]] * 2
    images, boxes = ([*tall[i], *wide[i], *empty[i]] for i in (0, 1))
    assert WindowDetector(n_aspects=2).fit(images, boxes).held_out_ap_ < 0.5


def test_regression_tightens_the_boxes():
    model = WindowDetector(n_aspects=1).fit(*boxed_shapes(60, aspects=(0.8, 1, 1.25)))
    images, boxes, _ = boxed_shapes(20, seed=1, aspects=(0.8, 1.25))
    tight = metrics.score_detections(model.predict(images), boxes)["AP"]
    model.box_weights_ = [0 * weights for weights in model.box_weights_]
    assert tight > metrics.score_detections(model.predict(images), boxes)["AP"] + 0.05


def test_the_cache_is_bounded(monkeypatch):
    sizes, update = [], Machine.update

    def watched(machine, *arguments, **options):
        update(machine, *arguments, **options)
        sizes.append(machine.examples.codes[~machine.examples.is_positive].nbytes)

    monkeypatch.setattr(Machine, "update", watched)
    images, boxes, _ = boxed_shapes(12)
    found = WindowDetector(cache_size=0.1).fit(images, boxes).predict(images)
    assert 0.05 * 2**20 < max(sizes) <= 0.1 * 2**20
    assert metrics.score_detections(found, boxes)["AP50"] > 0.9


@pytest.mark.parametrize("option", [{"C": 0}, {"n_aspects": 0}, {"cache_size": -1}])
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        WindowDetector(**option).fit(*boxed_shapes(1))


def test_a_template_that_saw_no_background_is_reported():
    with pytest.warns(UserWarning, match="found everywhere"):
        WindowDetector(min_size=500).fit(*boxed_shapes(2))
