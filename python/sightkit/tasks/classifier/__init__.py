"""A label, or tags, for each image or region."""

from sightkit.tasks.classifier.estimator import ImageClassifier as ImageClassifier
