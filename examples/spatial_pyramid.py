"""A spatial pyramid: a bag of words forgets where things are, unless it counts them by cell."""

import numpy as np
from skimage import data

from sightkit import BagOfWords, DenseSIFT, ImageClassifier

random, grass, brick = np.random.default_rng(0), data.grass(), data.brick()


def scene(label):
    """Both classes are half grass and half brick."""
    x, y = random.integers(400, size=2)
    halves = [texture[y : y + 48, x : x + 96] for texture in (brick, grass)]
    return np.vstack(halves if label == "wall above" else halves[::-1])


labels = ["wall above", "wall below"] * 60
images = [scene(label) for label in labels]

# Level 0 is one cell, so only the few patches on the border hint at the order. Level 1 adds 2 × 2.
sift, accuracies = DenseSIFT(step=12, bin_sizes=3), []
for levels in (0, 1):
    model = ImageClassifier(BagOfWords(sift, n_words=16, levels=levels))
    accuracies.append(model.fit(images[:40], labels[:40]).score(images[40:], labels[40:]))
    print(f"levels={levels}: {accuracies[-1]:.0%}")
