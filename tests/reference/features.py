import numpy as np
from scipy.ndimage import affine_transform, convolve1d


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


def orientation_histograms(image, cell, bins, period, first_centre):
    """Rows × columns × bins."""
    dy, dx = np.gradient(np.atleast_3d(image).astype(float), axis=(0, 1))
    strongest = (dx**2 + dy**2).argmax(axis=2)[..., None]
    dx, dy = (np.take_along_axis(d, strongest, 2) for d in (dx, dy))
    away = np.arctan2(dy, dx) / period * bins - first_centre - np.arange(bins)
    votes = np.hypot(dx, dy) * np.maximum(1 - np.abs((away + bins / 2) % bins - bins / 2), 0)
    rows, columns = (
        np.maximum(
            1 - np.abs((np.arange(side) + 0.5) / cell - 0.5 - np.arange(side // cell)[:, None]), 0
        )
        for side in image.shape[:2]
    )
    return np.einsum("ry,cx,yxb->rcb", rows, columns, votes, optimize=True) / cell**2


def _windows(cells, size):
    """Rows × columns × size × size × channels."""
    return np.moveaxis(np.lib.stride_tricks.sliding_window_view(cells, (size, size), (0, 1)), 2, 4)


def hog_blocks(image, cell=8, bins=9, block=2):
    blocks = _windows(orientation_histograms(image, cell, bins, np.pi, 0.5), block)
    blocks = blocks.reshape(*blocks.shape[:2], -1)
    blocks = np.minimum(blocks / np.sqrt((blocks**2).sum(axis=2, keepdims=True) + 0.01), 0.2)
    return blocks / np.sqrt((blocks**2).sum(axis=2, keepdims=True) + 0.01)


def hog_cells(image, cell=8, bins=9):
    signed = orientation_histograms(image, cell, 2 * bins, 2 * np.pi, 0)
    unsigned = signed[..., :bins] + signed[..., bins:]
    energy = np.pad((unsigned**2).sum(axis=2), 1, "edge")[..., None]
    norms = _windows(np.sqrt(_windows(energy, 2).sum(axis=(2, 3)) + 0.01), 2)
    clipped = np.minimum(
        np.dstack([signed, unsigned])[:, :, None] / norms.reshape(*signed.shape[:2], 4, 1), 0.2
    )
    return np.dstack(
        [clipped.sum(axis=2) / 2, clipped[..., : 2 * bins].sum(axis=3) / np.sqrt(2 * bins)]
    )


def hog_pyramid(image, cell, bins, levels):
    parts = [
        orientation_histograms(image, cell << level, bins, 2 * np.pi, 0) for level in range(levels)
    ]
    return np.sqrt(np.concatenate([part.ravel() / (part.sum() + 0.01) for part in parts]) / levels)


def lbp(grey, points=8, radius=1):
    """The plain patterns."""
    margin = int(radius) + 2
    padded, codes = np.pad(grey.astype(np.float32), margin, "edge"), 0
    for p, angle in enumerate(2 * np.pi * np.arange(points) / points):
        (top, down), (left, right) = (
            divmod(round(radius * value * 2**14) / 2**14, 1)
            for value in (-np.sin(angle), np.cos(angle))
        )
        total = 0
        for r, c in np.ndindex(2, 2):
            weight = round((down if r else 1 - down) * (right if c else 1 - right) * 2**14)
            shifted = padded[margin + int(top) + r :, margin + int(left) + c :]
            total += weight * (shifted[: grey.shape[0], : grey.shape[1]] - grey)
        codes += (total >= 0) << p
    return codes


def colour_histogram(image, bins):
    pixels = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)).reshape(-1, 3, 1)
    shares = np.maximum(1 - np.abs(pixels / 255 * (bins - 1) - np.arange(bins)), 0)
    return np.einsum("pr,pg,pb->rgb", *shares.transpose(1, 0, 2)).ravel()


def patches(image, corners, size, noise):
    raw = np.array([image[y : y + size, x : x + size].ravel() for x, y in corners], float)
    return (raw - raw.mean(axis=1, keepdims=True)) / np.sqrt(
        raw.var(axis=1, keepdims=True) + noise**2
    )


def gaussian_filters(scale):
    """Of orders 0, 1 and 2. They are reversed, as a convolution wants."""
    z = np.arange(-np.ceil(3 * scale), np.ceil(3 * scale) + 1) / scale
    bell = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    return [bell, -z * bell, (z**2 - z**2 @ bell) * bell]


def gaussian_derivatives(plane, scale, orders):
    """Height × width × orders, each given as (x, y)."""
    filters = gaussian_filters(scale)
    down = [convolve1d(plane.astype(float), filters[y], 0, mode="nearest") for _, y in orders]
    return np.dstack(
        [
            convolve1d(d, filters[x], 1, mode="nearest")
            for d, (x, _) in zip(down, orders, strict=True)
        ]
    )


def deskew(grey):
    paper = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))[sum(grey.shape)]
    places = np.indices(grey.shape).reshape(2, -1)
    ink = np.abs(grey - float(paper)).ravel()
    centre, spread = np.average(places, 1, ink), np.cov(places, aweights=ink, bias=True)
    shear = np.array([[1, 0], [np.clip(spread[0, 1] / spread[0, 0], -1, 1), 1]])
    offset = centre - shear @ (np.array(grey.shape) - 1) / 2
    return affine_transform(
        grey.astype(float), shear, offset, order=1, mode="grid-constant", cval=paper
    )


def resize(image, width, height):
    def weights(old, new):
        x = np.abs(np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new)
        x /= max(old / new, 1)
        cubic = np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2)
        return (cubic := cubic * (x < 2)) / cubic.sum(axis=1, keepdims=True)

    down, across = weights(image.shape[0], height), weights(image.shape[1], width)
    return np.einsum("ij,kl,jl...->ik...", down, across, image, optimize=True).clip(0, 255)
