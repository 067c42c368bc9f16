"""Generated images, and the real data sets where `SIGHTKIT_DATA` names their folder."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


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
