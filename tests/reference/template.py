"""Normalised correlation, by its definition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def match_template(image, template):
    image, template = np.atleast_3d(image).astype(float), np.atleast_3d(template).astype(float)
    weights = (template - template.mean(axis=(0, 1))).transpose(2, 0, 1).ravel()
    scores = []
    for row in sliding_window_view(image, template.shape[:2], axis=(0, 1)):
        windows = (row - row.mean(axis=(2, 3), keepdims=True)).reshape(len(row), -1)
        lengths = np.linalg.norm(windows, axis=1) * np.linalg.norm(weights)
        scores.append(windows @ weights / np.where(lengths > 0, lengths, np.inf))
    return np.array(scores)
