"""Plain scoring of detections, pycocotools' scoring, and random cases in COCO's formats."""

import contextlib
import io
import json

import numpy as np

from sightkit._base.boxes import box_iou


def voc_average_precision(found, boxes, difficult, protocol):
    """One class, one detection at a time. `found` has (score, image, box), by image."""
    taken, hits = set(), []
    for _, image, box in sorted(found, key=lambda entry: -entry[0]):
        overlaps = box_iou(box[None], boxes[image])[0]
        if overlaps.max(initial=0) < 0.5:
            hits.append(False)
        elif not difficult[image][best := overlaps.argmax()]:
            hits.append((image, best) not in taken)
            taken.add((image, best))
    total, found_so_far = sum((~flags).sum() for flags in difficult), np.cumsum(hits)
    precision = found_so_far / np.arange(1, len(hits) + 1)
    steps = np.arange(11) * total if protocol == "voc07" else 10 * np.arange(1, total + 1)
    return np.mean([precision[10 * found_so_far >= step].max(initial=0) for step in steps])


def coco_evaluation(truth, results):
    """pycocotools' evaluator for two files, ready to run."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        objects = COCO(str(truth))
        return COCOeval(objects, objects.loadRes(str(results)), "bbox")


def coco_figures(evaluation):
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return np.where(evaluation.stats < 0, np.nan, evaluation.stats)


def random_case(generator, n_images, n_classes, objects, detections, grid=None):
    """A data set and results, with about that many objects and detections in an image.

    On a coarse `grid`, scores and overlaps tie, and overlaps and areas fall on their bounds.
    """

    def snapped(values):
        return np.round(values / (grid or 0.01)) * (grid or 0.01)

    def random_boxes(count):
        sides = 2 ** generator.uniform(3.5, 7.3, (count, 1)) * generator.uniform(1, 1.3, (count, 2))
        return np.hstack([generator.uniform(0, 80 if grid else 480, (count, 2)), sides])

    def entries(image, boxes, classes):
        rows = (snapped(boxes).clip(0) + offset).round(2).tolist()
        return [
            {"image_id": image, "category_id": 3 * number, "bbox": box}
            for box, number in zip(rows, classes.tolist(), strict=True)
        ]

    ids, annotations, results = generator.permutation(n_images).tolist(), [], []
    for image in ids:
        offset = np.array([1, 1, 0, 0]) * generator.choice([0, 0.1, 0.37])
        boxes = random_boxes(generator.poisson(objects) + (image == 0))
        classes = generator.integers(n_classes, size=len(boxes))
        for entry in entries(image, boxes, classes):
            area = entry["bbox"][2] * entry["bbox"][3] * generator.choice([1, 0.6])
            crowd = int(generator.random() < (0.15 if grid else 0.01))
            annotations.append(entry | {"id": len(annotations) + 1, "area": area, "iscrowd": crowd})
        count = generator.poisson(detections) + (image == 0)
        guesses, kinds = random_boxes(count), generator.integers(n_classes, size=count)
        if len(boxes):
            aims, is_near = (
                generator.integers(len(boxes), size=count),
                generator.random(count) < 0.6,
            )
            noise = generator.normal(0, 0.1, (count, 4)) * np.tile(boxes[aims, 2:], 2)
            guesses[is_near] = (boxes[aims] + noise)[is_near]
            kinds = np.where(is_near & (generator.random(count) < 0.8), classes[aims], kinds)
        scores = generator.random(count).round(1 if grid else 5).tolist()
        found = entries(image, guesses, kinds)
        results += [entry | {"score": s} for entry, s in zip(found, scores, strict=True)]
    truth = {
        "info": {},
        "images": [{"id": image, "file_name": f"{image}.jpg"} for image in ids],
        "categories": [{"id": 3 * n, "name": f"class {n}"} for n in range(n_classes)],
        "annotations": annotations,
    }
    return truth, [results[i] for i in generator.permutation(len(results))]


def write_case(folder, case):
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(paths, case, strict=True):
        path.write_text(json.dumps(content))
    return paths
