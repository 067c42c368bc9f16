"""Exemplars: a template for each training object, which hands on what is known of that object."""

import toys

from sightkit import ExemplarDetector, metrics

images, boxes, masks = toys.horses(4, seed=0)
test_images, _, test_masks = toys.horses(5, seed=1)

detector = ExemplarDetector().fit(images, boxes, masks=masks)
found = detector.predict(test_images)

first = found[0]
for box, exemplar, mask in zip(first.boxes, first.exemplars, first.masks, strict=True):
    print(f"{box.round()} is like training horse {exemplar}, and covers {mask.sum()} pixels")

scores = metrics.score_masks(found, test_masks)
print(f"AP of the masks: {scores['AP50']:.0%}")
