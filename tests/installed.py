"""Tries an installation that has no extras, away from the sources: python tests/installed.py"""

import json
import subprocess
import sysconfig
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

CLASSES = ("level", "upright")


def write_stripes(folder, count, random):
    for axis, name in enumerate(CLASSES):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            waves = np.sin(0.7 * np.indices((64, 64))[axis] + random.uniform(0, 7))
            pixels = 128 + 60 * waves + random.uniform(-60, 60, waves.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")


def run_sightkit(folder, *arguments):
    command = [Path(sysconfig.get_path("scripts")) / "sightkit", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


def main():
    assert not any(map(find_spec, ["matplotlib", "skimage", "torch"])), "extras are installed"
    names = {file.name for file in files("sightkit")}
    assert {"py.typed", "_cpu.pyi", "_sightkit_core.pyi"} <= names

    with TemporaryDirectory() as name:
        folder, random = Path(name), np.random.default_rng(0)
        write_stripes(folder / "train", 12, random)
        write_stripes(folder / "new", 3, random)
        run_sightkit(folder, "train", "train", "-o", "stripes.model")
        output = run_sightkit(folder, "predict", "stripes.model", "new", "--format", "json")
    labels = [row["label"] for row in json.loads(output)]
    assert labels == [name for name in CLASSES for _ in range(3)], labels
    print("sightkit trains and predicts without extras")


if __name__ == "__main__":
    main()
