"""Scores that scikit-learn lacks, or defines otherwise. Take the rest from `sklearn.metrics`."""

from sightkit.metrics.boxes import score_detections
from sightkit.metrics.keypoints import pck, pck_per_joint
from sightkit.metrics.protocols import ClassScores, DetectionScores
from sightkit.metrics.ranking import average_precision, mean_average_precision, top_k_accuracy
from sightkit.metrics.retrieval import retrieval_average_precision, retrieval_mean_average_precision

__all__ = [
    "ClassScores",
    "DetectionScores",
    "average_precision",
    "mean_average_precision",
    "pck",
    "pck_per_joint",
    "retrieval_average_precision",
    "retrieval_mean_average_precision",
    "score_detections",
    "top_k_accuracy",
]
