import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sightkit import match_template
from sightkit._base.boxes import box_iou
from tests.pictures import picture
from tests.reference import template as reference

IMAGE = picture(0, 90, 120, color=True)
TEMPLATE = IMAGE[30:51, 40:72]


def grey(pixels):
    return np.asarray(Image.fromarray(pixels).convert("L"))


def resized(pixels, side):
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.LANCZOS))


@pytest.mark.usefixtures("every_level")
@given(st.data(), st.sampled_from([(), (3,)]), st.sampled_from([1, 2, 256]), st.integers(0, 99))
def test_any_shapes_match_the_definition(data, channels, levels, seed):
    size = data.draw(st.tuples(st.integers(1, 40), st.integers(1, 40)))
    inner = [data.draw(st.integers(1, side)) for side in size]
    generator = np.random.default_rng(seed)
    image = 255 - generator.integers(0, levels, (*size, *channels), np.uint8)
    template = generator.integers(0, 256, (*inner, *channels), np.uint8)
    found = match_template(image, template)
    assert_allclose(found.scores, reference.match_template(image, template), atol=1e-3)
    x, y = found.box[:2].astype(int)
    assert found.score == found.scores.max() == found.scores[y, x]
    assert_array_equal(found.box[2:] - found.box[:2], inner[::-1])


def test_tiles_join_without_seams_on_any_threads(on_threads):
    image = picture(1, 401, 803)
    template = image[380:387, 395:404]
    first, *others = on_threads(lambda: match_template(image, template).scores)
    assert_allclose(first, reference.match_template(image, template), atol=1e-4)
    for scores in others:
        assert_array_equal(scores, first)


def test_a_bright_template_whose_sums_pass_32_bits():
    image = picture(2, 164, 166, color=True) // 8 + 224
    template = image[2:162, 3:163]
    expected = reference.match_template(image, template)
    assert_allclose(match_template(image, template).scores, expected, atol=1e-4)


@pytest.mark.parametrize("convert", [grey, np.ascontiguousarray])
def test_opencv_agrees(convert):
    cv2 = pytest.importorskip("cv2")
    image, template = convert(IMAGE), convert(TEMPLATE)
    expected = cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED)
    assert_allclose(match_template(image, template).scores, expected, atol=1e-4)


def test_scikit_image_agrees():
    feature = pytest.importorskip("skimage.feature")
    expected = feature.match_template(grey(IMAGE) / 255, grey(TEMPLATE) / 255)
    assert_allclose(match_template(grey(IMAGE), grey(TEMPLATE)).scores, expected, atol=1e-5)


def test_every_kind_of_source_and_mixed_colour(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "image.png")
    for image, template in [
        (tmp_path / "image.png", Image.fromarray(TEMPLATE)),
        (np.asfortranarray(IMAGE / 255), TEMPLATE // 2 + 60),
        (IMAGE, grey(TEMPLATE)),
        (grey(IMAGE), TEMPLATE),
    ]:
        found = match_template(image, template)
        assert (found.box.tolist(), found.scale) == ([40, 30, 72, 51], 1)
        assert 0.999 < found.score <= 1


@pytest.mark.parametrize("flat", [np.full((21, 32), 77), np.full((21, 32, 3), (255, 3, 90))])
def test_flat_images_and_templates_score_zero(flat):
    flat = flat.astype(np.uint8)
    for found in (match_template(IMAGE, flat), match_template(flat, TEMPLATE[:9, :9], [1, 2])):
        assert not found.scores.any()
        assert found.score == len(found.matches(0)) == 0


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("side", [3, 7, 20, 90])
@pytest.mark.parametrize("level", [0, 254])
def test_nearly_flat_areas_beside_high_contrast(side, level):
    image = np.full((side + 12, 4 * side), level, np.uint8)
    image[:, : 2 * side] = 255 * (np.arange(2 * side) % 2)
    image[3, -2] += 1
    template = image[:side, :side]
    scores, expected = (
        match_template(image, template).scores,
        reference.match_template(image, template),
    )
    assert_allclose(scores, expected, atol=1e-3)
    assert not scores[4:, 2 * side :].any()


@pytest.fixture
def page():
    """An image with a mark at three sizes, of which the largest is the most exact, and the mark."""
    image, mark = picture(3, 150, 200), resized(picture(4, 8, 8), 32)
    for x, y, side, noise in [(100, 70, 48, 0), (0, 0, 32, 8), (176, 126, 24, 16)]:
        part = image[y : y + side, x : x + side]
        part[:] = resized(mark, side) + noise * (part > 128)
    return image, mark


@pytest.mark.parametrize("order", [1, -1])
def test_scales(page, order):
    found = match_template(*page, scales=[0.75, 1, 1.25, 1.5, 2, 1e300][::order])
    assert (found.box.tolist(), found.scale) == ([100, 70, 148, 118], 1.5)
    assert found.scores.shape == (150 - 47, 200 - 47)
    matches = found.matches(0.85)
    assert matches.boxes.tolist() == [[100, 70, 148, 118], [0, 0, 32, 32], [176, 126, 200, 150]]
    assert matches.labels.tolist() == [1.5, 1, 0.75]


def test_matches_are_sorted_and_apart(page):
    found = match_template(*page, scales=[1, 1.5])
    matches = found.matches(0, max_overlap=0)
    assert len(matches) > 3
    assert matches.scores[0] == found.score
    assert (np.diff(matches.scores) <= 0).all()
    assert_array_equal(box_iou(matches.boxes, matches.boxes), np.eye(len(matches)))


@pytest.mark.parametrize(
    ("template", "scales", "message"),
    [
        (picture(0, 91, 10), 1, r"template \(10 × 91\) is larger than the image \(120 × 90\)"),
        (TEMPLATE, [9, 5], "at every scale down to 5"),
        (TEMPLATE, [], "at least one"),
        (TEMPLATE, [1, 0], "scales must be a finite number above 0, not 0"),
        (TEMPLATE, np.nan, "not nan"),
        (TEMPLATE, "auto", "not 'auto'"),
    ],
)
def test_bad_arguments(template, scales, message):
    with pytest.raises(ValueError, match=message):
        match_template(IMAGE, template, scales)
