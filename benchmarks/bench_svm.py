from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib
import numpy as np
import sklearn.metrics.pairwise
import sklearn.svm

import sightkit
from benchmarks import data
from benchmarks.race import Race, contender, peer
from tests.reference import svm


@cache
def problem(name):
    """Training rows, training labels, test rows, test labels."""
    if name.startswith("clothes"):
        X, y, T, t = data.clothes()
        return X / np.float32(255), y, T / np.float32(255), t
    X, y = data.embeddings()
    return X[:90_000:3].copy(), y[:90_000:3], X[-10_000:], y[-10_000:]


@cache
def fitted(kind, name):
    return kind(C=10).fit(*problem(name)[:2])


class TestRbfFit(Race):
    title = "RBF SVC, C=10, fit: {case}"
    cases = ("clothes, 60,000 × 784", "embeddings, 30,000 × 384")

    def quality(self, result):
        return f"{result.score(*problem(self.case)[2:]):.2%}"

    def work(self, kind):
        problem(self.case)
        return lambda: fitted.__wrapped__(kind, self.case)

    @contender("sightkit")
    def ours(self):
        return self.work(sightkit.SVC)

    @contender("intelex")
    def intelex(self):
        return self.work(peer("sklearnex.svm").SVC)


class TestRbfPredict(TestRbfFit):
    title = "RBF SVC, C=10, predict 10,000: {case}"

    def operations(self):
        vectors = fitted(sightkit.SVC, self.case).support_vectors_
        return 10_000 * vectors.size, "floats"

    def quality(self, result):
        return f"{np.mean(result == problem(self.case)[3]):.2%}"

    def work(self, kind):
        model = fitted(kind, self.case)
        return lambda: model.predict(problem(self.case)[2])


@cache
def pyramids():
    train, test = data.scenes()
    words = sightkit.BagOfWords(sightkit.DenseSIFT(8), 400, levels=2, random_state=0)
    return words.fit_transform(train.images), words.transform(test.images)


def in_blocks(gram):
    """A peer's best: blocks that fit the cache, on every core, and half of a symmetric matrix."""

    def fill(X, Y):
        result = np.zeros((len(X), len(Y)), np.float32)

        def run(first):
            top = first if X is Y else 0
            result[top:, first : first + 16] = gram(X[top:], Y[first : first + 16])

        with ThreadPoolExecutor(joblib.cpu_count()) as pool:
            list(pool.map(run, range(0, len(Y), 16)))
        return np.tril(result) + np.tril(result, -1).T if X is Y else result

    return fill


class TestHistogramKernels(Race):
    title = "SVC with the {case} kernel on scene pyramids, fit and predict"
    cases = ("intersection", "chi2")

    def quality(self, result):
        return f"{np.mean(result == data.scenes()[1].labels):.2%}"

    @contender("sightkit")
    def ours(self):
        (X, T), model = pyramids(), sightkit.SVC(C=10, kernel=self.case, gamma=1)
        return lambda: model.fit(X, data.scenes()[0].labels).predict(T)

    def with_gram(self, gram):
        (X, T), model, gram = (
            pyramids(),
            sklearn.svm.SVC(C=10, kernel="precomputed"),
            in_blocks(gram),
        )
        return lambda: model.fit(gram(X, X), data.scenes()[0].labels).predict(gram(T, X))

    @contender("faiss or scikit-learn Gram + LIBSVM")
    def stack(self):
        if self.case == "chi2":
            return self.with_gram(sklearn.metrics.pairwise.chi2_kernel)
        faiss = peer("faiss")  # Each row sums to 1, so the intersection follows from L1.
        return self.with_gram(lambda A, B: 1 - faiss.pairwise_distances(A, B, faiss.METRIC_L1) / 2)


class TestLinear(Race):
    title = "LinearSVC, C=0.01, fit: clothes, 60,000 × 784"

    def quality(self, result):
        X, y, T, t = problem("clothes")
        machines = zip(result.coef_, result.intercept_, result.classes_, strict=True)
        total = sum(svm.linear_objective(w, b, X, 2 * (y == c) - 1, 0.01) for w, b, c in machines)
        return f"objective {total:.2f}, {result.score(T, t):.2%}"

    def fit(self, model):
        X, y, _, _ = problem("clothes")
        return lambda: model.fit(X, y)

    @contender("sightkit")
    def ours(self):
        return self.fit(sightkit.LinearSVC(C=0.01))

    @contender("LIBLINEAR dual")
    def dual(self):
        return self.fit(sklearn.svm.LinearSVC(C=0.01, dual=True))

    @contender("LIBLINEAR primal")
    def primal(self):
        return self.fit(sklearn.svm.LinearSVC(C=0.01, dual=False))
