import numpy as np
import pytest

from benchmarks.race import Race, contender, peer
from sightkit import datasets, metrics
from tests.reference import scoring

# Images, classes, and objects and detections in an image. The last has the size of COCO's val2017.
SIZES = {
    "10 images, 1 class, 100 detections": (10, 1, 3, 10),
    "100 images, 80 classes, 1,000 detections": (100, 80, 7, 10),
    "5,000 images, 80 classes, 500,000 detections": (5000, 80, 7, 100),
}


class TestCocoFigures(Race):
    title = "COCO's twelve figures from two JSON files, {case}"
    cases = tuple(SIZES)

    @pytest.fixture(autouse=True)
    def _write_files(self, case, tmp_path):
        content = scoring.random_case(np.random.default_rng(0), *SIZES[case])
        self.files = scoring.write_case(tmp_path, content)

    def quality(self, result):
        return f"AP {result[0]:.6f}"

    @contender("sightkit")
    def ours(self):
        def run():
            data = datasets.load_coco(self.files[0])
            found = datasets.read_results(self.files[1], data)
            scores = metrics.score_detections(
                found, data.boxes, data.labels, crowd=data.crowd, areas=data.areas
            )
            return list(scores.figures.values())

        return run

    @contender("pycocotools")
    def pycocotools(self):
        peer("pycocotools")
        return lambda: scoring.coco_figures(scoring.coco_evaluation(*self.files))
