"""Generated objects and other views of them, as pictures or as their keypoints."""

import numpy as np
from PIL import Image, ImageDraw

from sightkit import LocalFeatures
from tests.reference.retrieve import carried

SIZE = (320, 240)
OBLIQUE = np.array([[0.7, -0.25, 90], [0.28, 0.72, -5], [3e-4, -2e-4, 1]])


def poster(seed, size=SIZE):
    """Overlapping patches of grey."""
    generator, picture = np.random.default_rng(seed), Image.new("L", size, 128)
    canvas = ImageDraw.Draw(picture)
    for _ in range(size[0] * size[1] // 150):
        corners = generator.uniform(0, size) + generator.normal(0, 11, (4, 2))
        canvas.polygon(corners.ravel().tolist(), int(generator.integers(256)))
    return np.array(picture)


def view_of(pixels, matrix=OBLIQUE, size=SIZE):
    back = np.linalg.inv(matrix)
    terms = (back / back[2, 2]).ravel()[:8].tolist()
    kind, smooth = Image.Transform.PERSPECTIVE, Image.Resampling.BICUBIC
    return np.array(Image.fromarray(pixels).transform(size, kind, terms, smooth, fillcolor=128))


def keypoints(seed, count=200, length=32):
    generator = np.random.default_rng(seed)
    descriptors = generator.integers(20, 236, (count, length), np.uint8)
    xy, angles = generator.uniform(0, SIZE, (count, 2)), generator.uniform(0, 6.28, count)
    return LocalFeatures(descriptors, xy, SIZE, generator.uniform(1, 2, count), angles)


def seen_again(found, matrix=OBLIQUE, seed=0, misplaced=0.0):
    """The keypoints that stay in view under a homography, with noise. A share lands anywhere."""
    generator, xy = np.random.default_rng(seed), carried(matrix, found.xy)
    along = np.column_stack([np.cos(found.angles), np.sin(found.angles)])
    steps = (carried(matrix, found.xy + along) - xy) @ [1, 1j]
    xy += generator.normal(0, 0.2, xy.shape)
    is_lost = generator.random(len(xy)) < misplaced
    xy[is_lost] = generator.uniform(0, SIZE, (is_lost.sum(), 2))
    noisy = (found.descriptors + generator.integers(-9, 10, found.descriptors.shape)).astype("u1")
    moved = LocalFeatures(noisy, xy, SIZE, found.scales * abs(steps), np.angle(steps))
    return some_of(moved, ((xy > 0) & (xy < SIZE)).all(axis=1))


def some_of(found, kept):
    return LocalFeatures(
        found.descriptors[kept], found.xy[kept], SIZE, found.scales[kept], found.angles[kept]
    )


def together(*parts):
    joined = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("descriptors", "xy", "scales", "angles")
    }
    return LocalFeatures(image_size=SIZE, **joined)
