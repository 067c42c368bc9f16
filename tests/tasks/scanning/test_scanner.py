from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter

from sightkit._base.boxes import box_iou
from sightkit.tasks.scanning.examples import Columns, Examples
from sightkit.tasks.scanning.scanner import Scanner, Targets, cells_under
from sightkit.tasks.scanning.template import Template, mirror
from tests.pictures import picture
from tests.reference.scanning import filter_scores


def random_window(generator, width=4, height=5):
    return Template.window(generator.normal(size=(height, width, 32)) / 500, (0.5, 1), 0.25)


def random_tree(generator, is_fine):
    types = generator.integers(1, 4, 4)
    parents = [-1, 0, generator.integers(2), generator.integers(3)]
    parts = np.column_stack([parents, [4, 3, 3, 2], [4, 3, 3, 5], types, [0] + [is_fine] * 3])
    weights = generator.normal(size=types @ parts[:, 1:3].prod(axis=1) * 32) / 500
    springs = generator.uniform([0.01, -0.1] * 2, 0.1, (types.sum(), 4))
    biases = generator.normal(size=types[0] + types[1:] @ types[parents[1:]]) * 0.2
    anchors = generator.integers(-1, 3, (types.sum(), 2))
    return Template(parts, anchors, weights.astype(np.float32), springs, biases, 2, (1.0, 0.5))


@pytest.mark.parametrize("count", [1, 3, 7])
def test_search_finds_the_peaks_of_the_plain_scores(every_level, count):
    generator = np.random.default_rng(count)
    windows = [random_window(generator) for _ in range(count)] + [random_window(generator, 6, 3)]
    scanner = Scanner(windows, 7, 1, mirror=True)
    pyramid = scanner.pyramid(picture(0, 90, 170))
    found, expected = scanner.search(pyramid, 0), []
    for level in range(found.places[:, 1].max() + 1):
        for number, window in enumerate(windows):
            for side, weights in enumerate(
                [window.filters()[0][0], mirror(window.filters()[0][0])]
            ):
                scores = filter_scores(pyramid.cells(level), weights) + 0.25
                is_peak = (scores == maximum_filter(scores, 3, mode="nearest")) & (scores >= 0)
                expected += [
                    (scores[y, x], 2 * number + side, level, x, y) for y, x in np.argwhere(is_peak)
                ]
    expected = np.array(sorted(expected, reverse=True))
    assert found.scores == pytest.approx(expected[:, 0], abs=1e-5)
    assert found.places[:20, :4].tolist() == expected[:20, 1:].tolist()
    assert scanner.search(pyramid, 0, limit=5).places.tolist() == found.places[:5].tolist()


@given(st.integers(0, 10**6), st.booleans())
def test_the_svm_scores_a_placement_as_the_search_did(seed, is_fine):
    """Cells, types and moves, mirrored or not, are the features of the template's weights."""
    generator = np.random.default_rng(seed)
    blank = random_tree(generator, is_fine)
    rest = generator.uniform(1e-4, 1e-3, blank.springs.size + len(blank.biases) + 1)
    columns, weights = Columns(blank), np.append(blank.weights, rest)
    scanner = Scanner([columns.template(weights)], 9, 2, mirror=True)
    pyramid = scanner.pyramid(picture(seed % 3, 70, 90))
    found = scanner.search(pyramid, -np.inf)
    examples = Examples.of(found, scanner.describe(pyramid, found), 0, False)
    assert found.is_mirrored.any()
    rows, shares = columns.rows(examples), generator.normal(size=len(found.scores))
    assert rows.scores(weights) == pytest.approx(found.scores, abs=0.2)  # 8-bit filters.
    assert rows.combine(shares) @ weights == pytest.approx(shares @ rows.scores(weights), abs=0.01)


def test_a_placement_overlaps_its_target():
    scanner = Scanner([random_window(np.random.default_rng(0))], 8, 8, mirror=True)
    target = np.array([[100.0, 60, 160, 120]])
    for overlap, pull, least in [(0.6, 0, 0.6), (0.6, 1000, 0.75)]:
        _, found = scanner.place(picture(0, 200, 300), Targets(target, least=overlap, pull=pull))
        assert box_iou(found.roots, target)[0, 0] >= least
    thin = Targets(target * [1, 1, 1.8, 0.7], least=0.6)
    assert not len(scanner.place(picture(0, 200, 300), thin)[1].scores)
    pushed = Targets(target, pull=-1e6)
    found = scanner.search(scanner.pyramid(picture(0, 200, 300)), -np.inf, 5, pushed)
    assert box_iou(found.roots, target).max() == 0


def test_the_cells_under_a_box_are_those_of_the_pyramid():
    image, window = picture(0, 120, 180), random_window(np.random.default_rng(0))
    scanner = Scanner([window], 6, 1, mirror=False)
    pyramid = scanner.pyramid(image)
    found = scanner.search(pyramid, -np.inf)
    found = found.take(found.places[:, 1] == 0)
    for box, codes in zip(found.roots, scanner.describe(pyramid, found), strict=True):
        assert np.abs(cells_under(image, box, window).ravel() - codes).max() <= 1


@pytest.mark.parametrize(
    "change",
    [
        {"weights": np.zeros(5, np.float32)},
        {"weights": np.full(640, np.nan, np.float32)},
        {"parts": np.array([[0, 4, 5, 1, 0]])},
        {"parts": np.array([[-1, 2**40, 5, 1, 0]])},
        {"biases": np.zeros(0)},
        {"anchors": np.zeros((2, 2), np.int64)},
        {"reach": 10**9},
    ],
)
def test_a_malformed_template_is_refused(change):
    with pytest.raises(ValueError, match=r"template|filter"):
        Scanner([replace(random_window(np.random.default_rng(0)), **change)], 8, 1, True)
