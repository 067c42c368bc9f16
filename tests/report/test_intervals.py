import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binomtest

from sightkit.metrics import average_precision
from sightkit.report.intervals import effective_trials, trials_of_mean, wilson


@pytest.mark.parametrize(("right", "total"), [(0, 1), (1, 1), (3, 10), (20, 20), (2650, 2985)])
def test_wilson_is_scipys(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert_allclose(wilson(right / total, total), expected, atol=1e-12)


def test_rare_classes_decide_the_trials_of_a_mean():
    assert trials_of_mean([50, 50]) == pytest.approx(100)
    assert trials_of_mean([1, 10**9]) == pytest.approx(4)


def interval(score, count, most):
    """`score` takes the positions of images."""
    scores = {"share": score(slice(None))}
    trials = effective_trials(scores, {"share": most}, lambda r: {"share": score(r)}, range(count))
    return wilson(scores["share"], trials["share"])


def keypoints(generator, images):
    """Fourteen in each image, which is easy or hard for all of them."""
    right = generator.random((images, 14)) < expit(generator.normal(1, 2, (images, 1)))
    return (lambda rows: right[rows].mean()), right.size


def ranking(generator, images):
    is_true = np.arange(images) % 4 == 0
    scores = generator.normal(1.5 * is_true)
    return (lambda rows: average_precision(is_true[rows], scores[rows])), is_true.sum()


@pytest.mark.parametrize(("draw", "images"), [(keypoints, 10), (keypoints, 1000), (ranking, 100)])
def test_nineteen_intervals_in_twenty_hold_the_truth(draw, images):
    generator = np.random.default_rng(0)
    truth, bounds = draw(generator, 100_000)[0](slice(None)), []
    for _ in range(200):
        score, most = draw(generator, images)
        bounds.append(interval(score, images, most))
    low, high = np.transpose(bounds)
    assert 0.91 <= np.mean((low <= truth) & (truth <= high)) < 1


@pytest.mark.parametrize(("images", "share"), [(1, 0.9), (1, 1.0), (8, 1.0), (8, 0.0)])
def test_where_nothing_varies_each_image_is_one_trial(images, share):
    assert interval(lambda _: share, images, 10**6) == wilson(share, images)
