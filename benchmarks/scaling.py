"""`python -m benchmarks.scaling [JOB...]` times threads and Dask workers on the same work.

Workers are processes of one thread. They share this machine's cores with the scheduler and the
caller, whose time is therefore in the figures. Each result is checked against that of the threads.
"""

import pickle
import statistics
import sys
import time

import joblib
import numpy as np

import sightkit
from benchmarks import data
from sightkit._base.dask.chunks import keep
from tests.clusters import local_cluster

_ROUNDS = 3


def mapped(function, model, images):
    """`run(client)`, the number of items, and the bytes of the model."""

    def run(client):
        with joblib.parallel_config(backend="dask" if client else "threading"):
            return function(images)

    return run, len(images), len(pickle.dumps(model))


def words():
    train, test = data.scenes()
    model = sightkit.BagOfWords(sightkit.DenseSIFT(4), 1024, random_state=0)
    model.fit(train.images[::5])
    return mapped(model.transform, model, test.images)


def fisher():
    train, test = data.scenes()
    sift = sightkit.DenseSIFT(4, (4, 6, 8))
    model = sightkit.FisherVector(sift, 128, pca=64, random_state=0).fit(train.images[::5])
    return mapped(model.transform, model, test.images[::2])


def predict():
    train, test = data.scenes()
    model = sightkit.ImageClassifier().fit(train.images[::3], train.labels[::3])
    return mapped(model.predict_proba, model, test.images[::5])


def chunked(rows):
    """The rows for a client: on its workers already, or else in memory."""
    import dask.array
    import distributed

    kept = {}

    def rows_for(client):
        if client and client not in kept:
            (kept[client],) = keep([dask.array.from_array(rows, (len(rows) // 8, -1))])
            distributed.wait(kept[client])
            client.rebalance()
        return kept[client] if client else rows

    return rows_for


def kmeans():
    rows_for = chunked(rows := data.sift(1_000_000))
    model = sightkit.KMeans(1024, init=rows[:1024], max_iter=5)
    return lambda client: model.fit(rows_for(client)).labels_, len(rows), rows[:1024].size * 4


def neighbors():
    rows, queries = np.split(data.sift(1_000_000), [990_000])
    rows_for, indexes = chunked(rows), {}

    def run(client):
        if client not in indexes:
            indexes[client] = sightkit.NearestNeighbors(10).fit(rows_for(client))
        return indexes[client].kneighbors(queries[:5000])[1]

    return run, 5000, 0


JOBS = {job.__name__: job for job in (words, fisher, predict, kmeans, neighbors)}


def timed(run, client, expected):
    """The median seconds, and the processor time that this process then used."""
    times = []
    if client:
        client.run(lambda: sightkit.ImageClassifier.__name__)  # A new worker imports for seconds.
    for _ in range(_ROUNDS):
        started = time.perf_counter(), time.process_time()
        result = run(client)
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        np.testing.assert_allclose(result, expected, rtol=1e-12)
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def main(names):
    print("| Job | Items | 2 threads | 1 worker | 2 workers | Gain | Caller | Result | Model |")
    print("|---" * 9 + "|")
    sightkit.set_num_threads(2)
    for name in names or JOBS:
        run, count, model_bytes = JOBS[name]()
        expected = run(None)
        here, seconds = timed(run, None, expected)[0], []
        for workers in (1, 2):
            with local_cluster(workers) as client:
                seconds.append(timed(run, client, expected))
        (one, _), (two, caller) = seconds
        print(
            f"| {name} | {count:,} | {here:.2f} s | {one:.2f} s | {two:.2f} s | {one / two:.2f}× "
            f"| {caller:.2f} s | {expected.nbytes / count:,.0f} B | {model_bytes / 1e6:.2f} MB |",
            flush=True,
        )
    print("Caller: its processor time and the scheduler's, with 2 workers. Result: for each item.")
    for name, source in data.SOURCES.items():
        print(f"{name}: {source}.")


if __name__ == "__main__":
    main(sys.argv[1:])
