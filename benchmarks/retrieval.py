"""The accuracy of matching and search, and the OpenCV + faiss stack that they are timed beside."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.sparse import csr_array

import sightkit
from tests.pictures import data_set
from tests.reference import retrieve as plain

DISTRACTORS = ("scene15", "inria-person", "msrc21", "parse")


class Stack:
    """RootSIFT, 16,384 words, TF-IDF, and the ratio test and MAGSAC on the best ten."""

    def __init__(self, cv2, faiss, paths, rounds):
        self.cv2, self.faiss = cv2, faiss
        with ThreadPoolExecutor(faiss.omp_get_max_threads()) as pool:
            self.stored = list(pool.map(partial(plain.opencv_sift, cv2), paths))
        rows = np.concatenate([values for _, values in self.stored])
        self.words = faiss.Kmeans(128, 2**14, niter=rounds, min_points_per_centroid=1)
        self.words.train(rows)
        owners = np.repeat(np.arange(len(paths)), [len(xy) for xy, _ in self.stored])
        counts = csr_array(
            (np.ones(len(rows)), (owners, self.words.assign(rows)[1])), (len(paths), 2**14)
        )
        self.weights = np.log(len(paths) / np.maximum((counts > 0).sum(axis=0), 1))
        vectors = counts * self.weights
        self.vectors = csr_array(vectors / np.sqrt((vectors**2).sum(axis=1))[:, None])

    def search(self, query):
        counts = np.bincount(self.words.assign(query[1])[1], minlength=2**14)
        best = np.argsort(-(self.vectors @ (counts * self.weights)))[:10]
        return max(best, key=lambda image: self.inliers(query, self.stored[image]))

    def inliers(self, a, b):
        squares, nearest = self.faiss.knn(a[1], b[1], 2)
        kept = squares[:, 0] < 0.8**2 * squares[:, 1]
        if kept.sum() < 4:
            return 0
        pairs = a[0][kept], b[0][nearest[kept, 0]]
        return np.count_nonzero(self.cv2.findHomography(*pairs, self.cv2.USAC_MAGSAC, 4)[1])


def dvds(part):
    return sorted((data_set("dvd-covers") / part).glob("*.jpg"))


def first_ids(index, queries):
    return [found[0].id if (found := index.search(query)) else None for query in queries]


def timed(function):
    started = time.perf_counter()
    return function(), time.perf_counter() - started


def covers(distractors=()):
    index = sightkit.ImageIndex().fit(dvds("reference"))
    for name in distractors:
        index.add(sorted(data_set(name).rglob("*.jpg")))
    size = sum(array.nbytes for array in index.contents_["arrays"].values()) / index.n_stored_
    queries, sift = timed(lambda: list(map(sightkit.KeypointSIFT().extract, dvds("query"))))
    found, search = timed(lambda: first_ids(index, queries))
    return (
        f"{sum(name == i for i, name in enumerate(found))} right among {len(index):,}, "
        f"{size:.1f} bytes a feature; a query: SIFT {10 * sift:.0f} ms, search {10 * search:.1f} ms"
    )


def absent_covers():
    index = sightkit.ImageIndex().fit(dvds("reference")[:50])
    return f"{sum(name is not None for name in first_ids(index, dvds('query')[50:]))} of 50 match"


def corner_errors():
    import cv2

    cells = []
    for scene in ("boat", "graf"):
        folder = data_set("oxford-affine") / scene
        paths = [folder / f"img{number}.jpg" for number in range(1, 7)]
        ours = [sightkit.KeypointSIFT().extract(path) for path in paths]
        theirs = [plain.opencv_sift(cv2, path) for path in paths]
        for n in range(1, 6):
            truth = plain.on_pixel_edges(np.loadtxt(folder / f"H1to{n + 1}p"))
            own, other = (
                plain.corner_error(matrix, truth, ours[0].image_size)
                for matrix in (
                    sightkit.match_images(ours[0], ours[n]).homography,
                    plain.opencv_homography(cv2, theirs[0], theirs[n]),
                )
            )
            cells.append(f"{scene} 1-{n + 1} {own:.2f} (OpenCV {other:.2f})")
    return ", ".join(cells)
