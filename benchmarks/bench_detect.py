"""Detectors beside OpenCV's HOG detector and dlib's trainer."""

from functools import cache

import numpy as np

import sightkit
from benchmarks.data import required
from benchmarks.race import Race, contender, peer
from sightkit import Detections, datasets, metrics
from sightkit._base.boxes import suppress
from sightkit.config import get_config

_DLIB_IMAGES = 200


@cache
def people(split):
    """The pixels and the boxes of each image."""
    root = required("inria-person", "People", "INRIA Person")
    data = datasets.load_boxes(root, split)
    return [sightkit.read_image(image) for image in data.images], data.boxes


def average_precision(found):
    return f"AP {metrics.score_detections(found, people('test')[1], protocol='voc12')['AP']:.3f}"


def detections(boxes, scores):
    return Detections(np.reshape(boxes, (-1, 4)), np.ravel(scores), np.zeros(len(scores)))


class TestDetection(Race):
    title = "People, an image at a time, {case}"
    cases = ("WindowDetector", "PartDetector")
    per = 288

    def quality(self, found):
        return average_precision(found)

    @contender("sightkit")
    def ours(self):
        detector = getattr(sightkit, self.case)().fit(*people("train"))
        return lambda: [detector.predict([image], None)[0] for image in people("test")[0]]

    @contender("OpenCV")
    def opencv(self):
        cv2 = peer("cv2")
        hog = cv2.HOGDescriptor()
        hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())

        def detect(image):
            # Its own grouping is no quicker, and costs it 0.14 of AP.
            windows, scores = hog.detectMultiScale(
                image, hitThreshold=-0.5, winStride=(8, 8), scale=1.05, groupThreshold=0
            )
            corners, sides = np.hsplit(np.reshape(windows, (-1, 4)), 2)
            margins = sides * [0.22, 0.1]  # Between its window and the person.
            found = detections(np.hstack([corners + margins, corners + sides - margins]), scores)
            return found[suppress(found.boxes, found.scores, None, 0.35, 0.6)]

        return lambda: [detect(image) for image in people("test")[0]]


@cache
def dlib_subset():
    """dlib refuses a box that its one window cannot match, so these have usual people alone."""
    images, boxes = people("train")

    def is_usual(own):
        width, height = (own[:, 2:] - own[:, :2]).T
        return ((height >= 128) & (abs(np.log(width / height / 0.34)) < 0.25)).all()

    usual = [i for i, own in enumerate(boxes) if is_usual(own)]
    chosen = np.random.default_rng(0).permutation(usual)[:_DLIB_IMAGES]
    return [images[i] for i in chosen], [boxes[i] for i in chosen]


class TestTraining(Race):
    title = f"Training a window on {_DLIB_IMAGES} images"

    def quality(self, detect):
        return average_precision([detect(image) for image in people("test")[0]])

    @contender("sightkit")
    def ours(self):
        def train():
            detector = sightkit.WindowDetector().fit(*dlib_subset())
            return lambda image: detector.predict([image], None)[0]

        return train

    @contender("dlib")
    def dlib(self):
        dlib, (images, boxes) = peer("dlib"), dlib_subset()
        rectangles = [
            [dlib.rectangle(*(box - [0, 0, 1, 1]).astype(int).tolist()) for box in own]
            for own in boxes
        ]
        options = dlib.simple_object_detector_training_options()
        options.add_left_right_image_flips, options.upsample_limit = True, 0
        options.num_threads = int(get_config()["threads"])
        options.detection_window_size = 36 * 104  # So that it finds people as small as ours does.

        def train():
            detector = dlib.train_simple_object_detector(images, rectangles, options)

            def detect(image):
                found, scores, _ = detector.run_multiple([detector], image, 0, -1)
                corners = [[b.left(), b.top(), b.right() + 1, b.bottom() + 1] for b in found]
                return detections(corners, scores)

            return detect

        return train
