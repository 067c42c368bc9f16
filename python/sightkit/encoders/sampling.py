"""A bounded sample of descriptors, to learn a vocabulary from."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sightkit._base.parallel import Portable, map_items
from sightkit._base.rows import Floats, Rows
from sightkit.features.local import LocalFeatures

_IMAGES_SAMPLED = 500  # At a time: more are read only if these have too few descriptors.


class NoFeaturesError(ValueError):
    """There is nothing to learn a vocabulary from."""


def sample_descriptors(
    extract: Callable[[Any], LocalFeatures],
    items: Sequence[Any],
    size: int,
    generator: np.random.Generator,
) -> tuple[Rows, Floats]:
    """About `size` descriptors, equally many from random images, and their relative places."""
    order = generator.permutation(len(items))
    seed = int(generator.integers(2**63))

    def draw(task: tuple[Any, int, int]) -> tuple[Rows, Floats]:
        item, index, quota = task
        local, own = extract(item), np.random.default_rng([seed, index])
        count = len(local)
        chosen = np.arange(count) if count <= quota else own.choice(count, quota, False)
        places = local.xy[chosen] / np.array(local.image_size, "f") if len(local.xy) else local.xy
        return local.descriptors[chosen], places

    parts: list[tuple[Rows, Floats]] = []
    for first in range(0, len(order), _IMAGES_SAMPLED):
        if (missing := size - sum(len(rows) for rows, _ in parts)) <= size // 2:
            break
        wave = order[first : first + _IMAGES_SAMPLED].tolist()
        tasks = [(items[index], index, math.ceil(missing / len(wave))) for index in wave]
        drawn = map_items(Portable(lambda: draw), tasks, "Sampling descriptors")
        parts += (part for part in drawn if len(part[0]))
    if not parts:
        raise NoFeaturesError(
            "no image has any features: they are all flat, or smaller than a patch"
        )
    descriptors, places = zip(*parts, strict=True)
    if len(widths := {part.shape[1] for part in descriptors}) > 1:
        raise ValueError(f"descriptors must all have one length, not {sorted(widths)}")
    return np.concatenate(descriptors), np.concatenate(places)
