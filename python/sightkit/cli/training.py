"""What `sightkit train` does alike for every task."""

import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sightkit.cli.output import note, print_json
from sightkit.cli.overlap import report_copies
from sightkit.cli.skipping import without_unreadable
from sightkit.cli.steps import check_output
from sightkit.io.models import save
from sightkit.report.page import Page

Result = TypeVar("Result")


class Training:
    """One run: the arguments that every task takes, and the `facts` that join its scores."""

    def __init__(
        self, task: str, data: Path, output: Path, test: Path | None, seed: int, as_json: bool
    ) -> None:
        self._started = time.perf_counter()
        check_output(output, "model", data, test)
        self.task, self.data, self.output, self.test = task, data, output, test
        self.seed, self.as_json = seed, as_json
        self.facts: dict[str, Any] = {"model": str(output), "scored_on": "test" if test else None}

    def check_copies(self, training_images: Any, test_images: Any) -> None:
        self.facts["test_images_in_training"] = report_copies(training_images, test_images)

    def fit_and_save(
        self, model: Any, images: Any, fit: Callable[[list[int]], Result]
    ) -> tuple[Result, list[int]]:
        """`fit` gets the positions of the readable images. Returns its result and those."""
        outcome = without_unreadable(images, fit)
        save(model.set_params(verbose=False), self.output)
        return outcome

    def announce(self, what: str) -> None:
        seconds = time.perf_counter() - self._started
        note(f"Trained on {what} in {seconds:.1f} s, and saved {self.output}")

    def end_without_score(self, page: Page | None, reason: str = "") -> None:
        """Without a `reason`, it says how to get a score."""
        note(
            reason
            or "No score was estimated. For one, give --test DATA, or run: sightkit evaluate "
            f"{shlex.quote(str(self.output))} DATA, with other images than those trained on"
        )
        if self.as_json:
            print_json(self.facts)
        if page:
            page.scored_on = (
                "There is no score, since no image was kept from training. "
                "Give --test DATA for one."
            )
