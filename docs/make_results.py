"""`python -m docs.make_results` draws docs/results.jpg: four tasks, each on a toy problem."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from skimage import color, data

import sightkit
from examples import toys
from sightkit import plot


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
    strokes = np.full(image.shape[:2], 255, np.uint8)
    lines = {
        0: [(20, 20, 20, 200), (70, 20, 70, 200), (330, 20, 330, 200), (130, 20, 130, 190),
            (410, 30, 410, 230), (480, 20, 480, 260), (360, 150, 450, 220)],
        1: [(225, 30, 225, 180), (170, 50, 170, 110), (190, 130, 260, 130), (280, 60, 280, 110)],
        2: [(60, 290, 140, 290), (120, 330, 330, 330), (310, 270, 350, 300), (160, 240, 270, 260)],
    }  # fmt: skip
    for label, own in lines.items():
        for x0, y0, x1, y1 in own:
            x, y = np.linspace((x0, y0), (x1, y1), 400).astype(int).T
            strokes[y, x] = strokes[y + 1, x + 1] = label
    (labels,) = sightkit.Segmenter().fit([image], [strokes]).predict([image])
    tints = ["blue", "yellow", "red"]
    ax.imshow(color.label2rgb(labels, image, tints, bg_label=-1, alpha=0.35))
    for label, own in lines.items():
        for x0, y0, x1, y1 in own:
            ax.plot((x0, x1), (y0, y1), color=tints[label], linewidth=1.5)
    return "Segment, from these strokes"


if __name__ == "__main__":
    figure, axes = plt.subplots(1, 4, figsize=(12, 2.35), layout="compressed")
    for draw, ax in zip((detect, pose, retrieve, segment), axes, strict=True):
        ax.set_title(draw(ax))
        ax.set_axis_off()
    figure.savefig(Path(__file__).with_name("results.jpg"), dpi=100, pil_kwargs={"quality": 80})
