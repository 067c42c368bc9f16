from typing import NamedTuple

import numpy as np
from PIL import Image

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer


class Case(NamedTuple):
    width: int
    height: int
    side: int
    color: bool = False

    def __str__(self):
        return f"{self.side}×{self.side} in {self.width}×{self.height}" + ", colour" * self.color


class TestTemplate(Race):
    title = "Template matching, {case}"
    cases = (
        Case(160, 120, 16),
        Case(640, 480, 32),
        Case(640, 480, 128),
        Case(640, 480, 32, color=True),
        Case(1920, 1080, 64, color=True),
        Case(4000, 3000, 100),
    )

    def inputs(self):
        width, height, side, color = self.case
        image = np.asarray(Image.fromarray(data.photograph()).resize((width, height)))
        image = np.dstack([image, image[::-1], image[:, ::-1]]) if color else image
        return image, image[height // 2 :, width // 2 :][:side, :side].copy()

    def quality(self, result):
        return "" if tuple(result) == (self.case.width // 2, self.case.height // 2) else "missed"

    @contender("sightkit")
    def ours(self):
        image, template = self.inputs()
        return lambda: sightkit.match_template(image, template).box[:2]

    @contender("OpenCV")
    def opencv(self):
        cv2, (image, template) = peer("cv2"), self.inputs()
        return lambda: cv2.minMaxLoc(cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED))[3]

    @contender("scikit-image")
    def skimage(self):
        match, (image, template) = peer("skimage.feature").match_template, self.inputs()

        def run():
            scores = match(image, template)
            return np.unravel_index(scores.argmax(), scores.shape)[1::-1]

        return run
