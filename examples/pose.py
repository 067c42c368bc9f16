"""Poses: a tree of parts, each with several looks, such as an arm that points up or down."""

import toys

from sightkit import PoseEstimator, metrics, plot

images, keypoints = toys.dancers(16, seed=0)
test_images, test_keypoints = toys.dancers(20, seed=1)

model = PoseEstimator(toys.SKELETON, n_types=3).fit(images, keypoints)
print("In a mirror these swap:", [(toys.JOINTS[a], toys.JOINTS[b]) for a, b in model.flip_pairs_])

# PCK is the share of the keypoints that are within a tenth of the figure's size of the truth.
found = model.predict(test_images)
shares = metrics.pck_per_joint(test_keypoints, found)
for joint, share in zip(toys.JOINTS, shares, strict=True):
    print(f"{joint:<11} {share:.0%}")

plot.poses(test_images[0], found[0], toys.SKELETON).figure.savefig("pose.png")
print("See pose.png")
