"""Labelled images, from the layouts in which people keep them."""

from sightkit.datasets.folders import LabelledImages, find_images, load_folders

__all__ = ["LabelledImages", "find_images", "load_folders"]
