"""The single objects in a pair of masks, as VOC's SegmentationObject and SegmentationClass."""

from typing import Any, NamedTuple

import numpy as np

from sightkit._base.masks import VOID, Masks
from sightkit._base.rows import Doubles, Ids
from sightkit.io.masks import check_mask_size, name_of, read_named_mask


class Instances(NamedTuple):
    boxes: Doubles
    classes: Ids
    masks: Masks


def read_instances(object_mask: Any, class_mask: Any = None, min_area: int = 1) -> Instances:
    """The box, the class number and the mask of each object.

    Parameters
    ----------
    object_mask : path or array
        Objects are numbered from 1. Neither 0 nor 255 is one.
    class_mask : path or array, optional
        An object has the commonest class under it, and is left out if that is 255. Without this,
        all have class 0.
    min_area : int
        Objects with fewer pixels are left out.
    """
    objects = read_named_mask(object_mask, "object_mask")
    classes = np.zeros_like(objects)
    if class_mask is not None:
        classes = read_named_mask(class_mask, "class_mask")
        names = name_of(object_mask, "object_mask"), name_of(class_mask, "class_mask")
        check_mask_size(objects.shape, names[0], classes.shape, names[1])
    boxes, labels, numbers = [], [], []
    from scipy.ndimage import find_objects  # Slow to import, and no other reader needs it.

    for number, place in enumerate(find_objects(objects % VOID), 1):
        own = classes[place][objects[place] == number] if place else ()
        if len(own) >= max(min_area, 1) and (label := np.bincount(own).argmax()) != VOID:
            boxes.append([place[1].start, place[0].start, place[1].stop, place[0].stop])
            labels.append(label)
            numbers.append(number)
    masks = objects == np.array(numbers, np.uint8)[:, None, None]
    return Instances(np.array(boxes, float).reshape(-1, 4), np.array(labels, np.int64), masks)
