"""Scores that scikit-learn lacks, or defines otherwise. Take the rest from `sklearn.metrics`."""

from sightkit.metrics.boxes import score_detections
from sightkit.metrics.keypoints import pck, pck_per_joint
from sightkit.metrics.masks import score_masks
from sightkit.metrics.pixels import (
    SegmentationScores,
    class_accuracy,
    mean_iou,
    pixel_accuracy,
    score_segmentation,
)
from sightkit.metrics.protocols import ClassScores, DetectionScores
from sightkit.metrics.ranking import average_precision, mean_average_precision, top_k_accuracy
from sightkit.metrics.retrieval import retrieval_average_precision, retrieval_mean_average_precision

__all__ = [
    "ClassScores",
    "DetectionScores",
    "SegmentationScores",
    "average_precision",
    "class_accuracy",
    "mean_average_precision",
    "mean_iou",
    "pck",
    "pck_per_joint",
    "pixel_accuracy",
    "retrieval_average_precision",
    "retrieval_mean_average_precision",
    "score_detections",
    "score_masks",
    "score_segmentation",
    "top_k_accuracy",
]
