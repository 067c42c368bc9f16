import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import quantize
from tests.matrices import DTYPES, SEEDS, SHAPES, WIDTHS, layouts, matrix
from tests.reference import distance


@pytest.mark.usefixtures("every_level")
@given(
    SEEDS, st.integers(1, 50), st.sampled_from([1, 5, 64, 70, 1100]), WIDTHS, DTYPES, DTYPES, SHAPES
)
def test_finds_the_true_nearest_word(seed, count, words, width, dtype, word_dtype, shape):
    generator = np.random.default_rng(seed)
    rows = matrix(generator, count, width, dtype, shape)
    vocabulary = matrix(generator, words, width, word_dtype, shape)
    found, truth = quantize(rows, vocabulary), distance.distances(rows, vocabulary)
    assert_allclose(truth[np.arange(count), found], truth.min(axis=1), rtol=1e-14)
    if shape == "ties":
        assert_array_equal(found, truth.argmin(axis=1))


@pytest.mark.usefixtures("every_level")
def test_words_closer_than_eight_bits_can_tell():
    generator = np.random.default_rng(0)
    vocabulary = matrix(generator, 3000, 32, np.float32, "clusters")
    rows = matrix(generator, 500, 32, np.float32, "clusters")
    assert_array_equal(quantize(rows, vocabulary), distance.quantize(rows, vocabulary))


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("width", [30_000, 70_000])
def test_full_range_bytes_do_not_overflow(width):
    rows = np.repeat(np.array([[0], [255], [127], [128]], np.uint8), width, axis=1)
    assert_array_equal(quantize(np.tile(rows, (3, 1)), rows[:2]), [0, 1, 0, 1] * 3)


def test_any_layout_gives_the_same_and_is_unchanged(tmp_path):
    values = matrix(np.random.default_rng(0), 40, 12, np.float32)
    np.save(tmp_path / "rows.npy", values)
    for rows in [*layouts(values), np.load(tmp_path / "rows.npy", mmap_mode="r"), values.tolist()]:
        assert_array_equal(quantize(rows, rows), np.arange(40))
        assert_array_equal(rows, values)


def test_no_descriptors_give_no_words():
    assert quantize(np.empty((0, 4), np.uint8), np.eye(4)).shape == (0,)


@pytest.mark.parametrize(
    ("rows", "vocabulary", "message"),
    [
        (np.ones((2, 3)), np.ones((2, 4)), "3 columns but the vocabulary has 4"),
        ([[1, 2], [np.nan, 1]], np.ones((2, 2)), "descriptors contains NaN at row 1, column 0"),
        (np.ones((2, 2)), np.full((9, 2), np.inf, "f"), "vocabulary contains infinity"),
        (np.ones((2, 2)), np.ones((0, 2)), "0 sample"),
        (np.ones(2), np.ones((2, 2)), "Expected 2D array"),
        (np.full((1, 1), 1e160), np.ones((1, 1)), "rescale it"),
        (pd.DataFrame({"a": [2**53 + 1], "b": [1.0]}), np.ones((1, 2)), "cannot hold exactly"),
        (np.array([[2**53 + 1]]), np.ones((1, 1)), "cannot hold exactly"),
    ],
)
def test_bad_input_is_named(rows, vocabulary, message):
    with pytest.raises(ValueError, match=message):
        quantize(rows, vocabulary)
