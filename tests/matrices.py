"""Generated matrices, among them the kinds that defeat a careless distance computation."""

import numpy as np
from hypothesis import strategies as st

from tests.reference import distance

DTYPES = st.sampled_from([np.uint8, np.float32, np.float64])
SEEDS = st.integers(0, 2**32 - 1)
WIDTHS = st.sampled_from([1, 2, 3, 7, 8, 9, 16, 31, 64, 65, 130, 300])
SHAPES = st.sampled_from(
    ["plain", "ties", "clusters", "offset", "tiny", "huge", "outlier", "sparse"]
)


def matrix(generator, count, width, dtype, shape="plain"):
    """Values are never negative, so that every metric accepts them."""
    values = generator.uniform(0, 255, (count, width))
    if shape == "ties":
        values = generator.integers(0, 2, (count, width)) * 255.0
    elif shape == "sparse":
        values *= generator.random(values.shape) < 0.1
    elif shape == "clusters":
        values = (
            np.random.default_rng(0).uniform(0, 250, (3, width))[np.arange(count) % 3]
            + values / 1e4
        )
    if dtype != np.uint8:
        if shape == "offset":
            values += 1e6 if dtype == np.float32 else 1e12
        elif shape == "outlier":
            values[count // 2, 0] = 1e25
        values *= {"tiny": 1e-30, "huge": 1e30}.get(shape, 1)
    return values.astype(dtype)


def blobs(count, width, classes, seed=0, spread=1.0, dtype=np.float64):
    generator = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    centres = generator.normal(size=(classes, width))
    return (centres[labels] + spread * generator.normal(size=(count, width))).astype(dtype), labels


def layouts(values):
    """The same values, stored in each way that NumPy allows."""
    read_only = values.copy()
    read_only.flags.writeable = False
    raw = np.zeros(values.nbytes + 1, np.uint8)
    unaligned = raw[1:].view(values.dtype).reshape(values.shape)
    unaligned[:] = values
    return [
        read_only,
        unaligned,
        np.asfortranarray(values),
        np.repeat(values, 2, axis=1)[:, ::2],
        values[::-1].copy()[::-1],
        values.astype(values.dtype.newbyteorder(">")),
    ]


METRICS = st.sampled_from(
    [
        *((name, {}) for name in distance.METRICS if name not in ("minkowski", "hamming_bits")),
        *(("minkowski", {"p": p}) for p in (1.5, 3)),
    ]
)
KERNELS = [
    "linear",
    "poly",
    "sigmoid",
    "rbf",
    "laplacian",
    "chi2",
    "additive_chi2",
    "intersection",
    "hellinger",
]
