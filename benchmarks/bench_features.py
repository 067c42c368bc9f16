import numpy as np

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import features, vlfeat


class TestDenseSift(Race):
    title = "Dense SIFT, 640×480, step 4, bin 4, one thread"
    threads = 1

    def quality(self, result):
        exact, _, _ = features.dense_sift(data.photograph(), 4, 4, root=False)
        found = np.asarray(result, float)
        norms = np.linalg.norm(exact, axis=1) * np.linalg.norm(found, axis=1)
        return f"cosine {np.median((exact * found).sum(axis=1) / np.maximum(norms, 1e-9)):.4f}"

    @contender("sightkit")
    def ours(self):
        image, sift = data.photograph(), sightkit.DenseSIFT(4, 4, root=False)
        return lambda: sift.extract(image).descriptors

    @contender("NumPy")
    def numpy(self):
        image = data.photograph()
        return lambda: features.dense_sift(image, 4, 4, root=False)[0]

    @contender("VLFeat")
    def vlfeat(self):
        image = data.photograph().astype(np.float32)
        return lambda: vlfeat.dense_sift(image, 4, 4)[0]


class TestHog(Race):
    title = "HOG, 640×480, cell 8, block 2, one thread"
    threads = 1

    @contender("sightkit")
    def ours(self):
        image, hog = data.photograph(), sightkit.HOG()
        return lambda: hog.extract(image)

    @contender("NumPy")
    def numpy(self):
        return lambda: features.hog_blocks(data.photograph())

    @contender("OpenCV")
    def opencv(self):
        cv2, image = peer("cv2"), data.photograph()
        cv2.setNumThreads(1)
        hog = cv2.HOGDescriptor((640, 480), (16, 16), (8, 8), (8, 8), 9)
        return lambda: hog.compute(image)

    @contender("scikit-image")
    def skimage(self):
        hog = peer("skimage.feature").hog
        return lambda: hog(data.photograph(), cells_per_block=(2, 2))


class TestLbp(Race):
    title = "LBP, 640×480, 8 points, one thread"
    threads = 1

    def quality(self, result):
        return f"{np.mean((result == features.lbp(data.photograph()))[1:-1, 1:-1]):.2%} agree"

    @contender("sightkit")
    def ours(self):
        image, lbp = data.photograph(), sightkit.LBP(method="default")
        return lambda: lbp.extract(image)

    @contender("NumPy")
    def numpy(self):
        return lambda: features.lbp(data.photograph())

    @contender("scikit-image")
    def skimage(self):
        lbp = peer("skimage.feature").local_binary_pattern
        return lambda: lbp(data.photograph(), 8, 1)
