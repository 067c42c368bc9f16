"""Whole tasks and their scores, on inputs of odd sizes."""

from functools import cache, partial

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC

import sightkit
from benchmarks.bench_image_grid import BATCHES, grey, pictures, race
from benchmarks.grid import compare
from benchmarks.race import peer
from sightkit import metrics
from tests.pictures import boxed_shapes, patchwork, scribbled, textures
from tests.reference import retrieve
from tests.views import poster, view_of

photographs = pytest.mark.parametrize("batch", [name for name in BATCHES if "01×" in name])


@pytest.mark.parametrize(("classes", "each", "side"), [(2, 5, 24), (11, 301, 32), (37, 11, 128)])
def test_classifier(classes, each, side):
    cv2, (images, labels) = peer("cv2"), textures(classes, each, (side, side), noise=2)
    hog = cv2.HOGDescriptor((side, side), (16, 16), (8, 8), (8, 8), 9)

    def glued():
        model = LinearSVC().fit([hog.compute(image) for image in images], labels)
        return model.predict([hog.compute(image) for image in images])

    def ours():
        model = sightkit.ImageClassifier(sightkit.HOG(), "linear")
        return model.fit(images, labels).predict(images)

    size = f"HOG, fit and predict, {len(images):,} of {side}×{side}, {classes} classes"
    compare("ImageClassifier", size, ours, {"OpenCV + LIBLINEAR": glued})


@cache
def detector(name):
    """Of the size of OpenCV's person."""
    images, boxes, _ = boxed_shapes(8, sides=(100, 130), aspects=(0.4,))
    return getattr(sightkit, name)(min_size=100).fit(images, boxes)


@photographs
@pytest.mark.parametrize("name", ["WindowDetector", "PartDetector", "ExemplarDetector"])
def test_detectors(batch, name):
    cv2 = peer("cv2")
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    rival = partial(hog.detectMultiScale, winStride=(8, 8), scale=1.05)
    race(
        "Detectors", f"{name}, {batch}", detector(name).predict, {"OpenCV": rival}, pictures(batch)
    )


@pytest.mark.parametrize(("width", "height"), [(131, 97), (1001, 751)])
def test_scribbles(width, height):
    describe = peer("skimage.feature").multiscale_basic_features
    image, mask = patchwork(0, height, width, height // 3)
    strokes = scribbled(mask)

    def forest():
        rows = describe(image, sigma_min=1, sigma_max=16, channel_axis=-1)
        model = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1)
        model.fit(rows[strokes != 255], strokes[strokes != 255])
        return model.predict(rows.reshape(mask.size, -1))

    def ours():
        return sightkit.Segmenter().fit([image], [strokes]).predict([image])

    size = f"scribbles, fit and predict, {width}×{height}"
    compare("Segmenter", size, ours, {"scikit-image + forest": forest})


@photographs
def test_superpixels(batch):
    slic, ours = peer("skimage.segmentation").slic, sightkit.Superpixels().segment
    rival = {"scikit-image": lambda image: slic(image, image.size // 768, max_num_iter=4)}
    race("Superpixels", batch, lambda images: list(map(ours, images)), rival, pictures(batch)[:1])


@photographs
def test_keypoints(batch):
    cv2, ours = peer("cv2"), sightkit.KeypointSIFT(max_side=None).extract
    rival = {"OpenCV": lambda image: cv2.SIFT_create(4000).detectAndCompute(grey(image), None)}
    race("KeypointSIFT", batch, lambda images: list(map(ours, images)), rival, pictures(batch)[:1])


@photographs
def test_crops(batch):
    boxes = np.random.default_rng(0).integers(0, 150, (101, 4)) + np.array([0, 0, 160, 160])

    def crop(image):
        return [image[y0:y1, x0:x1].copy() for x0, y0, x1, y1 in boxes.tolist()]

    race(
        "crop_regions",
        batch,
        lambda images: sightkit.crop_regions(images, [boxes] * len(images)),
        {"NumPy": crop},
    )


@pytest.mark.parametrize("size", [(161, 121), (1001, 751)])
def test_image_pair(size):
    cv2, first = peer("cv2"), poster(0, size)
    images = first, view_of(first, np.array([[0.9, 0.1, 0], [-0.1, 0.9, 9], [0, 0, 1]]), size)
    found = list(map(sightkit.KeypointSIFT().extract, images))
    plain = [(own.xy, np.float32(own.descriptors)) for own in found]
    rival = {"OpenCV": lambda: retrieve.opencv_homography(cv2, *plain)}
    size = f"{len(found[0]):,} keypoints"
    compare("match_images", size, lambda: sightkit.match_images(*found), rival)


@pytest.mark.parametrize(("count", "side"), [(1, 41), (2001, 41), (101, 501), (1, 3001)])
def test_pixel_scores(count, side):
    mask = np.resize(patchwork(0)[1], (side, side))
    truth, found = [mask] * count, [mask[::-1].copy()] * count

    def confusion():
        pairs = zip(truth, found, strict=True)
        return sum(np.bincount((8 * a + b).ravel(), minlength=64) for a, b in pairs)

    ours = partial(metrics.score_segmentation, truth, found)
    compare("score_segmentation", f"{count:,} of {side}×{side}", ours, {"NumPy": confusion})


@pytest.mark.parametrize("count", [3, 50_001])
def test_keypoint_scores(count):
    truth, found = np.random.default_rng(0).random((2, count, 17, 2))

    def plain():
        sides = (np.nanmax(truth, axis=1) - np.nanmin(truth, axis=1)).max(axis=1)
        return np.mean(np.linalg.norm(truth - found, axis=2) <= 0.1 * sides[:, None])

    compare("pck", f"{count:,} poses", partial(metrics.pck, truth, found), {"NumPy": plain})
