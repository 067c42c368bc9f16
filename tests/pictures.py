"""Generated images, and the real data sets where `SIGHTKIT_DATA` names their folder."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects, gaussian_filter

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


def boxes_of_masks(root, split, least_area=400):
    """The countable things of a VOC tree with object masks and labels.txt: `fit`'s arguments."""
    names, found = (root / "labels.txt").read_text().split(), []
    for entry in datasets.load_voc(root, split):
        boxes, labels = [], []
        if entry.object_mask:
            objects, classes = map(datasets.read_mask, (entry.object_mask, entry.class_mask))
            for number, place in enumerate(find_objects(objects % 255), 1):
                own = classes[objects == number]
                if len(own) >= least_area and (label := np.bincount(own).argmax()) < len(names):
                    boxes.append([place[1].start, place[0].start, place[1].stop, place[0].stop])
                    labels.append(names[label])
        found.append((entry.image, boxes, labels))
    return tuple(map(list, zip(*found, strict=True)))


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
