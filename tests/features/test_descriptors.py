"""Patches, textons, colours, tiny images and GIST."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from sightkit import (
    GIST,
    HOG,
    LBP,
    VLAD,
    BagOfWords,
    ColorHistogram,
    CombinedFeatures,
    DenseSIFT,
    FisherVector,
    Patches,
    Textons,
    TinyImage,
    _native,
    deskew,
    load,
    save,
)
from tests.matrices import SEEDS
from tests.pictures import picture, texture
from tests.reference import features

SIDES = st.integers(8, 50)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, SIDES, SIDES, st.booleans(), st.integers(1, 8), st.sampled_from([None, 1, 2000]))
def test_patches_agree_with_numpy(seed, height, width, color, size, count):
    image = picture(seed, height, width, color)
    plain = Patches(size, 3, n_patches=count, color=color, whiten=False).extract(image)
    assert len(plain) == (count or ((height - size) // 3 + 1) * ((width - size) // 3 + 1))
    expected = features.patches(image, (plain.xy - size / 2).astype(int), size, 3)
    assert_allclose(plain.descriptors, expected, atol=1e-4)
    model = Patches(size, 3, n_patches=count, color=color).fit([image])
    if hasattr(model, "whitening_"):
        assert_allclose(model.extract(image).descriptors, expected @ model.whitening_, atol=1e-3)


def test_whitening_decorrelates_with_or_without_a_fit():
    image = picture(0, 150, 150)

    def spread(model):
        variances = np.linalg.eigvalsh(np.cov(model.extract(image).descriptors.T))
        return variances[-1] / np.median(variances)

    assert spread(Patches().fit([image])) < spread(Patches()) < spread(Patches(whiten=False)) / 2


@pytest.mark.usefixtures("every_level")
@given(SEEDS, SIDES, SIDES, st.integers(1, 5), st.sampled_from([0.5, 1.3, 4]))
def test_the_filter_bank_agrees_with_scipy(seed, height, width, step, scale):
    image = picture(seed, height, width, True)
    grey, *opponents = np.moveaxis(
        image @ np.array([[0.299, 0.5, 0.25], [0.587, -0.5, 0.25], [0.114, 0, -0.5]]), 2, 0
    )
    parts = [
        features.gaussian_derivatives(grey, scale, [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)])
    ]
    parts += [features.gaussian_derivatives(plane, scale, [(0, 0)]) for plane in opponents]
    expected = np.dstack(parts)[step // 2 :: step, step // 2 :: step].reshape(-1, 8)
    assert_allclose(
        _native.core.filter_bank(image, np.array([float(scale)]), step, True, None),
        expected,
        atol=5e-3,
    )
    found = Textons([scale], step, color=True).extract(image)
    assert found.descriptors.shape == expected.shape == (len(found.xy), 8)
    lengths = [np.linalg.norm(values[:, 1:6], axis=1) for values in (found.descriptors, expected)]
    assert_allclose(lengths[0], np.log1p(lengths[1] / 2), atol=5e-3)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, SIDES, SIDES, st.booleans(), st.integers(2, 9))
def test_colour_histograms_agree_with_numpy(seed, height, width, color, bins):
    image = picture(seed, height, width, color)
    image[0, 0], image[0, 1] = 0, 255
    expected = features.colour_histogram(image, bins) / (height * width)
    assert_allclose(ColorHistogram(bins).fit_transform([image])[0] ** 2, expected, atol=1e-6)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("slant", [-0.6, 0, 0.3])
@pytest.mark.parametrize("is_dark", [False, True])
def test_deskew_stands_a_stroke_upright(slant, is_dark):
    y, x = np.mgrid[-14:14, -14:14] + 0.5

    def stroke(across):
        ink = np.rint(255 * np.exp(-(across**2) / 4 - (y / 7) ** 4)).astype(np.uint8)
        return 255 - ink if is_dark else ink

    slanted = stroke(x - 2 - slant * y)
    assert_allclose(deskew(slanted), features.deskew(slanted), atol=0.6)
    assert_allclose(deskew(slanted), stroke(x).astype(float), atol=20)
    assert_array_equal(deskew(np.dstack([slanted] * 3))[..., 1], deskew(slanted))


def test_a_tiny_image_ignores_brightness_and_contrast():
    image = picture(0, 64, 48) // 2
    a, b = TinyImage().fit_transform([image, image * 2])
    assert (a.shape, a @ b) == ((256,), pytest.approx(1, abs=1e-3))
    assert TinyImage((3, 2), color=True, normalize=False).fit_transform(
        [np.ones((9, 9))]
    ).sum() == pytest.approx(18**0.5)


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (1, 2), (2, 4), (3, 7)])
def test_gist_finds_the_scale_and_the_orientation(scale, orientation):
    image = texture(
        np.random.default_rng(0), 128, 128, np.pi * orientation / 8, 4 << scale, noise=0
    )
    energies = GIST().fit_transform([image]).reshape(4, 8, 16).sum(axis=2)
    assert np.unravel_index(energies.argmax(), (4, 8)) == (scale, orientation)


def test_gist_finds_the_place():
    image = np.full((128, 128), 128, np.uint8)
    image[:32, 96:] = texture(np.random.default_rng(0), 32, 32, noise=0)
    assert GIST().fit_transform([image]).reshape(32, 16).sum(axis=0).argmax() == 3


def test_colour_sift_sees_an_edge_between_colours_of_one_brightness():
    image = np.full((30, 30, 3), (200, 100, 100), np.uint8)
    image[:, 15:] = (100, 151, 100)
    assert not len(DenseSIFT().extract(image))
    descriptors = DenseSIFT(color=True).extract(image).descriptors
    assert descriptors.shape[1] == 384
    assert descriptors[:, 128:256].any()


@pytest.mark.parametrize(
    "model",
    [
        HOG(deskew=True),
        LBP(levels=1),
        GIST(33, grid=3),
        ColorHistogram(levels=1),
        TinyImage(color=True, deskew=True),
        BagOfWords(Textons(), 8, coding="soft"),
        VLAD(Patches(n_patches=50, color=True), 4, pca=5, position=True),
        FisherVector(DenseSIFT(color=True), 4, levels=1),
        CombinedFeatures([HOG(), FisherVector(Patches(), 3)], [3, 1]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_image_gives_a_finite_vector_and_the_model_saves(model, tmp_path, on_threads):
    odd = [np.zeros((1, 1)), np.ones((40, 40, 4)), picture(1, 16, 193), picture(2, 2, 300, True)]
    images = [picture(seed, 50, 60, seed % 2) for seed in range(6)] + odd
    vectors = model.fit_transform(images)
    assert vectors.dtype == np.float32
    assert np.isfinite(vectors).all()
    assert np.linalg.norm(vectors, axis=1).max() < 1.5
    save(model, tmp_path / "m")
    for again in on_threads(lambda: load(tmp_path / "m").transform(images)):
        assert_array_equal(again, vectors)


@pytest.mark.parametrize(
    "model",
    [
        HOG(size=24, deskew=True),
        HOG(size=24, variant="felzenszwalb"),
        HOG(size=24, variant="pyramid"),
        LBP(levels=1),
        ColorHistogram(levels=1),
        TinyImage(deskew=True),
    ],
    ids=repr,
)
def test_a_row_does_not_depend_on_the_other_images(model):
    images = [picture(i, 24 + i % 2, 24, color=i % 3 == 0) for i in range(600)]
    together = model.fit(images).transform(images)
    for i in (0, 1, 2, 299, 599):
        assert_array_equal(together[i], model.transform([images[i]])[0])


def test_a_loaded_transformer_that_learns_nothing_serves_in_a_pipeline(tmp_path):
    images = [picture(0, 20, 20)]
    save(LBP().fit(images), tmp_path / "m")
    assert_array_equal(
        make_pipeline(load(tmp_path / "m")).transform(images), LBP().transform(images)
    )


def test_combined_parts_learn_from_the_shrunk_images():
    model = CombinedFeatures([HOG()], max_side=32).fit([picture(0, 64, 128)])
    assert model.parts_[0].size_ == (32, 16)
