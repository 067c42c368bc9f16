import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sightkit
from sightkit import BagOfWords, DenseSIFT, FisherVector, Patches, Superpixels, _native
from sightkit.features.regions import Regions, find_regions
from tests.matrices import SEEDS
from tests.pictures import patchwork, picture, textures
from tests.reference import regions as plain

pytest.importorskip("skimage")

SHAPES = st.tuples(st.integers(1, 30), st.integers(1, 30))
CHANNELS = st.sampled_from([(), (3,)])


@given(SEEDS, SHAPES, CHANNELS)
def test_summary_equals_the_plain_version(every_level, seed, shape, channels):
    generator = np.random.default_rng(seed)
    image = generator.integers(0, 256, shape + channels, np.uint8)
    regions = generator.integers(0, 6, shape, np.int32)
    found = _native.core.summarize_regions(image, regions, 7)
    for own, expected in zip(found, plain.summary(image, regions, 7), strict=True):
        assert_array_equal(own, expected)


@given(SEEDS, SHAPES, SHAPES, CHANNELS)
def test_snapping_takes_the_best_region(every_level, seed, shape, small, channels):
    generator = np.random.default_rng(seed)
    image = generator.integers(0, 256, shape + channels, np.uint8)
    regions = generator.integers(0, 5, small, np.int32)
    colours = 255 * generator.random((5, *(channels or [1])), np.float32)
    chosen = _native.core.snap_regions(image, regions, colours, 50)
    merits = plain.merits(image, regions, colours, 50)
    assert_allclose(np.take_along_axis(merits, chosen[None], 0)[0], merits.max(axis=0), rtol=1e-4)


def test_regions_agree_with_scikit_images_measures():
    from skimage.measure import regionprops_table

    image = picture(0, 70, 90)
    regions = find_regions(image, 12)
    table = regionprops_table(regions.map + 1, image, ["area", "centroid", "intensity_mean"])
    assert_array_equal(regions.areas, table["area"])
    assert_allclose(regions.xy - 0.5, np.c_[table["centroid-1"], table["centroid-0"]], atol=1e-4)
    assert_allclose(regions.colours[:, 0], table["intensity_mean"], rtol=1e-6)


def test_the_core_checks_its_arguments():
    image, regions, core = np.zeros((4, 4), np.uint8), np.zeros((4, 4), np.int32), _native.core
    colours, rows = np.zeros((1, 1), np.float32), np.zeros((3, 2), np.float32)
    encoder = BagOfWords(vocabulary=rows).fit([rows])._derived()[0]
    for function, *arguments in [
        (core.summarize_regions, image, regions, 0),
        (core.summarize_regions, image, regions - 1, 1),
        (core.summarize_regions, image, regions[:2], 1),
        (core.summarize_regions, image[:0], regions[:0], 1),
        (core.snap_regions, image, regions + 1, colours, 1),
        (core.snap_regions, image, regions - 1, colours, 1),
        (core.snap_regions, image, regions[:0], colours, 1),
        (core.snap_regions, image, regions, rows, 1),
        (core.snap_regions, image, regions, colours, np.nan),
        (encoder.pool, rows, rows, np.arange(3), 2, 1, 1),
        (encoder.pool, rows, rows, -np.arange(3), 3, 1, 1),
        (encoder.pool, rows, rows, np.arange(2), 3, 1, 1),
    ]:
        with pytest.raises(ValueError, match=r"region|cells"):
            function(*arguments)


def test_pooling_over_quarters_equals_the_pyramid(every_level):
    image = picture(0, 64, 80)
    model = FisherVector(DenseSIFT(), 4, pca=8, random_state=0).fit([image])
    quarters = np.kron(np.arange(4).reshape(2, 2), np.ones((32, 40))).astype(np.int32)
    sums, local = (
        model._pool_regions(image, Regions.of(image, quarters)),
        DenseSIFT().extract(image),
    )
    assert_array_equal(sums, model._derived()[0].encode(local.descriptors, local.xy, 1, 80, 64)[1:])
    whole = model._finish_rows(sums.sum(axis=0, keepdims=True))
    assert_allclose(whole, model.transform([image]), atol=1e-3)


@given(SEEDS, SHAPES, st.integers(2, 20), st.booleans())
def test_regions_are_numbered_without_gaps(seed, shape, size, color):
    numbers = Superpixels(size).segment(picture(seed, *shape, color))
    assert numbers.shape == shape
    assert_array_equal(np.unique(numbers), np.arange(numbers.max() + 1))


def test_regions_follow_edges_on_any_number_of_threads(on_threads):
    labels = patchwork(0, 200, 300, 70)[1]
    first, *others = on_threads(lambda: find_regions(30 * labels, 16))
    assert first.tally(labels, 8).max(axis=1).sum() > 0.995 * labels.size
    assert all(np.array_equal(first.map, other.map) for other in others)


def test_a_descriptor_is_the_mean_and_the_deviation_in_its_region():
    image, model = picture(0, 50, 60), Superpixels(10, Patches(1, 1, normalize=False, whiten=False))
    numbers = model.segment(image)
    parts = [image[numbers == number] for number in range(numbers.max() + 1)]
    expected = [[part.mean(), part.std()] for part in parts]
    assert_allclose(model.extract(image).descriptors, expected, atol=0.01)


def test_superpixels_are_patches_for_a_bag_of_words(tmp_path):
    images, labels = textures(2, 8)
    words = BagOfWords(Superpixels(12), 8, random_state=0)
    sightkit.save(sightkit.ImageClassifier(words).fit(images[::2], labels[::2]), tmp_path / "m")
    assert sightkit.load(tmp_path / "m").score(images[1::2], labels[1::2]) == 1
