"""Small files that declare, nest or repeat so much that a trusting reader would never be done."""

import gzip
import io
import json
import struct
import zlib
from functools import partial

import numpy as np
from PIL import Image
from safetensors.numpy import save

import sightkit
from sightkit import datasets
from tests.annotations import write
from tests.reliability.readers import read_changed, samples

REFUSALS = ()


def attempts(root):
    readers = {path.relative_to(root).as_posix(): read for path, read in samples(root)}
    for name, read in (("image", sightkit.read_image), ("mask", datasets.read_mask)):
        readers[name] = partial(read, write(root / name, b""))
    readers["model"] = partial(sightkit.load, write(root / "model", b""))
    for name, content, message in _files():
        read = partial(
            read_changed, root / name, content, (root / name).read_bytes(), readers[name]
        )
        yield f"{name}: {content!r:.40}", partial(_expect, read, message)


def _expect(read, message):
    """With a message, it must be refused for that reason."""
    try:
        read()
        outcome = ""
    except (ValueError, OSError) as error:
        outcome = str(error)
    assert message in outcome, outcome[-100:] or "it was read"


def _png(width, height):
    """Its header declares the size. The pixels are missing."""
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    content = file.getvalue()
    header = b"IHDR" + struct.pack(">2I", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def _model(description, **arrays):
    return save(arrays, {"format": "sightkit", "format_version": "1", "model": description})


def _files():
    for name in ("image", "mask"):
        yield name, _png(20_000, 20_000), "exceeds limit of 178956970 pixels"
        yield name, _png(170_000_000, 1), "1,000,000"
    yield "image", b"P5 60000 60000 255 ", "exceeds limit"

    yield "model", struct.pack("<Q", 2**40) + b"{}", "damaged"
    tensor = json.dumps({"a": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 2**42]}})
    yield "model", struct.pack("<Q", len(tensor)) + tensor.encode(), "damaged"
    for opening in ("[", '{"tuple":['):
        yield "model", _model(opening * 100_000), "recursion"
    yield "model", _model(json.dumps({"text": ["x" * 100_000, *[""] * 100_000]})), "characters"
    yield "model", _model(json.dumps([{"array": "a"}] * 2), a=np.zeros(1)), "damaged: 'a'"

    images = "idx/train-images-idx3-ubyte"
    yield images, struct.pack(">4I", 0x803, *[2**32 - 1] * 3), "the limit is"
    yield images, struct.pack(">4I", 0x803, 2000, 2000, 2000), "should hold"
    zeros = gzip.compress(bytes(2**24)) * 200
    yield "packed.gz", gzip.compress(struct.pack(">2I", 0x801, 5)) + zeros, "should hold"

    for name in ("coco/boxes.json", "poses/keypoints.json", "results.json"):
        yield name, b"[" * 1_000_000, "not readable JSON"
    yield "yolo/data.yaml", b"names: " + b"[" * 100_000, "not readable YAML"
    aliases = [f"k{i + 1}: &k{i + 1} [{f'*k{i},' * 9}]" for i in range(30)]
    text = "\n".join(["k0: &k0 x", *aliases, "train: *k30", "names: *k30"])
    yield "yolo/data.yaml", text.encode(), "'names' must list"

    xml = "voc/Annotations/a.xml"
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 9}">' for i in range(30))
    text = f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e30;</annotation>'
    yield xml, text.encode(), "not readable XML"
    yield xml, b"<annotation>" * 200_000 + b"</annotation>" * 200_000, ""

    yield "table.csv", b"path,label" + b"," * 100_000 + b"\n" + b"a.png,cat\n" * 10_000, "cells"
    yield "table.csv", b"path,label\na.png,cat\nb.png," + b"x" * 1_000_000, "131,072"
    yield "yolo/train.txt", b"../" * 100_000 + b"x.png", "no image"
    rows = b"a.png,cat,1,0,0,1,1\n" * 2000 + b"a.png," + b"x" * 100_000 + b",1,0,0,1,1"
    yield "results.csv", b"image,label,confidence,x0,y0,x1,y1\n" + rows, "1,000 characters"
