from itertools import product

import numpy as np
import pytest
from scipy.spatial import cKDTree

import sightkit
from benchmarks.grid import compare
from benchmarks.race import peer
from tests.reference import distance

SHAPES = [
    (count, width)
    for count in (100, 1000, 10_000, 100_000, 1_000_000)
    for width in (2, 4, 8, 16, 64, 512, 4096)
    if count * width < 6e8
]


@pytest.mark.parametrize(("count", "width"), SHAPES)
def test_grid(count, width):
    faiss = peer("faiss")
    values = np.random.default_rng(0).standard_normal((count + 1000, width), np.float32)
    rows = values[1000:]

    def flat_index():
        index = faiss.IndexFlatL2(width)
        index.add(rows)
        return index.search

    def products():
        halves = np.einsum("ij,ij->i", rows, rows) / 2
        return lambda queries, k: distance.nearest_by_product(queries, rows, k, halves)

    def tree():
        query = cKDTree(rows, balanced_tree=False).query
        return lambda queries, k: query(queries, k, workers=-1 if len(queries) > 100 else 1)

    def ours():
        return sightkit.NearestNeighbors().fit(rows).kneighbors

    fits = {"faiss": flat_index, "NumPy": products} | ({"SciPy": tree} if width <= 8 else {})
    built, our_search = {name: fit() for name, fit in fits.items()}, ours()
    for batch, k in product((1, 30, 1000), (1, 10, 100)):
        if batch * count * (width + 64) > 5e10 and width > 8:
            continue
        queries, size = values[:batch], f"{batch} × {count:,} × {width}, k={k}"
        names = ["SciPy"] if batch * count > 1e8 else fits

        def timed(search, queries=queries, k=k):
            return lambda: search(queries, k)

        compare("Search", size, timed(our_search), {name: timed(built[name]) for name in names})
        if batch > 1 and k == 10:
            rivals = {name: lambda fit=fits[name]: timed(fit())() for name in names}
            compare("Fit and search", size, lambda: timed(ours())(), rivals)
