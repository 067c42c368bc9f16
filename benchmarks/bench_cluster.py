from functools import cache

import numpy as np
import sklearn.cluster
import sklearn.decomposition
import sklearn.mixture
from scipy.special import logsumexp

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import cluster, distance


class TestQuantize(Race):
    title = "Assign 500,000 SIFT ({case}) to 1,024 words"
    cases = ("uint8", "float32")

    def operations(self):
        return 500_000 * 1024 * 128, "bytes"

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


def inertia(rows, centres):
    return cluster.inertia(rows, centres, sightkit.quantize(rows, centres))


class TestLloyd(Race):
    title = "k-means, 500,000 SIFT ({case}), 1,024 words, 20 rounds from one start"
    cases = ("uint8", "float32")

    def operations(self):
        return 20 * 500_000 * 1024 * 128, "bytes"

    def inputs(self, dtype=np.float32):
        rows = data.sift(500_000).astype(dtype)
        return rows, rows[np.flatnonzero(rows.any(axis=1))[:1024]].astype(np.float32)

    def quality(self, result):
        return f"inertia {inertia(self.inputs()[0], result):.5g}"

    def fit(self, kind, dtype=np.float32):
        rows, start = self.inputs(dtype)
        return lambda: kind(1024, init=start, max_iter=20, tol=0).fit(rows).cluster_centers_

    @contender("sightkit")
    def ours(self):
        return self.fit(sightkit.KMeans, self.case)

    @contender("NumPy")
    def numpy(self):
        return lambda: cluster.lloyd(*self.inputs(), 20, assign=distance.quantize_by_product)

    @contender("scikit-learn")
    def sklearn(self):
        return self.fit(sklearn.cluster.KMeans)

    @contender("intelex")
    def intelex(self):
        return self.fit(peer("sklearnex.cluster").KMeans)

    @contender("faiss")
    def faiss(self):
        faiss, (rows, start) = peer("faiss"), self.inputs()

        def run():
            kmeans = faiss.Kmeans(128, 1024, niter=20, max_points_per_centroid=len(rows))
            kmeans.train(rows, init_centroids=start)
            return kmeans.centroids

        return run

    @contender("SuperKMeans")
    def superkmeans(self):
        kind, (rows, _) = peer("superkmeans").SuperKMeans, self.inputs()  # It takes no start.
        options = {"iters": 20, "sampling_fraction": 1.0, "early_termination": False}
        options |= {"max_points_per_cluster": len(rows), "hierarchical": False}
        return lambda: kind(1024, 128, **options).train(rows)


class TestSeeding(Race):
    title = "k-means++ seeding, 100,000 SIFT ({case}), 1,024 words"
    cases = ("uint8", "float32")

    def operations(self):
        return 8 * 100_000 * 1024 * 128, "bytes" if self.case == "uint8" else "floats"  # 8 trials.

    def quality(self, result):
        return f"inertia {inertia(data.sift(100_000), result.astype(np.float32)):.4g}"

    @contender("sightkit")
    def ours(self):
        rows = data.sift(100_000).astype(self.case)
        return lambda: sightkit.KMeans(1024, max_iter=0, random_state=0).fit(rows).cluster_centers_

    @contender("scikit-learn")
    def sklearn(self):
        rows = data.sift(100_000).astype(np.float32)
        return lambda: sklearn.cluster.kmeans_plusplus(rows, 1024, random_state=0)[0]


@cache
def mixture_problem():
    rows = data.sift(150_000)
    rows = sklearn.decomposition.PCA(64).fit_transform(rows[rows.any(axis=1)][:100_000].astype("f"))
    start = sightkit.GaussianMixture(256, max_iter=0, reg_covar=1, random_state=0).fit(rows)
    return rows, (start.weights_, start.means_, start.covariances_)


class TestMixture(Race):
    title = "Gaussian mixture, 100,000 × 64, 256 components, 20 rounds from one start"

    def operations(self):
        return 20 * 4 * 100_000 * 256 * 64, "floats"  # Two products for each of two steps.

    def quality(self, result):
        logs = cluster.log_densities(mixture_problem()[0].astype(float), *result)
        return f"log-likelihood {logsumexp(logs, axis=1).mean():.3f}"

    def fit(self, kind):
        rows, (weights, means, variances) = mixture_problem()
        start = {"weights_init": weights, "means_init": means, "precisions_init": 1 / variances}
        model = kind(256, covariance_type="diag", max_iter=20, tol=0, reg_covar=1, **start)
        return lambda: (model.fit(rows).weights_, model.means_, model.covariances_)

    @contender("sightkit")
    def ours(self):
        return self.fit(sightkit.GaussianMixture)

    @contender("NumPy")
    def numpy(self):
        rows, start = mixture_problem()
        return lambda: cluster.expectation_maximisation(rows, [p.astype("f") for p in start], 20, 1)

    @contender("scikit-learn")
    def sklearn(self):
        return self.fit(sklearn.mixture.GaussianMixture)
