"""Pose: the keypoints of an articulated object."""
