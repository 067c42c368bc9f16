"""The steps that the commands of every task share."""

import shlex
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sightkit.cli.output import note
from sightkit.cli.skipping import report_ignored, without_unreadable
from sightkit.datasets import BoxedImages, KeypointImages, LabelledImages, MaskedImages, find_images
from sightkit.io.atomic import check_writable

Data = TypeVar("Data", LabelledImages, BoxedImages, KeypointImages, MaskedImages)
Result = TypeVar("Result")


def check_output(output: Path, what: str, *inputs: Path | None) -> None:
    """Fail before the work, and not after it."""
    check_writable(output)
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is the data; give the {what} another name")


def announced(data: Data) -> Data:
    if data.source:
        note(f"Using {data.source}")
    report_ignored(data.ignored)
    return data


def report_training(what: str, started: float, output: Path) -> None:
    note(f"Trained on {what} in {time.perf_counter() - started:.1f} s, and saved {output}")


def report_no_score(output: Path) -> None:
    note(
        "No score was estimated. For one, give --test DATA, or run: sightkit evaluate "
        f"{shlex.quote(str(output))} DATA, with other images than those trained on"
    )


def list_images(sources: Sequence[Path], keep: Callable[[Path], bool] | None = None) -> list[Path]:
    """The files that were named, and those images in the named folders that pass `keep`."""
    images: list[Path] = []
    ignored: dict[Path, str] = {}
    for source in sources:
        source.stat()  # A name that was typed wrongly is an error, unlike a damaged file.
        images += filter(keep, find_images(source, ignored)) if source.is_dir() else [source]
    report_ignored(ignored)
    if not images:
        raise ValueError(f"found no images in {', '.join(map(str, sources))}")
    return images


def pick(values: Any, kept: list[int]) -> Any:
    return values if values is None or len(kept) == len(values) else [values[i] for i in kept]


def on_readable(images: Any, ask: Callable[[Any], Result]) -> tuple[Result, list[int]]:
    """The answers for the images that can be read, and the positions of those."""
    return without_unreadable(images, lambda kept: ask(pick(images, kept)))


def skipped_names(images: Any, kept: list[int]) -> list[str]:
    return [str(images[i]) for i in sorted(set(range(len(images))) - set(kept))]
