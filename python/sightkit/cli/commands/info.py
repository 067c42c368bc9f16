"""`sightkit info`."""

import math
from pathlib import Path
from typing import Any

from sightkit._base.text import printable
from sightkit.cli.output import print_json


def run_info(model: Path | None, as_json: bool) -> None:
    from sightkit.config import get_config

    facts: dict[str, Any] = _describe(model) if model else get_config()
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else value
        print(f"{name:<16} {printable(text)}")


def _describe(path: Path) -> dict[str, Any]:
    from sightkit.io.models import load

    model = load(path, mmap=True)
    facts: dict[str, Any] = {"model": type(model).__name__, "bytes": path.stat().st_size}
    if hasattr(model, "choice_"):
        facts["choice"] = model.choice_
    for part in ("features", "classifier"):
        if hasattr(model, f"{part}_"):
            facts[part] = " ".join(repr(getattr(model, f"{part}_")).split())
    if hasattr(model, "n_boxes_"):
        facts |= {"boxes": model.n_boxes_, "boxes_skipped": model.n_skipped_}
    if math.isfinite(getattr(model, "held_out_ap_", math.nan)):
        facts["held_out_AP50"] = round(model.held_out_ap_, 4)
    if hasattr(model, "n_poses_"):
        facts |= {"poses": model.n_poses_, "poses_skipped": model.n_skipped_}
        facts["keypoints"] = model.names_ or list(range(len(model.keypoint_parts_)))
        facts["skeleton"] = [[int(end) for end in edge] for edge in model.skeleton_]
    if hasattr(model, "n_stored_"):
        facts |= {"images": len(model), "words": len(model.vocabulary_), "stored": model.n_stored_}
    if hasattr(model, "folder_"):
        facts["folder"] = model.folder_
    if hasattr(model, "classes_"):
        facts["classes"] = model.classes_.tolist()
    if hasattr(model, "region_size_"):
        facts |= {"region_size": model.region_size_, "max_side": model.max_side_}
        facts["labels"] = [(model.names_ or {}).get(n, str(n)) for n in facts["classes"]]
    return facts
