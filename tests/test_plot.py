from dataclasses import asdict

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from numpy.testing import assert_allclose

from sightkit import HOG, Detections, WindowDetector, plot
from sightkit.tasks.scanning.template import CHANNELS, Template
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
