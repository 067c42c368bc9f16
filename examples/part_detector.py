"""Deformable parts: a coarse window, and finer parts that may move on springs."""

import matplotlib.pyplot as plt
import toys

from sightkit import PartDetector, metrics, plot

images, boxes, _ = toys.horses(10, seed=0)
test_images, test_boxes, _ = toys.horses(10, seed=1)

# Only the boxes are labelled. Where the parts lie is latent: training chooses it.
detector = PartDetector(n_parts=4).fit(images, boxes)

scores = metrics.score_detections(detector.predict(test_images, min_score=None), test_boxes)
print(f"AP {scores['AP50']:.0%} at an overlap of 0.5, and {scores['AP75']:.0%} at 0.75")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4))
plot.filters(detector, ax=left)
plot.springs(detector, ax=middle)  # How far each part moves for a small cost.
plot.detections(test_images[0], detector.predict(test_images[:1])[0], ax=right)
figure.savefig("part_detector.png")
print("See part_detector.png")
