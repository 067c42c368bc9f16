from dataclasses import asdict

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from sightkit import (
    HOG,
    SVC,
    VLAD,
    BagOfWords,
    DenseSIFT,
    Detections,
    FisherVector,
    ImageClassifier,
    LinearSVC,
    Patches,
    WindowDetector,
    plot,
)
from sightkit.metrics import average_precision, score_detections
from sightkit.tasks.scanning.template import CHANNELS, Template
from tests.pictures import textures
from tests.programs import run_python

IMAGE = np.zeros((40, 60), np.uint8)


@pytest.fixture
def ax():
    return Figure().subplots()


def model_of(template):
    model = WindowDetector()
    model.templates_ = [asdict(template)]
    return model


def chain(is_fine):
    """Three parts of 2 × 2 cells and two types, in which each favours its parent's opposite."""
    return Template(
        parts=np.array([[-1, 2, 2, 2, 0], [0, 2, 2, 2, is_fine], [1, 2, 2, 2, is_fine]]),
        anchors=np.array([[0, 0], [0, 0], [2, 0], [0, 2], [4, 0], [0, 4]]),
        weights=np.ones(6 * 4 * CHANNELS, np.float32),
        springs=np.tile([0.1, -0.2, 0.025, 0], (6, 1)),
        biases=np.array([0, 0, 0, 1, 1, 0, -np.inf, 1, 1, 0]),
        reach=4,
        inset=(0, 0),
    )


def shapes(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


@pytest.mark.parametrize("channel", [0, 2, 11, 16, 18, 25])
def test_a_bar_is_at_right_angles_to_its_gradient(channel, ax):
    weights = np.zeros((3, 4, CHANNELS))
    weights[2, 1, channel], weights[0, 0] = 1, -1
    plot.filters(model_of(Template.window(weights, (0, 0))), ax=ax)
    (bar,) = (path.vertices[:4] for path in ax.collections[0].get_paths())
    angle = np.radians(20 * channel)
    assert_allclose(bar.mean(axis=0), [1.5, 2.5])
    assert np.ptp(bar @ [np.cos(angle), np.sin(angle)]) < 0.1
    assert np.ptp(bar @ [-np.sin(angle), np.cos(angle)]) > 0.9
    assert ax.yaxis_inverted()


@pytest.mark.parametrize(
    ("root_type", "corners"), [(0, [[0, 0], [0, 2], [4, 2]]), (1, [[0, 0], [2, 0], [2, 4]])]
)
def test_parts_lie_at_the_anchors_of_their_types(root_type, corners, ax):
    plot.filters(model_of(chain(False)), root_type=root_type, ax=ax)
    assert_allclose([patch.xy for patch in ax.patches], corners)


def test_fine_parts_stand_beside_the_root(ax):
    plot.filters(model_of(chain(True)), ax=ax)
    root, parts = (np.vstack([p.vertices for p in bars.get_paths()]) for bars in ax.collections)
    assert root[:, 0].max() < parts[:, 0].min() < parts[:, 0].max() < ax.get_xlim()[1]


def test_an_ellipse_is_a_contour_of_the_cost(ax):
    first = shapes(plot.springs(model_of(chain(True)), cost=0.1, ax=ax), Ellipse)[0]
    assert_allclose([*first.center, first.width, first.height], [1, 1.5, 1, 2])


def test_detections_with_parts_and_an_odd_label(ax):
    box, parts = [10.0, 5, 30, 35], [[10.0, 5, 20, 15], [50, 30, 90, 90]]
    found = Detections(np.array([box]), np.ones(1), np.array([r"$\x$"]), parts=np.array([parts]))
    plot.detections(IMAGE, found, ax=ax).figure.draw_without_rendering()
    assert_allclose([patch.get_bbox().extents for patch in shapes(ax, Rectangle)], [*parts, box])
    assert (ax.texts[0].get_text(), ax.axis()) == (r"$\x$ 100%", (0, 60, 40, 0))
    assert not plot.detections(IMAGE, found[:0], ax=Figure().subplots()).patches


def test_a_limb_for_each_pair_of_each_pose(ax):
    poses = np.array([[[1, 2], [3, 4], [np.nan] * 2], [[5, 6], [7, 8], [9, 10]]])
    plot.poses(IMAGE, poses, [(0, 1), (2, 0)], ax=ax)
    limbs = [poses[0, :2], poses[1, :2], poses[0, [2, 0]], poses[1, [2, 0]]]
    assert_allclose([line.get_xydata() for line in ax.lines], limbs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.filters(WindowDetector()), "fitted"),
        (lambda: plot.filters(HOG()), "fitted detector"),
        (lambda: plot.filters(model_of(chain(False)), 1), "template"),
        (lambda: plot.springs(model_of(Template.window(np.ones((1, 1, 32)), (0, 0)))), "no parts"),
        (lambda: plot.poses(IMAGE, np.zeros((2, 3))), "parts × 2"),
        (lambda: plot.poses(IMAGE, np.zeros((2, 2)), [(1, 2)]), "from 0 to 1"),
        (lambda: plot.confusion([1, 2], [1]), "one length"),
        (lambda: plot.mistakes([IMAGE], [1], [2], [0.5, 0.5]), "each have 1 items"),
        (lambda: plot.precision_recall([[1.0]]), "scores and truth"),
        (lambda: plot.precision_recall([[1.0]], [[0]]), "no true object"),
        (lambda: plot.words(HOG(), [IMAGE]), "no visual words"),
        (lambda: plot.tuning(ImageClassifier()), "tune=True"),
        (lambda: plot.boundary(SVC(), np.eye(3), [0, 1, 1]), "n × 2"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_matplotlib_is_imported_on_use():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from sightkit import plot\n"
        "import numpy; plot.poses(numpy.zeros((9, 9)), [[1, 2]])"
    )
    assert "from sightkit's 'all' extra" in run_python(code).stderr


def cells(ax):
    return {text.get_position()[::-1]: text.get_text() for text in ax.texts}


def test_confusion_counts_with_names_as_text(ax):
    names = np.array([r"$\x$", "<b>", "a\0b"])
    plot.confusion(names[[0, 0, 0, 1]], names[[0, 2, 2, 1]], ax=ax).figure.draw_without_rendering()
    assert cells(ax) == {(0, 0): "1", (0, 2): "2", (1, 1): "1"}
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"$\x$", "<b>", r"a\x00b"]


def test_of_many_classes_the_most_confused_are_shown(ax):
    truth, predicted = [*range(50), 30, 30], [*range(50), 7, 2]
    plot.confusion(truth, predicted, sample_weight=[*[1] * 50, 7, 2], max_classes=2, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["7", "30", "(all others)"]
    assert cells(ax) == {(0, 0): "100", (1, 0): "70", (1, 1): "10", (1, 2): "20"}


@pytest.mark.parametrize(
    ("confidence", "order", "caption"),
    [(None, [2, 1, 3], "b\n→ $\\x$"), ([1, 0.5, 0.6, 0.9], [3, 2, 1], "b\n→ $\\x$ (90%)")],
)
def test_the_order_of_mistakes(confidence, order, caption, ax):
    images = [IMAGE + number for number in range(4)]
    plot.mistakes(images, "aabb", ["a", "b", r"$\x$", r"$\x$"], confidence, ax=ax)
    ax.figure.draw_without_rendering()
    assert [picture.get_array()[0, 0, 0] for picture in ax.images] == order
    assert ax.texts[0].get_text() == caption


def test_a_close_up_keeps_its_place_in_a_large_turned_photo(tmp_path, ax):
    pixels, exif = np.zeros((3000, 2000), np.uint8), Image.Exif()
    pixels[2000:2600, 100:500], exif[ExifTags.Base.Orientation] = 128, 6
    Image.fromarray(np.rot90(pixels)).save(tmp_path / "a.jpg", exif=exif)
    box = np.array([[100.0, 2000, 500, 2600]])
    found = [Detections(box, np.ones(1), np.array(["a"]))]
    plot.outcomes([tmp_path / "a.jpg"], found, [box], score_detections(found, [box]), ax=ax)
    shown = ax.images[0].get_array().astype(int)
    is_line, is_grey = shown[..., 1] - shown[..., 0] > 100, (abs(shown - 128) < 20).all(axis=2)
    line, grey = (np.argwhere(flags) for flags in (is_line, is_grey))
    assert_allclose([line.min(0), line.max(0)], [grey.min(0) - 4, grey.max(0) + 4], atol=2)


def test_an_object_found_under_another_label_is_missed(ax):
    boxes = np.array([[0.0, 0, 20, 20], [30, 0, 60, 40]])
    found = [Detections(boxes, np.ones(2), np.array(["a", "a"]))]
    plot.missed([IMAGE], found, [boxes], [["a", "b"]], ax=ax)
    assert [text.get_text() for text in ax.texts] == ["b\n30 × 40"]


def test_the_area_under_a_curve_is_its_ap(ax):
    generator = np.random.default_rng(0)
    truth = generator.choice([-1, 0, 0, 1], (300, 1))
    scores = generator.normal(truth).round(1)
    plot.precision_recall(scores, truth, ["_a"], ax=ax)
    ap = average_precision(truth[truth >= 0], scores[truth >= 0])
    assert ax.lines[0].get_ydata()[1:].mean() == pytest.approx(ap, abs=0.005)
    assert ax.get_legend().get_texts()[0].get_text() == f"_a: {ap:.1%}"


@pytest.mark.parametrize(
    "encoder",
    [
        BagOfWords(DenseSIFT(4, (2, 3)), 2),
        FisherVector(DenseSIFT(), 2, pca=8, position=True),
        VLAD(Patches(8, whiten=False), 8, pca=4),
    ],
)
def test_the_patches_of_a_word_look_alike(encoder, ax):
    images, _ = textures(2, 10, noise=0)
    plot.words(encoder.set_params(random_state=0).fit(images), images, ax=ax)
    assert len(ax.images) >= 2
    for picture in ax.images:
        grey = picture.get_array()[..., 0].astype(float)
        patches = [grey[y : y + 69, x : x + 69] for y in (0, 72, 144) for x in (0, 72, 144)]
        assert len({patch.mean(axis=0).std() > patch.mean(axis=1).std() for patch in patches}) == 1


def test_an_overlay_tints_all_but_the_ignored(ax):
    labels = np.repeat([[7, 2, 2, 255]], 15, axis=1).repeat(40, axis=0)
    plot.overlay(IMAGE, labels, {7: r"$\x$"}, colors={(0, 0, 200): 7}, ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.images[0].get_array()[0, [0, -1]].tolist() == [[0, 0, 100], [0, 0, 0]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["2", r"$\x$"]


def test_the_tuning_curve(ax):
    model = ImageClassifier("tiny", tune=True).fit(*textures(2, 6))
    curve, best = plot.tuning(model, ax=ax).lines
    assert dict(curve.get_xydata()) == dict(
        zip(*map(model.tuning_.get, ["values", "scores"]), strict=True)
    )
    assert best.get_xdata() == [model.tuning_["best"]]


@pytest.mark.parametrize("model", [SVC(kernel="linear", C=100), LinearSVC(C=100, loss="hinge")])
def test_the_margin_runs_through_the_support_vectors(model, ax):
    points, labels = np.array([[-3, 1], [-1, 0], [1, 0], [4, -1]]), ["a", "a", "b", "b"]
    plot.boundary(model.fit(points, labels), points, labels, ax=ax)
    *_, contours, rings = ax.collections
    assert_allclose(rings.get_offsets(), points[1:3])
    for path, x in zip(contours.get_paths(), [-1, 0, 1], strict=True):
        assert_allclose(path.vertices[:, 0], x, atol=0.02)
