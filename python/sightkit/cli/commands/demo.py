"""`sightkit demo`: the real pipeline, on tiles of photographs that need no download."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from sightkit._base.extras import import_extra
from sightkit.cli.dispatch import Task, run_training
from sightkit.cli.output import note

_PHOTOGRAPHS = (
    "astronaut",
    "brick",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "hubble_deep_field",
    "page",
)
_TILE = 64


def write_tiles(root: Path) -> None:
    """Alternate tiles, like the squares of a chessboard, go to `root/train` and `root/test`."""
    photographs = import_extra("skimage.data", "all")
    for name in _PHOTOGRAPHS:
        pixels = getattr(photographs, name)()
        rows, columns = (range(side // _TILE) for side in pixels.shape[:2])
        for row, column in product(rows, columns):
            folder = root / ("test" if (row + column) % 2 else "train") / name
            folder.mkdir(parents=True, exist_ok=True)
            tile = pixels[row * _TILE : (row + 1) * _TILE, column * _TILE : (column + 1) * _TILE]
            Image.fromarray(tile).save(folder / f"{row}-{column}.png", compress_level=1)


def run_demo(report: Path | None) -> None:
    with TemporaryDirectory(prefix="sightkit-demo-") as name:
        root = Path(name)
        write_tiles(root)
        note(
            f"Which of {len(_PHOTOGRAPHS)} photographs is a tile of {_TILE} x {_TILE} pixels from?"
        )
        run_training(
            Task.classify,
            root / "train",
            root / "demo.model",
            root / "test",
            0,
            False,
            report=report,
        )
    note("The demo's images and model were temporary, and are deleted.")
    note("With your own images:  sightkit train FOLDER_OF_CLASS_FOLDERS -o my.model")
