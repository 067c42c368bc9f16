"""Every feature and encoder, on one picture, on thousands of thumbnails and on colour photographs.

The rivals spread a batch over the cores with threads, where that is quicker.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pytest
from PIL import Image

import sightkit
from benchmarks import data
from benchmarks.grid import compare
from benchmarks.race import peer
from sightkit.config import get_config
from tests.reference import distance, encode, features, vlfeat

BATCHES = {  # Count, width, height, colour.
    "one of 53×41": (1, 53, 41, False),
    "3,001 of 28×28": (3001, 28, 28, False),
    "2,001 of 32×32, colour": (2001, 32, 32, True),
    "31 of 501×375, colour": (31, 501, 375, True),
    "one of 3001×1999, colour": (1, 3001, 1999, True),
}
every_batch = pytest.mark.parametrize("batch", BATCHES)


@cache
def pictures(batch):
    count, width, height, color = BATCHES[batch]
    page = Image.fromarray(data.photograph()).resize((max(640, width + 9), max(480, height + 9)))
    page = np.asarray(page)
    page = np.dstack([page, page[::-1], page[:, ::-1]]) if color else page
    room = page.shape[0] - height, page.shape[1] - width
    corners = np.random.default_rng(0).integers(0, room, (count, 2))
    return [page[y : y + height, x : x + width].copy() for y, x in corners]


def grey(image):
    cv2 = peer("cv2")
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def race(name, batch, ours, rivals, items=None):
    """`ours` takes the batch, and each rival one item."""
    items = pictures(batch) if items is None else items

    def in_turn(function):
        return [function(item) for item in items]

    with ThreadPoolExecutor(int(get_config()["threads"])) as pool:
        timed = {label: partial(in_turn, function) for label, function in rivals.items()}
        if 1 < len(items) < 1000:
            timed |= {
                f"{label} on threads": lambda f=function: list(pool.map(f, items))
                for label, function in rivals.items()
            }
        compare(name, batch, lambda: ours(items), timed)


def each(function):
    return lambda items: [function(item) for item in items]


@every_batch
def test_hog(batch):
    cv2, (_, width, height, _) = peer("cv2"), BATCHES[batch]
    hog = cv2.HOGDescriptor((width // 8 * 8, height // 8 * 8), (16, 16), (8, 8), (8, 8), 9)
    ours = sightkit.HOG(size=(width, height)).fit(pictures(batch))
    race("HOG", batch, ours.transform, {"OpenCV": hog.compute})


@every_batch
def test_lbp(batch):
    codes = partial(peer("skimage.feature").local_binary_pattern, P=8, R=1, method="nri_uniform")

    def histogram(image):
        return np.sqrt(np.bincount(codes(grey(image)).astype(int).ravel(), minlength=59))

    race("LBP", batch, sightkit.LBP().transform, {"scikit-image": histogram})


@every_batch
def test_color_histogram(batch):
    """OpenCV counts each pixel once, where we share it among eight bins."""
    cv2 = peer("cv2")

    def histogram(image):
        image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        counts = cv2.calcHist([image], [0, 1, 2], None, [8] * 3, [0, 256] * 3)
        return np.sqrt(counts.ravel() / counts.sum())

    race("ColorHistogram", batch, sightkit.ColorHistogram().transform, {"OpenCV": histogram})


@every_batch
def test_tiny_image(batch):
    cv2 = peer("cv2")

    def tiny(image):
        values = grey(cv2.resize(image, (16, 16), interpolation=cv2.INTER_AREA)).astype("f").ravel()
        values -= values.mean()
        return values / max(np.linalg.norm(values), 1e-30)

    race("TinyImage", batch, sightkit.TinyImage().transform, {"OpenCV": tiny})


@pytest.mark.parametrize("batch", list(BATCHES)[::3])
def test_gist(batch):
    cv2, gabors = peer("cv2"), np.ones((32, 160, 160), np.float32)

    def gist(image):
        small = grey(cv2.resize(image, (128, 128), interpolation=cv2.INTER_AREA))
        spectrum = np.fft.fft2(np.log1p(np.pad(small, 16, "symmetric"), dtype="f"))
        energy = np.abs(np.fft.ifft2(spectrum * gabors))[:, 16:-16, 16:-16]
        return energy.reshape(32, 4, 32, 4, 32).mean(axis=(2, 4))

    race("GIST", batch, sightkit.GIST().transform, {"NumPy": gist})


@pytest.mark.parametrize("batch", list(BATCHES)[:2])
def test_deskew(batch):
    cv2 = peer("cv2")

    def deskew(image):
        moments = cv2.moments(image)
        slant = moments["mu11"] / max(moments["mu02"], 1e-9)
        shear = np.array([[1, slant, -slant * len(image) / 2], [0, 1, 0]])
        return cv2.warpAffine(image, shear, image.shape[::-1], flags=cv2.WARP_INVERSE_MAP + 1)

    race("deskew", batch, each(sightkit.deskew), {"OpenCV": deskew})


@every_batch
def test_dense_sift(batch):
    vlfeat.library()
    rival = {"VLFeat": lambda image: vlfeat.dense_sift(grey(image), 7, 5)}
    race("DenseSIFT", batch, each(sightkit.DenseSIFT(7, 5).extract), rival)


@every_batch
def test_patches(batch):
    whitening = np.eye(36, dtype=np.float32)

    def patches(image):
        windows = np.lib.stride_tricks.sliding_window_view(grey(image), (6, 6))[::2, ::2]
        rows = windows.reshape(-1, 36).astype(np.float32)
        rows -= rows.mean(axis=1, keepdims=True)
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) / 36 + 9)[:, None] @ whitening

    race("Patches", batch, each(sightkit.Patches().extract), {"NumPy": patches})


@every_batch
def test_textons(batch):
    cv2, filters = peer("cv2"), [features.gaussian_filters(scale) for scale in (1, 2, 4)]
    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]

    def textons(image):
        plane = grey(image).astype(np.float32)
        planes = (cv2.sepFilter2D(plane, -1, f[x], f[y]) for f in filters for x, y in orders)
        rows = cv2.merge([own[1::2, 1::2] for own in planes]).reshape(-1, 18)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        return rows * (np.log1p(lengths / 2) / np.maximum(lengths, 1e-3))[:, None]

    race("Textons", batch, each(sightkit.Textons().extract), {"OpenCV": textons})


@pytest.mark.parametrize(("count", "rows"), [(1, 301), (1001, 23), (11, 9001)])
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_encoders(count, rows, dtype):
    faiss, sift = peer("faiss"), data.sift(100_000).astype(dtype)
    items, sample = np.split(sift[: count * rows], count), [sift[:20_000]]
    words = sightkit.BagOfWords(n_words=501, random_state=0).fit(sample)
    vlad = sightkit.VLAD(n_words=33, random_state=0).fit(sample)
    fisher = sightkit.FisherVector(n_components=33, random_state=0).fit(sample)
    vocabulary, centres = np.float32(sift[:501]), np.float32(sift[:33])
    mixture = np.full(33, 1 / 33, "f"), centres, np.full_like(centres, 900)

    def counts(X):
        return np.sqrt(np.bincount(faiss.knn(X, vocabulary, 1)[1][:, 0], minlength=501) / len(X))

    def offsets(X):
        members = np.float32(distance.quantize_by_product(X, centres) == np.arange(33)[:, None])
        sums = members @ X - members.sum(axis=1)[:, None] * centres
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-30)

    for name, ours, rivals in [
        ("BagOfWords", words, {"faiss": counts}),
        ("VLAD", vlad, {"NumPy": offsets}),
        ("FisherVector", fisher, {"NumPy": lambda X: encode.fisher_vector(X, *mixture)}),
    ]:
        rivals = {label: lambda X, f=f: f(np.float32(X)) for label, f in rivals.items()}
        race(name, f"{count:,} × {rows:,} descriptors, {dtype}", ours.transform, rivals, items)


@every_batch
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_read_image(batch, suffix, tmp_path):
    cv2, paths = peer("cv2"), []
    for number, image in enumerate(pictures(batch)[:1001]):
        paths.append(str(tmp_path / f"{number}.{suffix}"))
        Image.fromarray(image).save(paths[-1], compress_level=1)
    read = partial(cv2.imread, flags=cv2.IMREAD_ANYCOLOR)
    ours, rival = each(sightkit.read_image), each(read)
    size = f"{batch}, {suffix}".replace(f"{BATCHES[batch][0]:,} of", f"{len(paths):,} of")
    compare("read_image", size, partial(ours, paths), {"OpenCV": partial(rival, paths)})
