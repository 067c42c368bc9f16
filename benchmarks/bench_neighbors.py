from functools import cache

import numpy as np
import sklearn.metrics.pairwise
import sklearn.neighbors

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import distance

K = 10


@cache
def problem(name):
    """The rows and the queries."""
    if name.startswith("clothes"):
        return data.clothes()[0], data.clothes()[2]
    if name.startswith("embeddings"):
        return data.embeddings()[0][:100_000], data.embeddings()[0][-5000:]
    return data.million()[1000:], data.million()[:1000]


def as_floats(*arrays):
    return [array.astype(np.float32, copy=False) for array in arrays]


def recall(ids, rows, queries, metric="euclidean"):
    truth = sightkit.NearestNeighbors(K, metric=metric).fit(rows).kneighbors(queries)[1]
    return (ids[:, :, None] == truth[:, None]).sum() / truth.size


class TestNearest(Race):
    title = "10 nearest by L2, fit and search: {case}"
    cases = (
        "clothes, uint8, 10,000 × 60,000 × 784",
        "embeddings, float32, 5,000 × 100,000 × 384",
        "generated, float32, 1,000 × 1,000,000 × 768",
    )
    metric = "euclidean"

    def operations(self):
        rows, queries = self.inputs()
        return rows.size * len(queries), "bytes"

    def inputs(self):
        return problem(self.case)

    def quality(self, result):
        return f"recall {recall(result, *self.inputs(), self.metric):.5f}"

    def search(self, kind, rows, queries):
        model = kind(n_neighbors=K, metric=self.metric, algorithm="brute", n_jobs=-1)
        return lambda: model.fit(rows).kneighbors(queries)[1]

    @contender("sightkit")
    def ours(self):
        return self.search(sightkit.NearestNeighbors, *self.inputs())

    @contender("NumPy")
    def numpy(self):
        rows, queries = as_floats(*self.inputs())
        return lambda: distance.nearest_by_product(queries, rows, K)

    @contender("scikit-learn")
    def sklearn(self):
        return self.search(sklearn.neighbors.NearestNeighbors, *as_floats(*self.inputs()))

    @contender("intelex")
    def intelex(self):
        return self.search(peer("sklearnex.neighbors").NearestNeighbors, *as_floats(*self.inputs()))

    @contender("faiss")
    def faiss(self):
        faiss, (rows, queries) = peer("faiss"), as_floats(*self.inputs())
        metric = faiss.METRIC_L1 if self.metric == "manhattan" else faiss.METRIC_L2
        return lambda: faiss.knn(queries, rows, K, metric)[1]


class TestNearestByL1(TestNearest):
    title = "10 nearest by L1, fit and search: {case}"
    cases = ("clothes, uint8, 1,000 × 60,000 × 784",)
    metric = "manhattan"
    numpy = intelex = None  # NumPy takes minutes, and intelex hands L1 to scikit-learn.

    def inputs(self):
        return data.clothes()[0], data.clothes()[2][:1000]


class TestOneQuery(Race):
    title = "10 nearest for one query, 100,000 × 384 embeddings"
    per = 100

    def operations(self):
        return self.per * 100_000 * 384, "bytes"

    def one_by_one(self, search):
        queries = problem("embeddings")[1][::50, None]
        return lambda: [search(query) for query in queries]

    @contender("sightkit")
    def ours(self):
        return self.one_by_one(
            sightkit.NearestNeighbors(K).fit(problem("embeddings")[0]).kneighbors
        )

    @contender("NumPy")
    def numpy(self):
        rows = problem("embeddings")[0]
        return self.one_by_one(lambda query: rows @ query[0])  # The bare product, and no ranking.

    @contender("faiss")
    def faiss(self):
        index = peer("faiss").IndexFlatL2(384)
        index.add(problem("embeddings")[0])
        return self.one_by_one(lambda query: index.search(query, K))


class TestCells(Race):
    title = "10 nearest at recall 0.95 by cells, search only, 5,000 × 100,000 × 384 embeddings"

    def quality(self, result):
        return f"recall {recall(result, *problem('embeddings')):.3f}"

    def cheapest(self, searches):
        """The first of ever more thorough searches that reaches the recall."""
        return next(run for run in searches if recall(run(), *problem("embeddings")) >= 0.95)

    @contender("sightkit")
    def ours(self):
        rows, queries = problem("embeddings")
        model = sightkit.NearestNeighbors(K, algorithm="cells", random_state=0).fit(rows)
        knob = 1 - 0.1 * 0.8 ** np.arange(60)
        return self.cheapest(
            lambda r=r: model.set_params(recall=r).kneighbors(queries)[1] for r in knob
        )

    def inverted_file(self, cells):
        faiss, (rows, queries) = peer("faiss"), problem("embeddings")
        index = faiss.index_factory(rows.shape[1], f"IVF{cells},Flat")
        index.train(rows)
        index.add(rows)
        efforts = (faiss.SearchParametersIVF(nprobe=n) for n in range(1, cells + 1))
        return self.cheapest(lambda e=e: index.search(queries, K, params=e)[1] for e in efforts)

    @contender("faiss IVF512")
    def faiss_coarse(self):
        return self.inverted_file(512)

    @contender("faiss IVF2048")
    def faiss_fine(self):
        return self.inverted_file(2048)


class TestChiSquared(Race):
    title = "χ² matrix, 1,000 × 10,000 × 784"

    def operations(self):
        return 1000 * 10_000 * 784, "floats"

    def inputs(self):
        return as_floats(data.clothes()[2][:1000], data.clothes()[0][:10_000])

    def quality(self, result):
        X, Y = self.inputs()
        return f"error {np.abs(result[:20] / distance.distances(X[:20], Y, 'chi2') - 1).max():.0e}"

    @contender("sightkit")
    def ours(self):
        X, Y = self.inputs()
        return lambda: sightkit.pairwise_distances(X, Y, "chi2")

    @contender("NumPy")
    def numpy(self):
        return lambda: distance.distances(*self.inputs(), "chi2", np.float32)

    @contender("scikit-learn")
    def sklearn(self):
        return lambda: -sklearn.metrics.pairwise.additive_chi2_kernel(*self.inputs())
