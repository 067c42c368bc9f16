"""`python -m docs.make_results` draws docs/results.jpg: four tasks, each on a toy problem."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw
from skimage import data

import sightkit
from examples import toys
from sightkit import plot

# Through the background, the head and the suit, as x, y, x, y ...
_STROKES = [
    [(15, 150, 70, 20, 120, 170), (330, 200, 330, 20, 490, 20, 490, 250, 410, 240, 410, 50)],
    [
        (170, 120, 175, 50, 225, 30, 280, 60, 280, 100),
        (195, 160, 225, 178, 255, 160),
        (205, 78, 250, 78),
    ],
    [(50, 300, 130, 240, 170, 320, 320, 320, 310, 250), (170, 230, 230, 260, 280, 230)],
]
_TINTS = {(0, 90, 255): 0, (255, 230, 0): 1, (255, 0, 60): 2}


def detect(ax):
    detector = sightkit.PartDetector(n_parts=4).fit(*toys.horses(12, seed=0)[:2], ["horse"] * 12)
    (image,), _, _ = toys.horses(1, seed=3)
    plot.detections(image, detector.predict([image])[0], ax=ax)
    return "Detect, from 24 boxes"


def pose(ax):
    model = sightkit.PoseEstimator(toys.SKELETON, n_types=3).fit(*toys.dancers(16, seed=0))
    images, _ = toys.dancers(2, seed=1)
    poses = model.predict(images)
    poses[1, :, 0] += images[0].shape[1]
    plot.poses(np.hstack(images)[:, 14:-14], poses - (14, 0), toys.SKELETON, ax=ax)
    return "Pose, from 16 figures"


def retrieve(ax):
    names = ["astronaut", "camera", "cat", "coffee", "rocket"]
    index = sightkit.ImageIndex().fit([getattr(data, name)() for name in names], ids=names)
    query = toys.on_a_table(data.coffee())
    best = index.search(query)[0]
    ax.imshow(query)
    ax.fill(*best.outline.T, fill=False, color="lime", linewidth=2)
    ax.plot(*best.points[:, 0].T, ".", color="cyan", markersize=3)
    return f'Retrieve: "{best.id}", {best.inliers} inliers'


def segment(ax):
    image = data.astronaut()[:340]
    strokes = Image.new("L", image.shape[1::-1], 255)
    for label, lines in enumerate(_STROKES):
        for line in lines:
            ImageDraw.Draw(strokes).line(line, label, width=3)
            ax.plot(line[::2], line[1::2], color="white", linewidth=1.5)
    (labels,) = sightkit.Segmenter().fit([image], [np.array(strokes)]).predict([image])
    plot.overlay(image, labels, colors=_TINTS, ax=ax).get_legend().remove()
    return "Segment, from these strokes"


if __name__ == "__main__":
    figure, axes = plt.subplots(1, 4, figsize=(12, 2.35), layout="compressed")
    for draw, ax in zip((detect, pose, retrieve, segment), axes, strict=True):
        ax.set_title(draw(ax))
        ax.set_axis_off()
    figure.savefig(Path(__file__).with_name("results.jpg"), dpi=100, pil_kwargs={"quality": 80})
