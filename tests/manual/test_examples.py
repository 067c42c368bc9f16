"""Every example runs, and shows what it says that it shows."""

import re
import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from tests.manual.pages import ROOT

EXAMPLES = ROOT / "examples"


def rises(*values):
    return (np.diff(values) > 0).all()


# Each takes the script's variables, and its output as `printed`.
LESSONS = {
    "bag_of_words": lambda run: min(run.accuracies.values()) > 0.6,
    "bias_and_variance": lambda run: shows_bias_and_variance(run.printed),
    "exemplar_detector": lambda run: run.scores["AP50"] > 0.8,
    "fisher_vector": lambda run: rises(*run.accuracies),
    "gaussian_mixture": lambda run: np.allclose(run.best.means_[run.shares > 0.9], (6, 0), atol=1),
    "image_matching": lambda run: rises(run.unrelated.inliers, *[*run.inliers.values()][::2]),
    "kmeans": lambda run: rises(*[history[-1] for history in run.errors][::-1]),
    "nearest_neighbors": lambda run: rises(0.9, *map(run.accuracies.get, ["chebyshev", "tangent"])),
    "part_detector": lambda run: run.scores["AP50"] > 0.8,
    "pictorial_structure": lambda run: run.accuracies["tree"] > run.accuracies["independent"] + 0.3,
    "pose": lambda run: run.shares.mean() > 0.9 and len(run.model.flip_pairs_) == 2,
    "retrieval": lambda run: [*map(list, run.answers.values())] == [["coffee"], []],
    "segmentation": lambda run: 0.2 < run.labels.mean() < 0.45,
    "spatial_pyramid": lambda run: run.accuracies[0] + 0.1 < run.accuracies[1],
    "svm": lambda run: np.argmax(run.accuracies) == 2,
    "template_matching": lambda run: run.counts[0] < run.counts[1] == 24,
    "window_detector": lambda run: run.scores["AP50"] > 0.8,
}


def shows_bias_and_variance(printed):
    curves = re.findall(r"(one pixel|all) +(\d+) +(\d+)% +(\d+)%", printed)
    (*_, biased, _), (*_, few), (*_, fitted, many) = curves[2], curves[3], curves[5]
    return int(biased) < 60 < 90 < int(fitted) and int(few) < int(many)


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"toys"}))
def test_example(name, folder, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    printed = capsys.readouterr().out
    assert LESSONS[name](SimpleNamespace(**variables, printed=printed)), printed
    assert re.findall(r"See (\S+)", printed) == [path.name for path in folder.iterdir()]
    assert f"({name}.py)" in (EXAMPLES / "README.md").read_text("utf-8")
