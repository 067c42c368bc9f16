"""Sends `train`, `evaluate` and `predict` to the module of a task, in `commands`.

Such a module has those three functions, and `MODELS`, the classes that it serves. The keyword
parameters of a function are the options that apply to it. Its `report` is a page to fill.
"""

import inspect
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from sightkit._base.progress import showing_progress
from sightkit.cli.reporting import reporting


class Task(StrEnum):
    classify = "classify"
    tag = "tag"
    detect = "detect"
    pose = "pose"
    segment = "segment"


def run_training(
    task: Task,
    data: Path,
    output: Path,
    test: Path | None,
    seed: int,
    as_json: bool,
    *,
    report: Path | None = None,
    **options: Any,
) -> None:
    from sightkit.cli.training import Training

    with reporting(report, {"Model": output, "Training data": data, "Test data": test}) as page:
        train, run = _module(task).train, Training(task, data, output, test, seed, as_json)
        _call(train, f"--task {task}", (run,), options | {"report": page})


def run_on_model(
    command: str, path: Path, data: Any, *arguments: Any, report: Path | None = None, **options: Any
) -> None:
    with reporting(report, {"Model": path, "Test data": data}) as page:
        _run_on_model(command, path, data, *arguments, **options, report=page)


def _run_on_model(command: str, path: Path, *arguments: Any, **options: Any) -> None:
    from sightkit.io.models import load

    if path.is_dir():
        raise ValueError(f"{path} is a folder; give the model's file first, and then the images")
    model = load(path)
    kind = type(model).__name__
    for module in map(_module, Task):
        if isinstance(model, module.MODELS):
            return _call(getattr(module, command), f"{path} ({kind})", (model, *arguments), options)
    if kind == "ImageIndex":
        raise ValueError(f"{path} holds an index of images: use `sightkit search`")
    raise ValueError(f"{path} holds a {kind}, which does not classify images, detect or segment")


def _module(task: Task) -> ModuleType:
    return import_module(f"sightkit.cli.commands.{Task.classify if task == Task.tag else task}")


def _call(function: Any, subject: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    """An option that was not given is None, or False if it is a flag."""
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    for name in given:
        if name not in inspect.signature(function).parameters:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to {subject}")
    with showing_progress(True):
        function(*arguments, **given)
