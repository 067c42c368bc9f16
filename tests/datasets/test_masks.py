import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sightkit.datasets import load_masks, read_instances, read_mask
from sightkit.io.masks import voc_colour
from tests.annotations import write
from tests.pictures import patchwork

IMAGE, MASK = patchwork(0)
MASK = MASK // 3
COLOURS = np.uint8([[10, 200, 30], [250, 0, 0], [0, 0, 90]])


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path)
    return path


def write_pair(root, mask, name="a", palette=None):
    save(root / f"images/{name}.jpg", IMAGE)
    return save(root / f"masks/{name}.png", mask, palette)


@pytest.mark.parametrize(
    ("pixels", "palette"),
    [
        (MASK, None),
        (MASK, COLOURS),
        (MASK.astype(np.uint16), None),
        (np.dstack([MASK] * 3), None),
        (np.uint8([voc_colour(n) for n in range(3)])[MASK], None),
    ],
)
def test_masks_that_hold_their_numbers(pixels, palette, tmp_path):
    assert_array_equal(read_mask(write_pair(tmp_path, pixels, palette=palette)), MASK)
    assert_array_equal(load_masks(tmp_path).masks[0], MASK)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "masks/a_mask.png"),
        ("Images/a.JPG", "Labels/A.tif"),
        ("images/x/a.png", "annotations/x/a.png"),
        ("images/a.jpg", "masks/a.jpg.png"),
        ("images/train/a.jpg", "masks/train/a.png"),
        ("train/images/a.jpg", "train/masks/a.png"),
        ("train/a.jpg", "train_labels/a_L.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
    ],
)
def test_layouts(image, mask, tmp_path):
    image, mask = save(tmp_path / image, IMAGE), save(tmp_path / mask, MASK)
    data = load_masks(tmp_path)
    assert (data.images, [own.path for own in data.masks]) == ([image], [mask])


def test_files_without_a_partner_are_reported_and_two_partners_refused(tmp_path):
    write_pair(tmp_path, MASK)
    lone = {save(tmp_path / "images/b.png", IMAGE), save(tmp_path / "masks/c.png", MASK)}
    assert load_masks(tmp_path).ignored.keys() == lone
    save(tmp_path / "masks/a_mask.png", MASK)
    with pytest.raises(ValueError, match="cannot tell which mask"):
        load_masks(tmp_path)


@pytest.mark.parametrize("pixels", [MASK > 0, np.uint8(255) * (MASK > 0)])
def test_black_and_white_are_two_classes(pixels, tmp_path):
    write_pair(tmp_path, pixels)
    assert_array_equal(load_masks(tmp_path).masks[0], MASK > 0)


def test_a_colour_has_one_number_in_all_splits(tmp_path):
    write_pair(tmp_path / "train", COLOURS[MASK])
    write_pair(tmp_path / "test", COLOURS[MASK % 2])
    for data in (load_masks(tmp_path, "test"), load_masks(tmp_path / "test")):
        assert data.names == {0: "#00005a", 1: "#0ac81e", 2: "#fa0000"}
        assert_array_equal(data.masks[0], 1 + MASK % 2)


def test_palettes_in_different_orders_are_read_by_colour(tmp_path):
    write_pair(tmp_path, MASK, "a", COLOURS)
    write_pair(tmp_path, 2 - MASK, "b", COLOURS[::-1])
    assert_array_equal(*load_masks(tmp_path).masks)


def test_strokes_on_a_transparent_layer(tmp_path):
    write_pair(tmp_path, np.dstack([COLOURS[MASK], np.uint8(255) * (MASK < 2)]))
    assert_array_equal(load_masks(tmp_path).masks[0], np.where(MASK < 2, MASK, 255))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_dict.csv", "name,r,g,b\ngrass,10,200,30\nred car,250,0,0\nvoid,0,0,90\n"),
        (
            "classes.csv",
            "\ufeff1;red car;250;0;0\r\n0;grass;10;200;30\r\n255;x;0;0;90",
        ),
        ("classes.csv", "Name,B,G,R\ngrass,30.0,200.0,10.0\nred car,0,0,250\nvoid,90,0,0\n"),
        ("labelmap.txt", "# label:color\ngrass:10,200,30::\nred car:250,0,0::\nignore:0,0,90::"),
        ("label_colors.txt", "0 0 90\tVoid\n10 200 30\tgrass\n250 0 0\tred car\n"),
        ("labels.txt", "grass #0AC81E\nred car #fa0000\n\nunlabeled #00005a"),
    ],
)
def test_class_lists(name, text, tmp_path):
    write_pair(tmp_path, COLOURS[MASK])
    write(tmp_path / name, text)
    data = load_masks(tmp_path)
    assert data.names == {0: "grass", 1: "red car"}
    assert_array_equal(data.masks[0], np.where(MASK < 2, MASK, 255))


def test_a_heading_is_no_class_and_a_faulty_first_row_is_no_heading(tmp_path):
    write_pair(tmp_path, MASK)
    write(tmp_path / "classes.csv", "name\ngrass\ncow")
    assert load_masks(tmp_path).names == {0: "grass", 1: "cow"}
    write(tmp_path / "classes.csv", "name,r,g,b\ngrass,10,,30\ncow,1,2,3")
    with pytest.raises(ValueError, match="line 2: it needs a colour"):
        load_masks(tmp_path)


def test_colours_without_a_class(tmp_path):
    path = write_pair(tmp_path, COLOURS[MASK])
    with pytest.raises(ValueError, match=r"a\.png is colour-coded"):
        read_mask(path)
    with pytest.raises(ValueError, match=r"a\.png has the colour \(0, 0, 90\) at x="):
        read_mask(path, {(10, 200, 30): 0, (250, 0, 0): 1})


@pytest.mark.parametrize("pixels", [np.uint8(255) * (MASK > 0), 100 * MASK, COLOURS[MASK]])
def test_antialiased_and_jpeg_masks_are_refused(pixels, tmp_path):
    for method in (Image.Resampling.BILINEAR, Image.Resampling.LANCZOS):
        write_pair(tmp_path, np.array(Image.fromarray(pixels).resize((100, 75), method)))
        with pytest.raises(ValueError, match=r"a\.png .*antialiased"):
            load_masks(tmp_path)
    with pytest.raises(ValueError, match=r"b\.jpg is a JPEG"):
        read_mask(save(tmp_path / "b.jpg", pixels))
    with Image.open(tmp_path / "b.jpg") as lossy:
        lossy.save(tmp_path / "c.png")
    with pytest.raises(ValueError, match=r"c\.png .*compressed"):
        read_mask(tmp_path / "c.png")


def test_instances():
    objects = np.array([[1, 1, 0, 3], [1, 255, 4, 3]])
    classes = np.array([[5, 5, 0, 2], [6, 0, 255, 2]])
    found = read_instances(objects, classes)
    assert (found.boxes.tolist(), found.classes.tolist()) == ([[0, 0, 2, 2], [3, 0, 4, 2]], [5, 2])
    assert_array_equal(found.masks, [objects == 1, objects == 3])
    assert len(read_instances(objects, min_area=3).masks) == 1


def test_msrc21(real_data):
    sets = [load_masks(real_data("msrc21"), split) for split in ("train", "val", "test")]
    assert [(len(data), len(data.names)) for data in sets] == [(276, 21), (59, 21), (256, 21)]


def test_a_stray_pixel_does_not_make_the_foreground_void(tmp_path):
    mask = np.zeros(MASK.shape, np.uint8)
    mask[len(mask) // 2 :] = 255
    write_pair(tmp_path, mask, "a")
    mask[-1, -1] = 254
    write_pair(tmp_path, mask, "b")
    with pytest.raises(ValueError, match=r"254\) in .*b\.png"):
        load_masks(tmp_path)
    mask[-1, -1] = 1
    write_pair(tmp_path, mask, "b")
    assert_array_equal(load_masks(tmp_path).masks[1], mask)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1 cat\n2 big dog\n", {1: "cat", 2: "big dog"}),
        ("id name\n1 cat\n2 dog\n", {1: "cat", 2: "dog"}),
        ("no sign\n30 limit\n50 limit\n", {0: "no sign", 1: "30 limit", 2: "50 limit"}),
        ("floor\n7 up\n2 wheels\n", {0: "floor", 1: "7 up", 2: "2 wheels"}),
    ],
)
def test_classes_numbered_with_a_space(text, names, tmp_path):
    write_pair(tmp_path, MASK)
    write(tmp_path / "labels.txt", text)
    assert load_masks(tmp_path).names == names
