import numpy as np
import pytest
import skimage.feature
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import LBP
from tests.matrices import SEEDS
from tests.pictures import picture
from tests.reference import encode, features


@pytest.mark.usefixtures("every_level")
@given(
    SEEDS, st.integers(1, 70), st.integers(1, 40), st.integers(2, 16), st.sampled_from([1, 1.5, 3])
)
def test_agrees_with_numpy(seed, height, width, points, radius):
    image = picture(seed, height, width) // 16
    assert_array_equal(
        LBP(points, radius, method="default").extract(image), features.lbp(image, points, radius)
    )


@pytest.mark.parametrize(
    ("points", "radius", "method"),
    [
        (8, 1, "default"),
        (8, 1, "uniform"),
        (8, 1, "nri_uniform"),
        (24, 3, "uniform"),
        (16, 2, "nri_uniform"),
    ],
)
def test_agrees_with_scikit_image(points, radius, method):
    image = picture(0, 80, 90)
    theirs = skimage.feature.local_binary_pattern(image, points, radius, method)
    is_equal = LBP(points, radius, method=method).extract(image) == theirs
    assert is_equal[3:-3, 3:-3].mean() > 0.99  # Its rounding decides some ties.


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("value", [0, 77, 255, (10, 200, 31)])
def test_a_flat_area_has_one_code(value):
    image = np.full((20, 37, *np.shape(value)), value, np.uint8)
    assert set(LBP(12, 2.5, method="uniform").extract(image).ravel()) == {12}


@pytest.mark.usefixtures("every_level")
def test_the_histograms_count_the_codes():
    image, model = picture(0, 41, 50), LBP(levels=2)
    xy = np.indices(image.shape)[::-1].reshape(2, -1).T + 0.5
    counts = encode.pyramid_counts(model.extract(image).ravel(), xy, (50, 41), 59, 2)
    assert_allclose(
        model.fit_transform([image])[0] ** 2,
        counts * encode.level_weights(59, 2) / image.size,
        rtol=1e-5,
    )
