"""Pictorial structures: weak evidence for each part, made strong by springs between the parts."""

import numpy as np
import toys

from sightkit import PictorialStructure

random = np.random.default_rng(0)
_, poses = toys.dancers(130, seed=0)
poses = (poses / 4).round().astype(int)  # In cells of 4 pixels.
examples, tests = poses[:100], poses[100:]

# A poor detector of parts: on each map, the true place is not much above the noise.
maps = random.normal(size=(len(tests), len(toys.JOINTS), 32, 28))
for own, pose in zip(maps, tests, strict=True):
    own[np.arange(len(pose)), pose[:, 1], pose[:, 0]] += 3

# "star" ties all parts to one, "tree" each to its neighbour, and "constellation" each to all.
# The last has no tree to search exactly, so it tries only the best places of each part.
accuracies = {}
for prior in ("independent", "star", "tree", "constellation"):
    model = PictorialStructure(prior, prior_weight=0.3).fit(examples)
    found = np.array([model.infer(own).locations for own in maps])
    accuracies[prior] = (found == tests).all(axis=2).mean()
    print(f"{prior:<14} {accuracies[prior]:.0%} of the parts are in the right cell")
