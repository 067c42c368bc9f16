"""Each command in a process of its own, on so little data that starting up takes the time."""

import subprocess
import sys

import pytest

from benchmarks.race import Race, contender, peer
from tests import annotations
from tests.pictures import textures, write_folders
from tests.views import poster

COMMANDS = {
    "--help": "--help",
    "train, 24 images": "train classes -o model --features hog",
    "evaluate, 24 images": "evaluate model classes",
    "predict, one image": "predict model posters/0.png",
    "info": "info model",
    "index, 3 images": "index posters -o index",
    "search, one image": "search index posters/0.png",
    "score, 3 images": "score truth.json found.json",
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs it in a folder with the data, a model and an index."""
    peer("cv2")
    root = tmp_path_factory.mktemp("commands")
    write_folders(root / "classes", *textures(3, 8))
    items = {str(seed): (poster(seed), [("a", (1, 2, 30, 40))]) for seed in range(3)}
    annotations.write_images(root / "posters", items)
    annotations.write(root / "truth.json", annotations.coco_text(items, ["a"]))
    found = '[{"image_id": 0, "category_id": 0, "bbox": [1, 2, 30, 40], "score": 1}]'
    annotations.write(root / "found.json", found)

    def run(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=root, check=True, capture_output=True)

    for name in ("train, 24 images", "index, 3 images"):
        run("-m", "sightkit", *COMMANDS[name].split())
    return run


class Started(Race):
    threads = 1  # It only keeps the race from trying other numbers.

    @pytest.fixture(autouse=True)
    def _find_python(self, python):
        self.python = python


class TestImports(Started):
    title = "Python, `import {case}`"
    cases = ("sightkit", "sklearn.base, PIL.Image")

    @contender("sightkit")
    def ours(self):
        return lambda: self.python("-c", f"import {self.case}")


class TestCommands(Started):
    title = "Command line: {case}"
    cases = tuple(COMMANDS)

    @contender("sightkit")
    def ours(self):
        return lambda: self.python("-m", "sightkit", *COMMANDS[self.case].split())
