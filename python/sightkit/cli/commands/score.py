"""`sightkit score`."""

from pathlib import Path

from sightkit.cli.reporting import reporting
from sightkit.cli.scores.boxes import BoxScoring, check_has_objects
from sightkit.cli.steps import announced
from sightkit.datasets import load_boxes, read_results


def run_score(
    truth: Path,
    results: Path,
    protocol: str,
    max_detections: int | None,
    as_json: bool,
    report: Path | None,
) -> None:
    with reporting(report, {"Truth": truth, "Results": results}) as page:
        results.stat()
        data = announced(load_boxes(truth, "test"))
        check_has_objects(data, truth)
        scoring = BoxScoring(data, read_results(results, data), protocol, max_detections)
        scoring.show({}, as_json, page)
