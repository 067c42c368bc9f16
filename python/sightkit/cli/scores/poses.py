"""The scores of a pose estimator."""

import math
from typing import Any

import numpy as np

from sightkit._base.rows import Doubles
from sightkit.cli.output import print_json, print_table
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import pick, skipped_names
from sightkit.datasets import KeypointImages
from sightkit.metrics import pck, pck_per_joint
from sightkit.report import pose as sections
from sightkit.report.page import Page
from sightkit.tasks.pose.estimator import PoseEstimator

_THRESHOLD = 0.1


def keypoint_names(model: PoseEstimator) -> list[str]:
    return model.names_ or [str(number) for number in range(len(model.keypoint_parts_))]


def estimate_poses(model: PoseEstimator, data: KeypointImages) -> Doubles:
    """A box gives away place and size, so it is used only to choose among several instances."""
    found = np.empty_like(data.keypoints)
    for is_alone in np.unique(data.alone):
        rows = np.flatnonzero(data.alone == is_alone).tolist()
        found[rows] = model.predict(pick(data.images, rows), None if is_alone else data.boxes[rows])
    return found


def score_estimator(
    model: PoseEstimator,
    data: KeypointImages,
    facts: dict[str, Any],
    as_json: bool,
    page: Page | None,
) -> None:
    found, kept = without_unreadable(
        data.images, lambda kept: estimate_poses(model, data.take(kept))
    )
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
            for name, count, share in zip(keypoint_names(model), counts, shares, strict=True)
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
