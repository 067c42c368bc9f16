import numpy as np
from scipy.ndimage import convolve1d


def normalise_sift(raw, root=True):
    """To unit length, before any rounding."""
    clipped = np.minimum(raw, 0.2 * np.linalg.norm(raw, axis=1, keepdims=True))
    values = np.sqrt(clipped) if root else clipped
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)


def dense_sift(grey, step, size, root=True, margin=0):
    """For each grid point: its descriptor of length 512, its centre, and its mean gradient."""
    dy, dx = np.gradient(grey.astype(np.float32))
    angle = np.arctan2(dy, dx)[..., None] * np.float32(4 / np.pi)
    away = np.abs((angle - np.arange(8, dtype=np.float32) + 4) % 8 - 4)
    votes = np.hypot(dx, dy)[..., None] * np.maximum(1 - away, 0)
    offsets = np.arange(1 - size, size)
    for axis in (0, 1):
        votes = convolve1d(votes, (size - np.abs(offsets)) / size**2, axis, mode="nearest")

    ys, xs = (np.arange(margin, side - 3 * size - margin, step) for side in grey.shape)
    cells = size * np.arange(4)
    patches = votes[(ys[:, None] + cells)[:, None, :, None], (xs[:, None] + cells)[None, :, None]]
    window = np.exp(-(((offsets / size + np.arange(4)[:, None] - 1.5) / 2) ** 2) / 2).mean(axis=1)
    weights = np.outer(window, window) / window.sum() ** 2
    raw = (patches * weights[..., None].astype(np.float32)).reshape(-1, 128)
    xy = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2) + 1.5 * size + 0.5
    return np.minimum(512 * normalise_sift(raw, root), 255), xy, raw.sum(axis=1)
