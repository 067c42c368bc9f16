"""Whole jobs on masks: MSRC-21's pixels and objects, and scribbles on a very large image."""

import time
from dataclasses import replace

import numpy as np

import sightkit
from sightkit import datasets, metrics
from tests.pictures import data_set, objects_of_masks, patchwork, scribbled

THINGS = ("car", "cow", "sheep")


def describe(scores):
    return (
        f"pixel accuracy {scores.pixel_accuracy:.1%}, class accuracy {scores.class_accuracy:.1%}, "
        f"mean IoU {scores.mean_iou:.1%}"
    )


def segmenter(features):
    train, test = (datasets.load_masks(data_set("msrc21"), split) for split in ("train", "test"))
    started = time.perf_counter()
    model = sightkit.Segmenter(features).fit(**train.for_training())
    fitted, scores = time.perf_counter(), model.evaluate(test.images, test.masks)
    each = 1000 * (time.perf_counter() - fitted) / len(test)
    return f"{describe(scores)}, fit {fitted - started:.1f} s, {each:.1f} ms an image"


def large_image():
    """A few strokes on 6,000 × 4,000 generated pixels."""
    image, truth = patchwork(0, 1000, 1500, cell=250)
    strokes = np.full((4000, 6000), 255, np.uint8)
    strokes[:1000, :1500] = scribbled(truth, 125)
    image, truth, started = np.tile(image, (4, 4, 1)), np.tile(truth, (4, 4)), time.perf_counter()
    model = sightkit.Segmenter().fit([image], [strokes])
    fitted, labels = time.perf_counter(), model.predict([image])
    times = f"fit {fitted - started:.1f} s, predict {time.perf_counter() - fitted:.1f} s"
    return f"pixel accuracy {metrics.pixel_accuracy([truth], labels):.1%}, {times}"


def things(split):
    """All images, with the boxes, labels and masks of `THINGS`."""
    images, *columns = objects_of_masks(data_set("msrc21"), split)
    kept = [np.flatnonzero(np.isin(labels, THINGS)) for labels in columns[1]]
    return images, *(
        [[own[i] for i in places] for own, places in zip(column, kept, strict=True)]
        for column in columns
    )


def filled(found):
    masks = np.zeros_like(found.masks)
    for mask, (x0, y0, x1, y1) in zip(masks, found.boxes.round().astype(int), strict=True):
        mask[y0:y1, x0:x1] = True
    return replace(found, masks=masks)


def instances(split="test"):
    *train, given = things("train")
    images, _, labels, masks = things(split)
    found = sightkit.ExemplarDetector().fit(*train, masks=given).predict(images, None)
    lines = []
    for name, own in [("masks", found), ("filled boxes", list(map(filled, found)))]:
        scores = metrics.score_masks(own, masks, labels, protocol="voc12")
        each = ", ".join(f"{thing} {scores.classes[thing].ap:.3f}" for thing in THINGS)
        lines.append(f"{name}: AP {scores['AP']:.3f} ({each})")
    return "; ".join(lines)
