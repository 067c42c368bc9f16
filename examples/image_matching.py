"""Matching two views: pair keypoints that look alike, and keep the pairs that one map explains."""

import toys
from skimage import data

from sightkit import KeypointSIFT, NearestNeighbors, match_images

photograph = data.coffee()[::2, ::2]
sift = KeypointSIFT()
first, second = sift.extract(photograph), sift.extract(toys.on_a_table(photograph))
print(f"Keypoints: {len(first)} and {len(second)}")

# Lowe's ratio test: trust the nearest descriptor only if the second nearest is much further.
distances, _ = NearestNeighbors(2).fit(second.descriptors).kneighbors(first.descriptors)
print("Pairs that pass the ratio test:", (distances[:, 0] < 0.8 * distances[:, 1]).sum())

# Some are still wrong. `match_images` makes those pairs, and seeks the map that most agree on.
inliers = {}
for model in ("similarity", "affine", "homography"):
    inliers[model] = match_images(first, second, model=model, min_score=None).inliers
    print(f"Pairs that fit one {model}: {inliers[model]}")

unrelated = match_images(first, data.astronaut())
print("The map to an unrelated picture:", unrelated.homography)
