"""Small data sets for the examples, drawn on the spot or cut from scikit-image's photographs."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage import data, util

JOINTS = ["head", "neck", "hip", "left hand", "right hand", "left foot", "right foot"]
SKELETON = [(0, 1), (1, 2), (1, 3), (1, 4), (2, 5), (2, 6)]

_PHOTOGRAPHS = ("astronaut", "brick", "camera", "cat", "coffee", "grass", "gravel", "rocket")
_GROUND = data.gravel() // 3 + 40


def tiles(side=48):
    """Grey tiles, and the photograph that each is from: those to train on, and those to test on."""
    train, test = ([], []), ([], [])
    for name in _PHOTOGRAPHS:
        grey = np.array(Image.fromarray(getattr(data, name)()).convert("L"))
        grid = util.view_as_blocks(grey[: 6 * side, : 8 * side], (side, side))
        for row, column in np.ndindex(grid.shape[:2]):
            images, labels = test if column % 2 else train
            images.append(grid[row, column])
            labels.append(name)
    return train, test


def horses(count, seed):
    """Pictures of two horses each, of any size and facing either way: images, boxes and masks."""
    random, images, boxes, masks = np.random.default_rng(seed), [], [], []
    horse = Image.fromarray(~data.horse()).convert("L")
    horse = horse.crop(horse.getbbox())
    for _ in range(count):
        picture, own_boxes, own_masks = _ground(random, 220, 150), [], []
        for left in (0, 110):
            width = random.integers(56, 100)
            height = round(width * random.uniform(0.72, 0.92))
            x, y = left + random.integers(110 - width), random.integers(150 - height)
            shape, mask = horse.resize((width, height)), Image.new("L", picture.size)
            mask.paste(ImageOps.mirror(shape) if random.random() < 0.5 else shape, (x, y))
            picture.paste(int(random.integers(140, 230)), mask=mask)
            own_boxes.append((x, y, x + width, y + height))
            own_masks.append(np.array(mask) > 127)
        images.append(np.array(picture))
        boxes.append(own_boxes)
        masks.append(np.array(own_masks))
    return images, np.array(boxes, float), masks


def dancers(count, seed):
    """Stick figures with their limbs at random angles: images, and keypoints as in `JOINTS`."""
    random, images, poses = np.random.default_rng(seed), [], []
    lengths, usual = [14, 34, 32, 32, 38, 38], np.array([90, 90, 175, 5, 112, 68])
    for _ in range(count):
        angles = np.radians(usual + random.uniform(-1, 1, 6) * [8, 8, 40, 40, 16, 16])
        points = [random.uniform((50, 14), (62, 26))]
        for (parent, _), length, angle in zip(SKELETON, lengths, angles, strict=True):
            points.append(points[parent] + length * np.array([np.cos(angle), np.sin(angle)]))
        picture = _ground(random, 112, 124)
        canvas = ImageDraw.Draw(picture)
        for start, end in SKELETON:
            canvas.line([*points[start], *points[end]], fill=220, width=5)
        canvas.circle(tuple(points[0]), 9, fill=220)
        images.append(np.array(picture))
        poses.append(points)
    return images, np.array(poses)


def on_a_table(image):
    """The image as a camera would see it lying on gravel, at a slant."""
    flat = Image.fromarray(image).convert("RGBA").resize((300, 200))
    back = [1.25, 0.5, -125, -0.36, 1.35, -5, 4e-4, 9e-4]  # From the view to the flat image.
    view = flat.transform((400, 300), Image.Transform.PERSPECTIVE, back, Image.Resampling.BICUBIC)
    table = Image.fromarray(data.gravel()[:300, :400]).convert("RGBA")
    return np.array(Image.alpha_composite(table, view).convert("RGB"))


def _ground(random, width, height):
    x, y = random.integers(len(_GROUND) - width), random.integers(len(_GROUND) - height)
    return Image.fromarray(_GROUND[y : y + height, x : x + width].copy())
