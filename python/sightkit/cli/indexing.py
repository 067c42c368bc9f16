"""`sightkit index`."""

import time
from pathlib import Path

from sightkit.cli.output import describe_error, note, print_json
from sightkit.cli.skipping import report_ignored
from sightkit.cli.steps import check_output
from sightkit.datasets import find_images
from sightkit.io.models import load, save
from sightkit.tasks.retrieve.folder import follow_folder
from sightkit.tasks.retrieve.index import ImageIndex
from sightkit.tasks.retrieve.quantizer import words_for

_OUTGROWN = 4  # The index would get this many times its words if it were built now.


def run_index(folder: Path, output: Path, words: int | None, rebuild: bool, as_json: bool) -> None:
    started = time.perf_counter()
    folder.stat()
    if not folder.is_dir():
        raise ValueError(f"{folder} is a file; give the folder that holds the images")
    check_output(output, "index")
    ignored: dict[Path, str] = {}
    images = find_images(folder, ignored)
    report_ignored({path: why for path, why in ignored.items() if path.name != output.name})
    if not images:
        raise ValueError(f"found no images in {folder}")
    if rebuild or not output.exists() or not output.stat().st_size:
        index, was = ImageIndex(n_words=words), None
    else:
        index = _earlier_index(output, folder, images, words)
        was = index.folder_
    unlisted, skipped = [path for path in ignored if path.is_dir()], []

    def skip(error: OSError) -> None:
        skipped.append(describe_error(error))
        note(f"skipped: {skipped[-1]}")

    changes = follow_folder(index.set_params(verbose=True), folder, images, unlisted, skip)
    if not len(index):
        raise ValueError("none of the images could be read")
    if changes.new or changes.changed or changes.gone or was != index.folder_:
        save(index.set_params(verbose=False), output)
    counts = ", ".join(f"{count:,} {name}" for name, count in changes._asdict().items())
    note(f"{output} holds {len(index):,} images ({counts}), {time.perf_counter() - started:.1f} s")
    if index.n_words is None and words_for(index.n_stored_) > _OUTGROWN * len(index.vocabulary_):
        note("It has outgrown its vocabulary. With --rebuild, searches will be faster and surer.")
    if as_json:
        sizes = {"images": len(index), "features": index.n_stored_, "words": len(index.vocabulary_)}
        print_json(sizes | changes._asdict() | {"skipped": skipped})


def _earlier_index(path: Path, folder: Path, images: list[Path], words: int | None) -> ImageIndex:
    remedy = "give another name, or --rebuild to replace it"
    try:
        index = load(path, mmap=True)
    except ValueError as error:
        raise ValueError(f"{error}; {remedy}") from None
    if not isinstance(index, ImageIndex) or not hasattr(index, "folder_"):
        raise ValueError(f"{path} was not written by `sightkit index`; {remedy}")
    if words not in (None, len(index.vocabulary_)):
        raise ValueError(f"{path} has {len(index.vocabulary_):,} words, not {words:,}; {remedy}")
    before = Path(index.folder_)
    if before != folder.resolve():
        shared = sum(image.relative_to(folder).as_posix() in index for image in images)
        if before.exists() or 2 * shared < len(index):  # Otherwise the folder has only moved.
            raise ValueError(f"{path} is the index of {before}, not of {folder}; {remedy}")
    return index
