"""`PoseEstimator` on PARSE, beside the mean pose and each prior of `PictorialStructure`.

The priors are given the estimator's own filters: for each joint, the best type's score.
"""

import numpy as np

import sightkit
from sightkit import datasets
from sightkit.metrics import pck
from tests.pictures import data_set
from tests.reference.scanning import filter_scores

PRIORS = ("independent", "star", "tree", "constellation")
WEIGHTS = (0.01, 0.02, 0.04, 0.08, 0.16)


def parse(split):
    data = datasets.load_keypoints(data_set("parse"), split)
    return [sightkit.read_image(image) for image in data.images], data.keypoints, data.skeleton


def estimator():
    (images, poses, skeleton), test = parse("train"), parse("test")
    return f"PCK {sightkit.PoseEstimator(skeleton).fit(images, poses).score(*test[:2]):.3f}"


def priors():
    """Each weight is chosen on a third of the training images, with filters from the others."""
    (images, poses, skeleton), (test_images, test_poses, _) = parse("train"), parse("test")

    def scores(count, images_to_score, truth, weights):
        model = sightkit.PoseEstimator(skeleton).fit(images[:count], poses[:count])
        cell, (scanner, _) = np.exp(model.framing_[0, 3]), model._derived()
        filters = [scanner.templates[0].filters()[part] for part in model.keypoint_parts_]
        levels = (scanner.level(image, cell).cells(0) for image in images_to_score)
        maps = [
            np.array([np.max([filter_scores(cells, f) for f in types], 0) for types in filters])
            for cells in levels
        ]
        for prior, own in zip(PRIORS, weights, strict=True):
            structure = sightkit.PictorialStructure(prior).fit(poses[:count] / cell)
            found = (
                [structure.set_params(prior_weight=weight).infer(one).locations for one in maps]
                for weight in own
            )
            yield [pck(truth, (np.array(places) + 0.5) * cell) for places in found]

    tried = scores(67, images[67:], poses[67:], [WEIGHTS] * len(PRIORS))
    best = [[WEIGHTS[np.argmax(own)]] for own in tried]
    results = dict(zip(PRIORS, scores(len(images), test_images, test_poses, best), strict=True))
    sizes, test_sizes = (np.array([[i.shape[1::-1]] for i in own]) for own in (images, test_images))
    results["mean pose"] = [pck(test_poses, (poses / sizes).mean(axis=0) * test_sizes)]
    return "PCK: " + ", ".join(f"{name} {value:.3f}" for name, (value,) in results.items())
