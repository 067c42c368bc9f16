"""Each saved model of format_1/, damaged in one place."""

import json
import random
from functools import partial

from safetensors import safe_open
from safetensors.numpy import save

import sightkit
from tests.reliability.make_format_1 import FOLDER, answers
from tests.reliability.mutations import other_bytes, other_contents, other_shapes, other_trees

REFUSALS = ValueError


def attempts(folder):
    generator, damaged = random.Random(0), folder / "model"
    for path in sorted(FOLDER.glob("*.sightkit")):
        if path.stem == "CNNClassifier":  # PyTorch alone takes more than the caps allow.
            continue
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            arrays = {key: file.get_tensor(key) for key in file.offset_keys()}
        sound = answers(sightkit.load(path))
        for key, array in arrays.items():
            for change, other in other_shapes(array):
                content = partial(save, arrays | {key: other}, metadata)
                yield f"{path.stem}: {key} {change}", partial(_try_shape, damaged, content, sound)
            kinds = [(kind, array.astype(kind)) for kind in ("?", "i1", "u8", "f2", "f8")]
            for change, other in [*other_contents(array), *kinds]:
                content = partial(save, arrays | {key: other}, metadata)
                yield f"{path.stem}: {key} {change}", partial(_try, damaged, content)
        for change, other in other_trees(json.loads(metadata["model"])):
            content = partial(_described, arrays, metadata, other)
            yield f"{path.stem}: {change}", partial(_try, damaged, content)
        for change, other in other_bytes(path.read_bytes(), generator, 40):
            yield f"{path.stem}: {change}", partial(_try, damaged, partial(bytes, other))


def _described(arrays, metadata, description):
    return save(arrays, metadata | {"model": json.dumps(description)})


def _load(path, content):
    path.write_bytes(content := content())
    return sightkit.load(path, mmap=len(content) % 16 == 0)


def _try(path, content):
    answers(_load(path, content))


def _try_shape(path, content, sound):
    """Arrays that disagree are refused by `load`, unless nothing depends on them."""
    model = _load(path, content)
    try:
        found = answers(model)
    except ValueError as error:
        raise AssertionError(f"it loads, and then fails: {error}") from None
    # An encoder with another number of words is sound, and gives rows of another length.
    assert len(found) != len(sound) or (found == sound).all(), "it loads, and gives other answers"
