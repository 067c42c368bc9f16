import numpy as np

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender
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
