"""Writes one set of images and boxes in each format. `items` maps a stem to (pixels, objects)."""

import json
from math import isnan
from xml.sax.saxutils import escape

from PIL import Image


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_images(folder, items):
    folder.mkdir(parents=True, exist_ok=True)
    for stem, (pixels, _) in items.items():
        Image.fromarray(pixels).save(folder / f"{stem}.png", compress_level=1)


def write_voc(root, split, items):
    write_xml(root / "JPEGImages", root / "Annotations", items)
    write(root / f"ImageSets/Main/{split}.txt", "\n".join(items))


def write_xml(images, annotations, items):
    write_images(images, items)
    for stem, (_, objects) in items.items():
        elements = "".join(
            f"<object><name>{escape(name)}</name><bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
            f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
            for name, (x0, y0, x1, y1) in objects
        )
        write(annotations / f"{stem}.xml", f"<annotation>\n{elements}</annotation>")


def coco_text(items, classes):
    objects = [(i, *one) for i, (_, some) in enumerate(items.values()) for one in some]
    annotations = [
        {"id": n, "image_id": i, "category_id": classes.index(name), "bbox": [x, y, r - x, b - y]}
        for n, (i, name, (x, y, r, b)) in enumerate(objects)
    ]
    return json.dumps(
        {
            "images": [{"id": i, "file_name": f"{stem}.png"} for i, stem in enumerate(items)],
            "categories": [{"id": i, "name": name} for i, name in enumerate(classes)],
            "annotations": annotations,
        },
        ensure_ascii=False,
    )


def keypoints_text(files, poses, **category):
    """An instance for each of `files`, which may repeat."""
    ids = {name: number for number, name in enumerate(dict.fromkeys(files), 1)}
    annotations = [
        {
            "image_id": ids[name],
            "category_id": 1,
            "keypoints": [v for x, y in points for v in ((0, 0, 0) if isnan(x) else (x, y, 2))],
        }
        for name, points in zip(files, poses, strict=True)
    ]
    return json.dumps(
        {
            "images": [{"id": number, "file_name": name} for name, number in ids.items()],
            "categories": [{"id": 1, "name": "figure", **category}],
            "annotations": annotations,
        },
        ensure_ascii=False,
    )


def write_yolo(images, labels, items, classes):
    write_images(images, items)
    for stem, (pixels, objects) in items.items():
        h, w = pixels.shape[:2]
        rows = [
            f"{classes.index(name)} {(x + r) / 2 / w} {(y + b) / 2 / h} {(r - x) / w} {(b - y) / h}"
            for name, (x, y, r, b) in objects
        ]
        if rows:
            write(labels / f"{stem}.txt", "\n".join(rows))
