"""Images with labels, boxes, keypoints or masks, from the layouts in which people keep them."""

from sightkit.datasets.binary import load_cifar, load_idx, read_idx
from sightkit.datasets.boxed import BoxedImages
from sightkit.datasets.coco import load_coco
from sightkit.datasets.folders import find_images, load_folders
from sightkit.datasets.instances import read_instances
from sightkit.datasets.keypoints import KeypointImages, load_coco_keypoints
from sightkit.datasets.labelled import LabelledImages
from sightkit.datasets.layouts import load, load_boxes, load_keypoints, load_masks
from sightkit.datasets.masked import MaskedImages
from sightkit.datasets.results import read_results, write_results
from sightkit.datasets.table import load_csv
from sightkit.datasets.voc import VocImage, load_voc, load_voc_tags
from sightkit.datasets.yolo import load_yolo
from sightkit.io.masks import read_mask

__all__ = [
    "BoxedImages",
    "KeypointImages",
    "LabelledImages",
    "MaskedImages",
    "VocImage",
    "find_images",
    "load",
    "load_boxes",
    "load_cifar",
    "load_coco",
    "load_coco_keypoints",
    "load_csv",
    "load_folders",
    "load_idx",
    "load_keypoints",
    "load_masks",
    "load_voc",
    "load_voc_tags",
    "load_yolo",
    "read_idx",
    "read_instances",
    "read_mask",
    "read_results",
    "write_results",
]
