import numpy as np

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import distance


class TestQuantize(Race):
    title = "Assign 500,000 SIFT ({case}) to 1,024 words"
    cases = ("uint8", "float32")

    def inputs(self, dtype=np.float32):
        return data.sift(500_000).astype(dtype), data.vocabulary(1024)

    def quality(self, result):
        exact = distance.quantize_by_product(*self.inputs(), np.float64)
        return f"{np.count_nonzero(result.ravel() != exact)} wrong"

    @contender("sightkit")
    def ours(self):
        rows, words = self.inputs(self.case)
        return lambda: sightkit.quantize(rows, words)

    @contender("NumPy")
    def numpy(self):
        rows, words = self.inputs()
        return lambda: distance.quantize_by_product(rows, words)

    @contender("faiss")
    def faiss(self):
        faiss, (rows, words) = peer("faiss"), self.inputs()
        return lambda: faiss.knn(rows, words, 1)[1]
