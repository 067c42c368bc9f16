import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from sightkit import BagOfWords, DenseSIFT, LocalFeatures
from tests.matrices import DTYPES, SEEDS, matrix
from tests.pictures import textures
from tests.reference import distance, encode

IMAGES, _ = textures(3, 4)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.integers(1, 300), st.integers(1, 80), st.integers(0, 3), DTYPES)
def test_counts_agree_with_numpy(seed, count, words, levels, dtype):
    generator = np.random.default_rng(seed)
    vocabulary = matrix(generator, words, 20, np.float32)
    xy = generator.integers(-5, 70, (count, 2))  # Some lie outside the image.
    local = LocalFeatures(matrix(generator, count, 20, dtype), xy, (64, 48))
    model = BagOfWords(vocabulary=vocabulary, levels=levels, weighting="counts")
    nearest = distance.quantize(local.descriptors, vocabulary)
    expected = encode.pyramid_counts(nearest, xy, (64, 48), words, levels)
    assert_array_equal(model.fit_transform([local])[0], expected)


@pytest.mark.parametrize("levels", [0, 2])
def test_weightings(levels):
    def encoded(weighting):
        model = BagOfWords(DenseSIFT(), 30, levels=levels, weighting=weighting, random_state=0)
        return model.fit(IMAGES).transform(IMAGES)

    counts = encoded("counts")
    weighed = counts * encode.level_weights(30, levels)
    idf = np.resize(TfidfTransformer().fit(counts[:, :30]).idf_, counts.shape[1])
    assert_allclose(encoded("l1"), normalize(weighed, "l1"), rtol=1e-5)
    assert_allclose(encoded("l2"), normalize(weighed), rtol=1e-5)
    assert_allclose(encoded("sqrt"), np.sqrt(normalize(weighed, "l1")), rtol=1e-5)
    assert_allclose(encoded("tfidf"), normalize(weighed * idf), rtol=1e-5)


def test_own_descriptors_give_what_images_give():
    descriptors = [DenseSIFT().extract(image).descriptors for image in IMAGES]
    from_images = BagOfWords(DenseSIFT(), 20, random_state=0).fit_transform(IMAGES)
    assert_array_equal(
        BagOfWords(n_words=20, random_state=0).fit_transform(descriptors), from_images
    )


@pytest.mark.parametrize("weighting", ["counts", "l1", "l2", "sqrt", "tfidf"])
def test_an_image_without_features_gives_zeros(weighting):
    images = [*IMAGES, np.zeros((1, 1), np.uint8), np.ones((50, 50))]
    vectors = BagOfWords(DenseSIFT(), 10, levels=1, weighting=weighting).fit_transform(images)
    assert vectors[:-2].any(axis=1).all()
    assert not vectors[-2:].any()


def test_missing_descriptors_give_zeros():
    vectors = BagOfWords(n_words=2).fit_transform([np.eye(3), None, [], np.empty((0, 3))])
    assert_allclose(vectors.sum(axis=1), [1, 0, 0, 0])


def test_the_sample_is_bounded_and_reads_few_images():
    class Counting(DenseSIFT):
        def extract(self, image):
            seen.append(image)
            return super().extract(image)

    seen = []
    BagOfWords(Counting(), 5, sample_size=1000).fit(IMAGES * 500)
    assert len(seen) == 500


def test_few_descriptors_make_a_smaller_vocabulary():
    with pytest.warns(UserWarning, match="3 descriptors are too few for 10"):
        assert BagOfWords(n_words=10).fit_transform([np.eye(3)]).shape == (1, 3)


def test_the_same_bits_on_any_thread_count(on_threads):
    model = BagOfWords(DenseSIFT(), 40, levels=1, sample_size=500, random_state=3)
    assert len(set(on_threads(lambda: model.fit_transform(IMAGES).tobytes()))) == 1


@pytest.mark.parametrize(
    ("model", "items", "message"),
    [
        (BagOfWords(levels=1), [np.eye(3)], "needs positions"),
        (BagOfWords(), ["a.jpg"], "pass an extractor"),
        (BagOfWords(), np.eye(3), "one array of descriptors for each image"),
        (BagOfWords(n_words=2), [np.eye(3), np.eye(4)], r"one length, not \[3, 4\]"),
        (BagOfWords(vocabulary=np.eye(4)), [np.eye(3)], "3 columns but the vocabulary has 4"),
        (BagOfWords("sift"), IMAGES, "features must be an extractor"),
        (BagOfWords(DenseSIFT()), [np.zeros((40, 40))], "all flat"),
        (BagOfWords(DenseSIFT()), [], "no images"),
        (BagOfWords(DenseSIFT(), weighting="log"), IMAGES, "weighting must be one of"),
        (BagOfWords(DenseSIFT(), levels=30), IMAGES, "levels must be"),
    ],
)
def test_bad_input_is_named(model, items, message):
    with pytest.raises(ValueError, match=message):
        model.fit_transform(items)


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        BagOfWords(DenseSIFT()).transform(IMAGES)


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.integers(1, 200), st.integers(2, 80), st.integers(1, 6), DTYPES)
def test_the_other_codings_agree_with_numpy(seed, count, words, k, dtype):
    generator = np.random.default_rng(seed)
    vocabulary, X = matrix(generator, words, 20, np.float32), matrix(generator, count, 20, dtype)

    def encoded(coding, weighting):
        model = BagOfWords(vocabulary=vocabulary, coding=coding, n_neighbors=k, weighting=weighting)
        return model.fit_transform([X])[0], model.spacing_

    plain, k = (X.astype(float), vocabulary.astype(float)), min(k, words)
    soft, spacing = encoded("soft", "counts")
    assert_allclose(soft, encode.soft_counts(*plain, k, spacing / 2), atol=1e-4)
    assert_allclose(encoded("llc", "counts")[0], encode.llc_maxima(*plain, k), atol=1e-4)
    assert_allclose(
        encoded("supervector", "l2")[0], encode.super_vector(*plain, spacing / 4), atol=1e-5
    )


def test_llc_pools_a_pyramid_by_its_maxima():
    model = BagOfWords(DenseSIFT(), 20, levels=1, coding="llc", weighting="counts")
    cells = model.fit_transform(IMAGES).reshape(len(IMAGES), 5, 20)
    assert_array_equal(cells[:, 0], cells[:, 1:].max(axis=1))


def test_the_coding_may_change_after_fitting():
    model = BagOfWords(DenseSIFT(), 8, random_state=0)
    model.fit_transform(iter(IMAGES))
    soft = BagOfWords(DenseSIFT(), 8, coding="soft", random_state=0).fit_transform(IMAGES)
    assert_array_equal(model.set_params(coding="soft").transform(IMAGES), soft)
    with pytest.raises(ValueError, match="call fit again"):
        model.set_params(weighting="tfidf").transform(IMAGES)
