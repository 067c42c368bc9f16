"""`train`, `evaluate` and `predict` for pose estimators."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from sightkit._base.text import counted
from sightkit.cli.output import note, print_table
from sightkit.cli.pictures.drawing import draw_pose
from sightkit.cli.pictures.files import images_to_draw, save_drawings
from sightkit.cli.scores.poses import estimate_poses, keypoint_names, score_estimator
from sightkit.cli.steps import announced, on_readable, pick
from sightkit.cli.training import Training
from sightkit.datasets import KeypointImages, load_keypoints
from sightkit.datasets.results import writing
from sightkit.io.tables import write_csv
from sightkit.plot.tiles import spread
from sightkit.report import pose as sections
from sightkit.report.page import TILES, Page
from sightkit.tasks.pose.estimator import PoseEstimator

MODELS = (PoseEstimator,)


def train(run: Training, *, report: Page | None = None) -> None:
    training, testing = _load_data(run.data, "train"), None
    keypoints = training.keypoints.shape[1]
    if run.test:
        testing = _aligned(_load_data(run.test, "test"), training.names, keypoints)
        run.check_copies(*(list(dict.fromkeys(one.images)) for one in (training, testing)))
    model = PoseEstimator(skeleton=training.skeleton, random_state=run.seed, verbose=True)

    def fit(kept: list[int]) -> None:
        model.fit(pick(training.images, kept), training.keypoints[kept], names=training.names)

    _, kept = run.fit_and_save(model, training.images, fit)
    run.facts |= {"poses": model.n_poses_, "poses_skipped": model.n_skipped_}
    images = counted(len(set(pick(training.images, kept))), "image")
    run.announce(f"{counted(model.n_poses_, 'pose')} of {keypoints} keypoints in {images}")
    if model.n_skipped_:
        note(f"Poses that training could not use: {model.n_skipped_:,}")
    if testing is not None:
        score_estimator(model, testing, run.facts, run.as_json, report)
        return
    run.end_without_score(report)
    if report:
        some = training.take([kept[i] for i in spread(len(kept), TILES)])
        sections.add_training_poses(report, model, some, estimate_poses(model, some))
        sections.add_model(report, model)


def evaluate(
    model: PoseEstimator, data: Path, as_json: bool, *, report: Page | None = None
) -> None:
    testing = _aligned(_load_data(data, "test"), model.names_, len(model.keypoint_parts_))
    score_estimator(model, testing, {}, as_json, report)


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
    rows = writing.keypoint_rows(images, found, keypoint_names(model))
    if output_format == "json":
        writing.write_coco_keypoints(sys.stdout, images, found)
    elif output_format == "csv":
        write_csv(sys.stdout, writing.KEYPOINT_COLUMNS, rows)
    else:
        whole = ((image, name, round(x), round(y)) for image, name, x, y in rows)
        print_table(writing.KEYPOINT_COLUMNS, whole, "<<>>")


def _load_data(path: Path, split: str) -> KeypointImages:
    return announced(load_keypoints(path, split, check_images=True))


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
