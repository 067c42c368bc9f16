"""`train`, `evaluate` and `predict` for pose estimators."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sightkit._base.rows import Doubles
from sightkit.cli.drawing import draw_pose, images_to_draw, save_drawings
from sightkit.cli.output import note, print_json, print_table
from sightkit.cli.overlap import report_copies
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import (
    announced,
    check_output,
    on_readable,
    pick,
    report_no_score,
    report_training,
    skipped_names,
)
from sightkit.datasets import KeypointImages, load_keypoints, results
from sightkit.io.models import save
from sightkit.io.tables import write_csv
from sightkit.metrics import pck, pck_per_joint
from sightkit.plot.tiles import spread
from sightkit.report import pose as sections
from sightkit.report.page import TILES, Page
from sightkit.report.sections import NO_SCORE
from sightkit.tasks.pose.estimator import PoseEstimator

MODELS = (PoseEstimator,)

_THRESHOLD = 0.1


def train(
    task: str,
    data: Path,
    output: Path,
    test: Path | None,
    seed: int,
    as_json: bool,
    *,
    report: Page | None = None,
) -> None:
    started = time.perf_counter()
    check_output(output, "model", data, test)
    training, testing = _load_data(data, "train"), None
    facts: dict[str, Any] = {"model": str(output), "scored_on": "test" if test else None}
    if test:
        testing = _aligned(_load_data(test, "test"), training.names, training.keypoints.shape[1])
        distinct = (list(dict.fromkeys(one.images)) for one in (training, testing))
        facts["test_images_in_training"] = report_copies(*distinct)
    model = PoseEstimator(skeleton=training.skeleton, random_state=seed, verbose=True)
    _, kept = without_unreadable(
        training.images,
        lambda kept: model.fit(
            pick(training.images, kept), training.keypoints[kept], names=training.names
        ),
    )
    save(model.set_params(verbose=False), output)
    facts |= {"poses": model.n_poses_, "poses_skipped": model.n_skipped_}
    images = len(set(pick(training.images, kept)))
    what = f"{model.n_poses_:,} poses of {training.keypoints.shape[1]} keypoints"
    report_training(f"{what} in {images:,} images", started, output)
    if model.n_skipped_:
        note(f"Poses that training could not use: {model.n_skipped_:,}")
    if testing is not None:
        _score(model, testing, facts, as_json, report)
        return
    report_no_score(output)
    if as_json:
        print_json(facts)
    if report:
        some = training.take([kept[i] for i in spread(len(kept), TILES)])
        report.scored_on = NO_SCORE
        sections.add_training_poses(report, model, some, _estimate(model, some))
        sections.add_model(report, model)


def evaluate(
    model: PoseEstimator, data: Path, as_json: bool, *, report: Page | None = None
) -> None:
    testing = _aligned(_load_data(data, "test"), model.names_, len(model.keypoint_parts_))
    _score(model, testing, {}, as_json, report)


def predict(
    model: PoseEstimator, sources: list[Path], output_format: str, *, draw: Path | None = None
) -> None:
    images = images_to_draw(sources, draw)
    found, kept = on_readable(images, model.predict)
    images = pick(images, kept)
    for image, pose in zip(images, found, strict=True):
        if np.isnan(pose).all():
            note(f"warning: {image} is too small for a pose")
    if draw:
        skeleton = model.skeleton_
        save_drawings(draw, images, lambda picture, i: draw_pose(picture, found[i], skeleton))
    rows = results.keypoint_rows(images, found, _names(model))
    if output_format == "json":
        results.write_coco_keypoints(sys.stdout, images, found)
    elif output_format == "csv":
        write_csv(sys.stdout, results.KEYPOINT_COLUMNS, rows)
    else:
        whole = ((image, name, round(x), round(y)) for image, name, x, y in rows)
        print_table(results.KEYPOINT_COLUMNS, whole, "<<>>")


def _load_data(path: Path, split: str) -> KeypointImages:
    return announced(load_keypoints(path, split, check_images=True))


def _names(model: PoseEstimator) -> list[str]:
    return model.names_ or [str(number) for number in range(len(model.keypoint_parts_))]


def _aligned(data: KeypointImages, names: list[str] | None, count: int) -> KeypointImages:
    """With its keypoints in the order of the model's."""
    if (own := data.keypoints.shape[1]) != count:
        raise ValueError(f"the test data has {own} keypoints, but the model has {count}")
    if not names or not data.names:
        return data
    ours, theirs = ([name.casefold() for name in some] for some in (names, data.names))
    if set(ours) == set(theirs) and len(set(ours)) == count:
        return replace(data, keypoints=data.keypoints[:, [theirs.index(name) for name in ours]])
    if ours != theirs:
        note("warning: the test data names its keypoints otherwise, so they are matched by order")
    return data


def _estimate(model: PoseEstimator, data: KeypointImages) -> Doubles:
    """A box gives away place and size, so it is used only to choose among several instances."""
    found = np.empty_like(data.keypoints)
    for is_alone in np.unique(data.alone):
        rows = np.flatnonzero(data.alone == is_alone).tolist()
        found[rows] = model.predict(pick(data.images, rows), None if is_alone else data.boxes[rows])
    return found


def _score(
    model: PoseEstimator,
    data: KeypointImages,
    facts: dict[str, Any],
    as_json: bool,
    page: Page | None,
) -> None:
    found, kept = without_unreadable(data.images, lambda kept: _estimate(model, data.take(kept)))
    scored = data.take(kept)
    counts = np.isfinite(scored.keypoints[..., 0]).sum(axis=0).tolist()
    shares = pck_per_joint(scored.keypoints, found, _THRESHOLD).tolist()
    scores = facts | {
        "PCK": pck(scored.keypoints, found, _THRESHOLD),
        "threshold": _THRESHOLD,
        "poses_scored": len(scored),
        "images": len(set(scored.images)),
        "keypoints": [
            {"name": name, "labelled": count, "PCK": None if math.isnan(share) else share}
            for name, count, share in zip(_names(model), counts, shares, strict=True)
        ],
        "skipped": list(dict.fromkeys(skipped_names(data.images, kept))),
    }
    (print_json if as_json else _print_scores)(scores)
    if page:
        sections.add_poses(page, model, scored, found, scores)
        sections.add_model(page, model)


def _print_scores(scores: dict[str, Any]) -> None:
    rows = [
        [one["name"], one["labelled"], f"{one['PCK']:.1%}" if one["labelled"] else "-"]
        for one in scores["keypoints"]
    ]
    print_table(["keypoint", "labelled", "PCK"], rows, "<>>")
    print(
        f"\nPCK: {scores['PCK']:.1%} of the keypoints of {scores['poses_scored']:,} poses are "
        f"within {scores['threshold']} of the longer side of their pose"
    )
