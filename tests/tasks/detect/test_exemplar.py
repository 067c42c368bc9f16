import numpy as np
from scipy.ndimage import gaussian_filter

from sightkit import ExemplarDetector
from sightkit.tasks.detect.background import Background
from tests.pictures import boxed_shapes


def test_a_detection_names_the_box_that_it_looks_like():
    kinds = ["ring", "cross", "flag"]
    images, boxes, _ = boxed_shapes(3, kinds)
    model = ExemplarDetector().fit(images, [[[0, 0, 2, 2], *boxes[0]], *boxes[1:]])
    data = np.array(["speck", *kinds * 3])
    found = model.predict(boxed_shapes(1, kinds, seed=1, sides=(55, 70))[0])[0]
    assert data[found.exemplars[found.boxes[:, 0].argsort()]].tolist() == kinds
    assert model.exemplar_images_.tolist() == [0] * 4 + [1] * 3 + [2] * 3
    assert np.array_equal(model.exemplar_boxes_[1:], boxes.reshape(-1, 4))


def test_whitened_filters_match_those_of_the_windows_own_covariance():
    generator = np.random.default_rng(0)
    noise = gaussian_filter(generator.normal(size=(6, 80, 80, 32)), (0, 0.4, 1, 1), mode="wrap")
    levels = np.clip(60 + 120 * (noise + np.roll(noise, (1, 3), (2, 3))), 0, 127).astype(np.int8)
    windows = np.lib.stride_tricks.sliding_window_view(levels, (2, 3, 32), (1, 2, 3))
    windows = windows.reshape(-1, 192).astype(float)
    weights, biases = Background(levels, 3).filters(levels[:1, :2, :3])
    ridge = 0.05 * (127 / 0.4) ** 2 * np.eye(192)
    expected = np.linalg.solve(np.cov(windows.T) + ridge, windows[0] - windows.mean(axis=0))
    assert np.corrcoef(weights.ravel(), expected)[0, 1] > 0.995
    scores = windows @ weights.ravel() + biases
    assert abs(scores.mean()) < 0.05
    assert abs(scores.std() - 1) < 0.05
