"""Patches of pixels as local features."""

from functools import lru_cache
from typing import Any, Self

import numpy as np

from sightkit import _native
from sightkit._base.checks import check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_floats
from sightkit._base.rows import Doubles, Floats, Ids
from sightkit.features.base import survey, with_channels
from sightkit.features.local import LocalFeatures
from sightkit.io.images import Images, ImageSource, Pixels, check_images, read_image

_NOISE = 3.0  # Grey levels. Patches with less contrast than this are not magnified.
_FLOOR = 0.1  # As a share of the mean variance. Directions with less are not magnified either.
_LARGEST, _MOST_PATCHES = 32, 1_000_000
_PATCHES_PER_IMAGE = 1000  # For learning the whitening.
_NO_WHITENING = np.empty((0, 0), np.float32)


class Patches(Estimator):
    """Square patches as float32 descriptors, by row, column and channel.

    Parameters
    ----------
    size : int
        Up to 32 pixels.
    step : int
        Pixels from one patch to the next.
    n_patches : int, optional
        Take this many at random places instead.
    color : bool
    normalize : bool
        Give each patch mean 0 and variance about 1. Otherwise values are grey levels.
    whiten : bool
        Decorrelate the values (ZCA). `fit` learns how, and the encoders call it. Until then, pixels
        are taken to be correlated as in a typical photograph.
    random_state : int
        The places depend on it and on the image's size alone, so an image always gives the same.
    """

    def __init__(
        self,
        size: int = 6,
        step: int = 2,
        *,
        n_patches: int | None = None,
        color: bool = False,
        normalize: bool = True,
        whiten: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.size = size
        self.step = step
        self.n_patches = n_patches
        self.color = color
        self.normalize = normalize
        self.whiten = whiten
        self.random_state = random_state

    def fit(self, X: Images, y: Any = None, max_side: int | None = None) -> Self:
        """Learn the whitening from some of the images, shrunk to `max_side`."""
        self._forget()
        if self.whiten:
            parts = [
                self._patches(p, _PATCHES_PER_IMAGE, _NO_WHITENING)[0]
                for p in survey(check_images(X), max_side)
            ]
            sample = np.concatenate(parts)
            if len(sample) > sample.shape[1] and np.ptp(sample, axis=0).any():
                self.whitening_ = _zca(np.atleast_2d(np.cov(sample, rowvar=False)))
        self._mark_fitted()
        return self

    def extract(self, image: ImageSource) -> LocalFeatures:
        """An image smaller than a patch has none."""
        pixels, whitening = read_image(image), _NO_WHITENING
        if self.whiten:
            size = check_whole(self.size, "size", 1, _LARGEST)
            whitening = (
                self.whitening_
                if hasattr(self, "whitening_")
                else _typical_whitening(size, bool(self.color), bool(self.normalize))
            )
        count = (
            None
            if self.n_patches is None
            else check_whole(self.n_patches, "n_patches", 1, _MOST_PATCHES)
        )
        descriptors, corners = self._patches(pixels, count, whitening)
        xy = np.add(corners, self.size / 2, dtype=np.float32)
        return LocalFeatures(descriptors, xy, (pixels.shape[1], pixels.shape[0]))

    def _verify(self) -> None:
        length = check_whole(self.size, "size", 1, _LARGEST) ** 2 * (3 if self.color else 1)
        check_floats(self.whitening_, "whitening_", length, length)
        self.whitening_ = self.whitening_.astype(np.float32, copy=False)

    def _patches(self, pixels: Pixels, count: int | None, whitening: Floats) -> tuple[Floats, Ids]:
        size, step = check_whole(self.size, "size", 1, _LARGEST), check_whole(self.step, "step", 1)
        rows, columns = pixels.shape[0] - size + 1, pixels.shape[1] - size + 1
        if count is None or min(rows, columns) < 1:
            corners = _grid(rows, columns, step)
        else:
            seed = check_whole(self.random_state or 0, "random_state", 0, 2**64 - 1)
            corners = check_seed(seed).integers(0, (columns, rows), (count, 2))
        noise, pixels = _NOISE if self.normalize else -1, with_channels(pixels, bool(self.color))
        return _native.core.extract_patches(pixels, corners, size, noise, whitening), corners


@lru_cache(1)
def _grid(rows: int, columns: int, step: int) -> Ids:
    places = np.meshgrid(np.arange(0, columns, step), np.arange(0, rows, step))
    return np.stack(places, axis=-1).reshape(-1, 2).astype(np.int64)


def _zca(covariance: Doubles) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    gains = 1 / np.sqrt(np.maximum(variances, 0) + _FLOOR * variances.mean() + 1e-30)
    return np.ascontiguousarray((axes * gains) @ axes.T, np.float32)


@lru_cache(4)
def _typical_whitening(size: int, color: bool, is_normalized: bool) -> Floats:
    """For a correlation that falls by a tenth with each pixel, and between colours."""
    places = _grid(size, size, 1)
    covariance = 0.9 ** np.linalg.norm(places[:, None] - places, axis=-1)
    covariance = np.kron(covariance, 0.9 + 0.1 * np.eye(3 if color else 1))
    if is_normalized and len(covariance) > 1:
        centring = np.eye(len(covariance)) - 1 / len(covariance)
        covariance = centring @ covariance @ centring
    return _zca(covariance / covariance.diagonal().mean())
