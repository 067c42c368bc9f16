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
from sightkit.cli.dispatch import Task, run_on_model, run_training
from sightkit.cli.scheduler import Scheduler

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


class DetectorKind(StrEnum):
    part = "part"
    window = "window"
    exemplar = "exemplar"


class Protocol(StrEnum):
    coco = "coco"
    voc12 = "voc12"
    voc07 = "voc07"


Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `sightkit train` wrote.")]
Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="Class folders, a CSV file, IDX files, CIFAR batches, VOC XML, COCO JSON, YOLO "
        "labels, or images beside masks.",
    ),
]
Cache = Annotated[
    Path | None, Option(metavar="FOLDER", help="Classifiers: keep features here between runs.")
]
Scoring = Annotated[
    Protocol | None, Option(case_sensitive=False, help="How boxes are scored.  [default: coco]")
]
MaxDetections = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="Score only the N best boxes of each image and class.  [default: 100 for coco]",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print only JSON. Scores are fractions.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a page of scores and pictures.")
]


@app.command()
def demo(report: Report = None) -> None:
    """Train and test on photographs that scikit-image ships."""
    from sightkit.cli.commands.demo import run_demo

    run_demo(report)


@app.command()
def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the model.")],
    test: Annotated[
        Path | None,
        Option(help="Images to score on. Without them, classifiers and detectors hold some out."),
    ] = None,
    task: Annotated[
        Task,
        Option(
            case_sensitive=False,
            help="One label for each image, several, boxes, keypoints, or masks.",
        ),
    ] = Task.classify,
    features: Annotated[
        str | None,
        Option(
            help="Classifiers: auto, fisher, vlad, spm, hog, lbp, gist, textons, color, tiny or "
            "deep. Segmenters: auto or deep.  [default: auto]"
        ),
    ] = None,
    classifier: Annotated[
        str | None,
        Option(help="Classifiers: auto, svm, linear, knn, bayes, tree or forest.  [default: auto]"),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Classifiers: cross-validate the main parameter.")
    ] = False,
    detector: Annotated[
        DetectorKind | None,
        Option(
            case_sensitive=False,
            help="Detectors: templates with movable parts, faster rigid ones, or one for each box."
            "  [default: part]",
        ),
    ] = None,
    min_size: Annotated[
        int | None,
        Option(
            min=1,
            metavar="PIXELS",
            help="Detectors: the smallest objects to look for.  [default: from the training boxes]",
        ),
    ] = None,
    protocol: Scoring = None,
    cache: Cache = None,
    report: Report = None,
    seed: Annotated[int, Option(min=0, help="The seed of all that is random.")] = 0,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Train a model on labelled images, and report its score."""
    run_training(
        task,
        data,
        output,
        test,
        seed,
        as_json,
        report=report,
        features=features,
        classifier=classifier,
        tune=tune,
        cache=cache,
        detector=detector,
        min_size=min_size,
        protocol=protocol and protocol.value,
    )


@app.command()
def evaluate(
    model: Model,
    data: Data,
    protocol: Scoring = None,
    max_detections: MaxDetections = None,
    save_results: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Detectors: save the boxes as .json, with DATA's ids, or as .csv."
        ),
    ] = None,
    cache: Cache = None,
    report: Report = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Score a model on labelled images."""
    run_on_model(
        "evaluate",
        model,
        data,
        as_json,
        report=report,
        protocol=protocol and protocol.value,
        max_detections=max_detections,
        save_results=save_results,
        cache=cache,
    )


@app.command()
def predict(
    model: Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, help="Give no label or box below this probability.")
    ] = None,
    draw: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Save copies of the images here, with what was found."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Segmenters: save the masks here.  [default: predicted-masks]",
        ),
    ] = None,
    cache: Cache = None,
    scheduler: Scheduler = None,
) -> None:
    """Give each image its label, boxes, pose or mask."""
    run_on_model(
        "predict",
        model,
        images,
        output_format.value,
        min_confidence=min_confidence,
        draw=draw,
        output=output,
        cache=cache,
    )


@app.command()
def score(
    truth: Annotated[Path, Argument(metavar="TRUTH", help="VOC XML, COCO JSON or YOLO labels.")],
    results: Annotated[Path, Argument(metavar="RESULTS", help="COCO results JSON, or CSV.")],
    protocol: Scoring = None,
    max_detections: MaxDetections = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Score any detector's boxes as VOC or COCO does."""
    from sightkit.cli.commands.score import run_score

    run_score(truth, results, (protocol or Protocol.coco).value, max_detections, as_json, report)


@app.command()
def index(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The images in it and below it.")],
    output: Annotated[Path, Option("--output", "-o", help="The index to write or update.")],
    words: Annotated[
        int | None, Option(min=1, help="The vocabulary's size.  [default: from the images]")
    ] = None,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Read every image again, and learn a new vocabulary.")
    ] = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Index images for `search`. A second run reads only those that are new or changed."""
    from sightkit.cli.commands.index import run_index

    run_index(folder, output, words, rebuild, as_json)


@app.command()
def search(
    index: Annotated[Path, Argument(metavar="INDEX", help="A file that `sightkit index` wrote.")],
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    k: Annotated[int, Option("-k", min=1, help="The most matches for each image.")] = 10,
    box: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="X0 Y0 X1 Y1", help="Look only for what this part of the image shows."),
    ] = None,
    min_score: Annotated[
        float | None, Option(min=0, max=1, help="Give no match below this score.  [default: 0.5]")
    ] = None,
    raw: Annotated[bool, Option("--raw", help="Rank by similarity, and verify nothing.")] = False,
    expand: Annotated[bool, Option("--expand", help="Also find what the matches match.")] = False,
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save each image here, beside its best match.")
    ] = None,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    as_json: AsJson = False,
) -> None:
    """Say which indexed images show the same object or place, and where."""
    from sightkit.cli.commands.search import run_search

    shown = Format.json if as_json else output_format
    run_search(
        index,
        images,
        shown.value,
        k=k,
        box=box,
        min_score=min_score,
        raw=raw,
        expand=expand,
        draw=draw,
    )


@app.command()
def info(
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None, as_json: AsJson = False
) -> None:
    """Describe a saved model, or else this installation."""
    from sightkit.cli.commands.info import run_info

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
