"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sightkit import __version__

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


Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `sightkit train` wrote.")]
Data = Annotated[Path, Argument(metavar="DATA", help="A folder with a folder for each class.")]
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
    features: Annotated[str, Option(help="auto or spm.")] = "auto",
    classifier: Annotated[
        str, Option(help="auto, svm, linear, knn, bayes, tree or forest.")
    ] = "auto",
    seed: Annotated[int, Option(min=0, help="The seed of all that is random.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Train a classifier on labelled images, and report its accuracy."""
    from sightkit.cli.classify import run_train

    run_train(data, output, test, features, classifier, seed, as_json)


@app.command()
def evaluate(model: Model, data: Data, as_json: AsJson = False) -> None:
    """Score a model on labelled images."""
    from sightkit.cli.classify import run_evaluate

    run_evaluate(model, data, as_json)


@app.command()
def predict(
    model: Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Label images."""
    from sightkit.cli.classify import run_predict

    run_predict(model, images, output_format.value)


@app.command()
def info(
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None, as_json: AsJson = False
) -> None:
    """Describe a saved model, or else this installation."""
    from sightkit.cli.info import run_info

    run_info(model, as_json)


def _print_version(asked: bool) -> None:
    if asked:
        print("sightkit", __version__)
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

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
        # Pillow warns of odd metadata and of large images, but decodes both.
        warnings.filterwarnings("ignore", module="PIL")
        try:
            app(arguments, prog_name="sightkit")
        except (ValueError, OSError, ImportError, MemoryError) as error:
            note(f"error: {describe_error(error)}")
            sys.exit(1)
