"""Sums over regions, and their snapping to edges, in plain NumPy."""

from collections import Counter

import numpy as np
from scipy.ndimage import correlate, map_coordinates


def summary(image, regions, count):
    """Sums and borders, as cpp/sightkit/segment/summary.h defines them."""
    values, (y, x) = np.atleast_3d(image).astype(float), np.indices(regions.shape) + 0.5
    columns = np.dstack([np.ones_like(x), x, y, values, values**2])
    sums = np.array([columns[regions == number].sum(axis=0) for number in range(count)])
    pairs = Counter(
        (min(a, b), max(a, b))
        for own in (regions, regions.T)
        for a, b in zip(own[:-1].ravel(), own[1:].ravel(), strict=True)
        if a != b
    )
    return sums, np.reshape([(*pair, n) for pair, n in sorted(pairs.items())], (-1, 3))


def merits(image, regions, colours, tolerance):
    """Regions × H × W: the value that cpp/sightkit/segment/snap.h maximises."""
    image, margin = np.atleast_3d(image), 2
    places = [
        (np.arange(large) + 0.5) * small / large - 0.5 + margin
        for large, small in zip(image.shape, regions.shape, strict=False)
    ]
    padded, found = np.pad(regions, margin, "edge"), []
    for number, colour in enumerate(colours.astype(float)):
        blurred = correlate(1.0 * (padded == number), np.outer([1, 2, 1], [1, 2, 1]))
        shares = map_coordinates(blurred, np.meshgrid(*places, indexing="ij"), order=1)
        found.append(shares / (tolerance + ((image - colour) ** 2).sum(axis=2)))
    return np.array(found)
