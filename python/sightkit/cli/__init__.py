"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sightkit

app = typer.Typer(
    help="Visual recognition that trains in seconds on a CPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Task(StrEnum):
    classify = "classify"
    tag = "tag"


Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `sightkit train` wrote.")]
Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="Class folders, a CSV file, IDX files, CIFAR batches or a VOC tree."
    ),
]
Cache = Annotated[Path | None, Option(metavar="FOLDER", help="Keep features here between runs.")]
AsJson = Annotated[bool, Option("--json", help="Print only JSON. Scores are fractions.")]


@app.command()
def demo() -> None:
    """Train and test on photographs that scikit-image ships."""
    from sightkit.cli.demo import run_demo

    run_demo()


@app.command()
def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the model.")],
    test: Annotated[
        Path | None, Option(help="Images to score on. Without it, the score is cross-validated.")
    ] = None,
    task: Annotated[
        Task, Option(case_sensitive=False, help="One label for each image, or several.")
    ] = Task.classify,
    features: Annotated[
        str, Option(help="auto, fisher, vlad, spm, hog, lbp, gist, textons, color, tiny or deep.")
    ] = "auto",
    classifier: Annotated[
        str, Option(help="auto, svm, linear, knn, bayes, tree or forest.")
    ] = "auto",
    tune: Annotated[
        bool, Option("--tune", help="Cross-validate the classifier's main parameter.")
    ] = False,
    cache: Cache = None,
    seed: Annotated[int, Option(min=0, help="The seed of all that is random.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Train a classifier on labelled images, and report its accuracy."""
    from sightkit.cli.classify import run_train

    model = sightkit.ImageClassifier(
        features.lower(), classifier.lower(), tune=tune, random_state=seed, verbose=True
    )
    with sightkit.caching(cache):
        run_train(model, data, output, test, tags=task == Task.tag, as_json=as_json)


@app.command()
def evaluate(model: Model, data: Data, cache: Cache = None, as_json: AsJson = False) -> None:
    """Score a model on labelled images."""
    from sightkit.cli.classify import run_evaluate

    with sightkit.caching(cache):
        run_evaluate(model, data, as_json)


@app.command()
def predict(
    model: Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, help="Give no label below this probability.")
    ] = None,
    cache: Cache = None,
) -> None:
    """Label images."""
    from sightkit.cli.classify import run_predict

    with sightkit.caching(cache):
        run_predict(model, images, output_format.value, min_confidence)


@app.command()
def info(
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None, as_json: AsJson = False
) -> None:
    """Describe a saved model, or else this installation."""
    from sightkit.cli.info import run_info

    run_info(model, as_json)


def _print_version(asked: bool) -> None:
    if asked:
        print("sightkit", sightkit.__version__)
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    from sightkit.cli.output import describe_error, note

    if arguments is None:  # The process is ours.
        # Importing scikit-learn otherwise spends a tenth of its time there.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
        # Pillow warns of odd metadata and of large images, but decodes both.
        warnings.filterwarnings("ignore", module="PIL")
        try:
            app(arguments, prog_name="sightkit")
        except (ValueError, OSError, ImportError, MemoryError) as error:
            note(f"error: {describe_error(error)}")
            sys.exit(1)
