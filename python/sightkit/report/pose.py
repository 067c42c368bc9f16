"""The report of a pose estimator."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sightkit import plot
from sightkit._base.rows import Doubles
from sightkit.datasets import KeypointImages
from sightkit.metrics import pck
from sightkit.plot.tiles import Tile, close_ups, spread
from sightkit.report.intervals import effective_trials
from sightkit.report.page import TILES, Page, Row, Share, counted
from sightkit.report.pictures import rendered
from sightkit.report.sections import add_filters

_SIDE = 320
_KEY = "A thin line leads from a keypoint to its true place."


def add_poses(
    page: Page, model: Any, data: KeypointImages, found: Doubles, scores: Mapping[str, Any]
) -> None:
    def rescore(rows: list[int]) -> dict[str, float]:
        return {"PCK": pck(data.keypoints[rows], found[rows], scores["threshold"])}

    joints = [own for own in scores["keypoints"] if own["labelled"]]
    most = {"PCK": sum(own["labelled"] for own in joints)}
    trials = effective_trials(scores, most, rescore, list(map(str, data.images)))
    page.add_figures(scores, {"PCK": "Correct keypoints (PCK)"}, trials)
    page.scored_on = (
        f"Scored on {counted(len(data), 'pose')} in {counted(scores['images'], 'test image')}. A "
        f"keypoint is correct within {scores['threshold']} of the longer side of its pose."
    )
    rows = [
        Row(own["name"], Share.of(own["PCK"], own["labelled"]), [f"{own['labelled']:,}"])
        for own in joints
    ]
    page.add_table("Keypoints", "From the worst up.", ["Keypoint", "PCK", "Labelled"], rows)
    shares = np.array([rescore([row])["PCK"] for row in range(len(data))])
    order = np.argsort(-shares, kind="stable").tolist()
    typical = [order[place] for place in spread(len(order), TILES)]
    worst = [row for row in order[::-1] if shares[row] < 1 and row not in typical][: TILES // 3]
    for title, text, chosen in [
        ("Poses", f"Evenly spaced from the best to the worst. {_KEY}", typical),
        ("More of the worst", _KEY, worst),
    ]:
        tiles = _tiles(model, data, found, {row: f"{shares[row]:.0%} correct" for row in chosen})
        page.add_tiles(title, text, tiles, data.images, "medium")


def add_training_poses(page: Page, model: Any, data: KeypointImages, found: Doubles) -> None:
    tiles = _tiles(model, data, found, dict.fromkeys(range(len(data)), "Trained on"))
    text = f"The model has seen these, so it does better here than it will on new images. {_KEY}"
    page.add_tiles("Poses in training images", text, tiles, data.images, "medium")


def add_model(page: Page, model: Any) -> None:
    page.title = "Pose estimator"
    page.facts["Method"] = f"A tree of parts, from {counted(model.n_poses_, 'pose')}"
    add_filters(page, model, {0: "Parts"})


def _tiles(
    model: Any, data: KeypointImages, found: Doubles, captions: dict[int, str]
) -> list[Tile]:
    places, tiles = [], []
    for row in captions:
        points = np.vstack([data.keypoints[row], found[row]])
        places.append((row, np.append(np.nanmin(points, axis=0), np.nanmax(points, axis=0))))
    for row, view in zip(captions, close_ups(data.images, places, _SIDE), strict=True):
        pose, truth = view.placed(found[row]), view.placed(data.keypoints[row])
        draw = partial(plot.poses, view.picture, pose, model.skeleton_, truth=truth)
        tiles.append(Tile(rendered(draw, view.picture.size), [captions[row]], row))
    return tiles
