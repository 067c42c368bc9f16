import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from sightkit import read_image
from sightkit.io.images import check_images
from tests.pictures import texture

GREY = texture(np.random.default_rng(0), 30, 40)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


def png(width, height, depth, colour_type, rows, **chunks):
    parts = {"IHDR": struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0), **chunks}
    parts |= {"IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)), "IEND": b""}
    bodies = [name.encode() + data for name, data in parts.items()]
    framed = [struct.pack(">I", len(b) - 4) + b + struct.pack(">I", zlib.crc32(b)) for b in bodies]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("pixels", [GREY, COLOUR])
def test_every_form_of_a_picture_reads_the_same(pixels, tmp_path):
    Image.fromarray(pixels).save(path := tmp_path / "é x.PNG")
    arrays = [pixels / 255, np.float32(pixels / 255), pixels * np.uint16(257), pixels.astype(int)]
    for source in [path, str(path), Image.fromarray(pixels), np.asfortranarray(pixels), *arrays]:
        result = read_image(source)
        assert_array_equal(result, pixels, strict=True)
        assert result.flags.c_contiguous


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_come_upright(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR).save(path := tmp_path / f"photo{suffix}", exif=exif)
    with path.open("rb") as file:
        upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert_array_equal(read_image(path), upright)
    assert read_image(path, max_side=20).shape[:2] == ((20, 15) if orientation > 4 else (15, 20))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bit_files_are_scaled_by_the_bits_that_they_use(bits, suffix, tmp_path):
    deep = np.rint(GREY * ((2**bits - 1) / 255)).astype(np.uint16)
    Image.fromarray(deep).save(path := tmp_path / f"deep{suffix}")
    assert_array_equal(read_image(path), GREY)


def test_a_file_of_measurements_is_stretched(tmp_path):
    Image.fromarray(np.array([[-50, 0, np.nan, 205]], np.float32)).save(tmp_path / "depth.tif")
    assert_array_equal(read_image(tmp_path / "depth.tif"), [[0, 50, 0, 255]])


def test_transparency_lies_over_white(tmp_path):
    rgba = np.array([[[0, 100, 200, 255], [0, 100, 200, 0], [0, 0, 0, 128]]], np.uint8)
    expected = [[[0, 100, 200], [255, 255, 255], [127, 127, 127]]]
    Image.fromarray(rgba).quantize().save(tmp_path / "palette.png")
    for source in [rgba, rgba / 255, rgba * np.uint16(257), tmp_path / "palette.png"]:
        assert_array_equal(read_image(source), expected)
    assert_array_equal(read_image(Image.fromarray(rgba[..., 2:])), [[200, 255, 127]])


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key", "expected"),
    [
        (2, 0, b"\x60", b"\0\1", [255, 170]),
        (4, 0, b"\x35", b"\0\3", [255, 85]),
        (8, 0, b"\x03\x05", b"\0\3", [255, 5]),
        (16, 0, b"\x30\x30\x50\x50", b"\x30\x30", [255, 80]),
        (16, 2, b"\x30\x31" * 3 + b"\x50\x50" * 3, b"\x30\x31" * 3, [[255] * 3, [80] * 3]),
    ],
)
def test_a_transparent_colour_is_white(depth, colour_type, row, key, expected, tmp_path):
    (tmp_path / "key.png").write_bytes(png(2, 1, depth, colour_type, [row], tRNS=key))
    assert_array_equal(read_image(tmp_path / "key.png")[0], expected)


def test_a_large_jpeg_is_shrunk(tmp_path):
    Image.fromarray(COLOUR).resize((2000, 1500)).save(tmp_path / "large.jpg", quality=95)
    small = read_image(tmp_path / "large.jpg", max_side=200)
    assert np.abs(small - np.float32(Image.fromarray(COLOUR).resize((200, 150)))).mean() < 2
    assert_array_equal(read_image(COLOUR, max_side=500), COLOUR)
    assert read_image(np.zeros((1, 1000), np.uint8), max_side=10).shape == (1, 10)


def test_the_users_pil_image_is_unchanged():
    image = Image.fromarray(COLOUR)
    read_image(image, max_side=10)
    assert_array_equal(image, COLOUR)


def test_a_broken_file_is_named_with_the_cause(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "whole.jpg")
    causes = {
        "truncated": (tmp_path / "whole.jpg").read_bytes()[:-200],
        "empty": b"",
        "not in an image format": b"<html>Not found</html>",
        "exceeds limit": png(100_000, 100_000, 8, 0, []),
    }
    for cause, content in causes.items():
        (tmp_path / "broken.jpg").write_bytes(content)
        with pytest.raises(OSError, match=rf"broken\.jpg: .*{cause}"):
            read_image(tmp_path / "broken.jpg")
    with pytest.raises(FileNotFoundError, match=r"absent\.jpg"):
        read_image(tmp_path / "absent.jpg")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GREY.astype(float), r"must lie in \[0, 1\]"),
        (np.full((2, 2), np.nan), r"must lie in \[0, 1\]"),
        (np.zeros((3, 20, 20)), r"not \(3, 20, 20\)"),
        (np.zeros((0, 5)), r"not \(0, 5\)"),
        (np.full((2, 2), -1), "must hold uint8"),
        (None, "not NoneType"),
    ],
)
def test_a_bad_array_is_named(source, message):
    with pytest.raises(ValueError, match=message):
        read_image(source)


@pytest.mark.parametrize("single", ["a.jpg", GREY, COLOUR, Image.fromarray(GREY)])
def test_one_image_is_not_taken_for_many(single):
    with pytest.raises(ValueError, match="in a list"):
        check_images(single)


def test_awkward_files(real_data):
    root = real_data("awkward-images")
    paths = [path for path in root.glob("*/*") if path.name not in ("LICENSE", "testorig12.jpg")]
    pictures = {path.name: read_image(path) for path in paths}
    with pytest.raises(OSError, match="testorig12"):
        read_image(root / "libjpeg-turbo/testorig12.jpg")

    def gap(a, b):
        return np.abs(pictures[a].astype(float) - pictures[b]).mean()

    for name, pixels in pictures.items():
        assert pixels.dtype == np.uint8
        assert pixels.shape[2:] in [(), (3,)]
        if name.startswith("basi"):
            assert gap(name, name.replace("basi", "basn")) == 0
        if name.startswith("tb"):
            assert_allclose(pixels[0, 0], 255)
        if name.startswith("Landscape"):
            assert gap(name, "Landscape_1.jpg") < 5  # Each shows its own number.
        if name.startswith("hopper."):
            assert gap(name, "hopper.png") < 9
    assert gap("hopper_16bit.pgm", "hopper_8bit_plain.pgm") < 1
    assert gap("16bit.MM.cropped.tif", "16bit.deflate.tif") == 0
    assert gap("pil_sample_cmyk.jpg", "tiff_strip_cmyk_jpeg.tif") < 3
    assert np.ptp(pictures["16bit.cropped.tif"]) > 90


def test_negative_signed_and_lazily_opened_tiffs(tmp_path):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(tmp_path / "negative.tif", ~(GREY * np.uint16(257)), photometric="miniswhite")
    tifffile.imwrite(tmp_path / "signed.tif", (GREY ^ 128).view(np.int8))
    tifffile.imwrite(tmp_path / "turned.tif", np.rot90(GREY), extratags=[(274, "H", 1, 6)])
    with Image.open(tmp_path / "turned.tif") as turned:
        for source in (tmp_path / "negative.tif", tmp_path / "signed.tif", turned):
            assert_array_equal(read_image(source), GREY)
