"""A sliding window: a linear SVM on HOG cells, tried at every place and size."""

import matplotlib.pyplot as plt
import toys

from sightkit import WindowDetector, metrics, plot

images, boxes, _ = toys.horses(12, seed=0)
test_images, test_boxes, _ = toys.horses(10, seed=1)

# No negatives are given. The detector searches the background for its own worst mistakes.
detector = WindowDetector().fit(images, boxes)

# Average precision judges the whole ranking, so it needs the low scorers too.
scores = metrics.score_detections(detector.predict(test_images, min_score=None), test_boxes)
print(f"AP {scores['AP50']:.0%} at an overlap of 0.5, and {scores['AP75']:.0%} at 0.75")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
plot.filters(detector, ax=left)  # The edges that it looks for.
plot.detections(test_images[0], detector.predict(test_images[:1])[0], ax=right)
figure.savefig("window_detector.png")
print("See window_detector.png")
