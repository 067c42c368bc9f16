"""Labelled images, from the layouts in which people keep them. `load` recognises each of them."""

from sightkit.datasets.binary import load_cifar, load_idx, read_idx
from sightkit.datasets.folders import find_images, load_folders
from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.layouts import load
from sightkit.datasets.table import load_csv
from sightkit.datasets.voc import VocImage, load_voc, load_voc_tags, read_mask

__all__ = [
    "LabelledImages",
    "VocImage",
    "find_images",
    "load",
    "load_cifar",
    "load_csv",
    "load_folders",
    "load_idx",
    "load_voc",
    "load_voc_tags",
    "read_idx",
    "read_mask",
]
