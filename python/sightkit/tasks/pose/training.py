"""Training a pose model: in each view, the true pose must beat every other by how wrong that is."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from sightkit._base.parallel import map_items
from sightkit._base.progress import stage
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import read_image
from sightkit.tasks.pose.layout import PART_CELLS, Layout, blank_template
from sightkit.tasks.pose.ranker import Ranker
from sightkit.tasks.pose.views import Crop, make_views
from sightkit.tasks.scanning.examples import Examples
from sightkit.tasks.scanning.scanner import Scanner, Targets
from sightkit.tasks.scanning.template import Template

PER_OCTAVE = 5

_VIEWS_PER_POSE, _LEAST_VIEWS, _MOST_VIEWS = 40, 800, 32_000
_VIEWS_PER_STEP = 8
_RATE = 0.22  # Over the root of the number of views.
_MARGIN, _LEAST_MARGIN = 0.27, 6  # Around a pose: of its extent, and in cells.
_OVERLAP, _PULL = 0.25, 2.0  # Of each part of the true placement with its target.
_RIVAL_LEVELS = (-2, -1, 1, 2, 3, 4)  # Each view is searched at its own scale and one of these.
_KEPT_CROPS = 1500  # Of about 300 kB each.


def train_template(
    images: Sequence[Any],
    poses: Doubles,
    zooms: Doubles,
    flips: Ids | None,
    layout: Layout,
    cell: float,
    extent: float,
    n_types: int,
    generator: np.random.Generator,
) -> Template:
    """`zooms` brings each pose to cells of `cell` pixels, with about `extent` along it."""
    count = int(np.clip(_VIEWS_PER_POSE * len(poses), _LEAST_VIEWS, _MOST_VIEWS))
    margin = cell * max(_MARGIN * extent, _LEAST_MARGIN)
    views = make_views(poses, zooms, margin, flips, count, generator)
    centres = layout.centres(np.array([view.keypoints for view in views]))
    boxes = np.tile(centres, 2) + PART_CELLS * cell / 2 * np.array([-1, -1, 1, 1])
    template, types = blank_template(centres / cell, layout.parents, n_types, generator)
    rival_cells = cell * 2 ** (generator.choice(_RIVAL_LEVELS, count) / PER_OCTAVE)

    @lru_cache(_KEPT_CROPS)
    def crop(number: int) -> Crop:
        return Crop.of(read_image(images[number]), poses[number], zooms[number], margin)

    def contrast(scanner: Scanner, i: int) -> list[Examples]:
        """The best placement near the truth, and the best when overlap with it counts against."""
        pixels = views[i].render(crop(views[i].pose))
        own, other = (scanner.level(pixels, size) for size in (cell, rival_cells[i]))
        true = scanner.search(own, -np.inf, 1, Targets(boxes[i], types[i], _OVERLAP, _PULL))
        if not len(true.scores):
            return []
        wrong = Targets(boxes[i], pull=-1)
        rival, level = max(
            ((scanner.search(level, -np.inf, 1, wrong), level) for level in (own, other)),
            key=lambda pair: pair[0].scores.max(initial=-np.inf),
        )
        return [
            Examples.of(true, scanner.describe(own, true), i, True),
            Examples.of(rival, scanner.describe(level, rival), i, False),
        ]

    ranker, has_learned = Ranker(template, _RATE / math.sqrt(count)), False
    with stage("Learning poses", count) as advance:
        for start in range(0, count, _VIEWS_PER_STEP):
            scanner = Scanner([ranker.template], cell, PER_OCTAVE, mirror=False)
            batch = range(count)[start : start + _VIEWS_PER_STEP]
            pairs = map_items(partial(contrast, scanner), batch, "")
            if examples := [example for pair in pairs for example in pair]:
                ranker.step(Examples.joined(examples))
                has_learned = True
            advance(len(batch))
    if not has_learned:
        raise ValueError("no pose could be placed: their limbs differ too much")
    return ranker.averaged()
