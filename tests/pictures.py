"""Generated images, and the real data sets where `SIGHTKIT_DATA` names their folder."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from sightkit import datasets


def data_set(name):
    """The folder of a real data set, or None."""
    root = os.environ.get("SIGHTKIT_DATA")
    return Path(root, name) if root and Path(root, name).exists() else None


def texture(generator, height, width, angle=0.0, period=9.0, noise=1.0):
    """Stripes at an angle, under smooth noise."""
    y, x = np.mgrid[:height, :width]
    phase = (x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / period + generator.uniform(0, 7)
    clouds = sum(s * gaussian_filter(generator.normal(size=x.shape), s) for s in (1, 2, 5))
    return np.clip(128 + 25 * np.sin(phase) + 60 * noise * clouds, 0, 255).astype(np.uint8)


def textures(classes, each, size=(48, 64), seed=0, noise=0.5):
    """Images of classes that differ in the angle of their stripes, and their labels."""
    generator = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), each)
    return [texture(generator, *size, np.pi * c / classes, noise=noise) for c in labels], labels


def write_folders(root, images, names, suffix=".png"):
    for number, (image, name) in enumerate(zip(images, names, strict=True)):
        (root / str(name)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / str(name) / f"{number:04}{suffix}")
    return root


def picture(seed, height, width, color=False):
    generator = np.random.default_rng(seed)
    planes = [
        texture(generator, height, width, generator.uniform(0, 3)) for _ in range(1 + 2 * color)
    ]
    return np.dstack(planes) if color else planes[0]


def shape(kind, height, width):
    """A mask of a "ring", a "cross", or a "flag" that flies to the right."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in (height, width)), indexing="ij")
    return {
        "ring": abs(np.hypot(x, y) - 0.85) < 0.15,
        "cross": np.minimum(abs(x), abs(y)) < 0.2,
        "flag": (x < -0.7) | (abs(y + 0.4) < 0.3 * (1 - x)),
    }[kind]


def boxed_shapes(count, kinds=("ring",), seed=0, sides=(40, 70), aspects=(1,)):
    """Textured images with each kind of shape in a strip of its own: images, boxes and labels."""
    generator, images, boxes = np.random.default_rng(seed), [], []
    strip = int(1.5 * sides[1] * max(1, *aspects))
    for _ in range(count):
        image = texture(generator, 2 * sides[1], strip * len(kinds), generator.uniform(0, 3)) // 2
        boxes.append([])
        for number, kind in enumerate(kinds):
            height = generator.integers(*sides)
            width = round(height * generator.choice(aspects))
            x = number * strip + generator.integers(strip - width)
            y = generator.integers(len(image) - height)
            image[y : y + height, x : x + width][shape(kind, height, width)] = 230
            boxes[-1].append([x, y, x + width, y + height])
        images.append(image)
    return images, np.array(boxes, float), [list(kinds)] * count


def patchwork(seed, height=96, width=128, cell=48, color=True):
    """Polygons of three textures, with the class of each pixel: 0, 3 or 7."""
    generator, (y, x) = np.random.default_rng(seed), np.ogrid[:height, :width]
    centres = np.mgrid[0:height:cell, 0:width:cell].reshape(2, -1).T
    centres = centres + generator.integers(0, cell, centres.shape)
    gaps, kinds = np.full((height, width), np.inf), np.zeros((height, width), int)
    for number, (row, column) in enumerate(generator.permutation(centres)):
        own = np.hypot(y - row, x - column)
        kinds[own < gaps], gaps = number % 3, np.minimum(own, gaps)
    planes = [texture(generator, height, width, angle, 6, 0.3) for angle in range(3)]
    tints = [[0.8, 1.1, 0.7], [1.2, 0.9, 0.9], [0.7, 0.8, 1.2]] if color else [0.7, 1, 1.3]
    grey = np.choose(kinds, planes)
    image = np.array(tints)[kinds] * (grey[..., None] if color else grey)
    return image.clip(0, 255).astype(np.uint8), np.array([0, 3, 7], np.uint8)[kinds]


def scribbled(labels, gap=32):
    """Only one row in every `gap` keeps its labels."""
    strokes = np.full_like(labels, 255)
    strokes[gap // 2 :: gap] = labels[gap // 2 :: gap]
    return strokes


def objects_of_masks(root, split, least_area=400):
    """The countable things of a VOC tree with labels.txt: images, boxes, labels and masks."""
    names, found = (root / "labels.txt").read_text().split(), []
    for entry in datasets.load_voc(root, split):
        boxes, classes, masks = [], [], []
        if entry.object_mask:
            boxes, classes, masks = datasets.read_instances(
                entry.object_mask, entry.class_mask, least_area
            )
        labels = [names[number] for number in classes]
        found.append((entry.image, np.asarray(boxes).tolist(), labels, masks))
    return tuple(map(list, zip(*found, strict=True)))


def boxes_of_masks(root, split, least_area=400):
    """The arguments of a detector's `fit`."""
    return objects_of_masks(root, split, least_area)[:3]


def figure(generator):
    """A ring, a square and a cross, joined by lines: the pixels and their three centres."""
    points = np.array([[56, 28], [56, 68], [56, 108]]) + generator.integers(-5, 6, (3, 2))
    points += generator.integers(-8, 9, 2)
    picture = Image.fromarray(generator.integers(40, 90, (136, 112), np.uint8))
    canvas, (head, hip, (x, y)) = ImageDraw.Draw(picture), points.tolist()
    canvas.line(points.ravel().tolist(), fill=160, width=3)
    canvas.circle(head, 10, outline=240, width=3)
    canvas.regular_polygon((hip, 11), 4, fill=240)
    for slope in (-9, 9):
        canvas.line((x - 9, y - slope, x + 9, y + slope), fill=240, width=3)
    return np.array(picture), points.astype(float)
