import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates

from tests.reference.features import hog_cells


def pyramid_level(image, cell, pad_x, pad_y):
    """Rows × columns × 32 codes, before rounding."""
    pixels, image = 4 if cell < 6 else 6, np.atleast_3d(image).astype(int)
    shape = [max(1, int(side / cell + 0.5)) * pixels for side in image.shape[:2]]
    step = cell / pixels
    while step >= 2:
        image = np.pad(image, [(0, side % 2) for side in image.shape[:2]] + [(0, 0)], "edge")
        image = (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2] + 2) // 4
        step /= 2
    places = (np.indices(shape) + 0.5) * step - 0.5
    planes = [map_coordinates(p, places, float, 1, "nearest") for p in image.transpose(2, 0, 1)]
    codes = hog_cells(np.dstack(planes), pixels) * np.repeat([127 / 0.4, 127 / 0.8], [27, 4])
    padding = [(pad_y, pad_y), (pad_x, pad_x)]
    outside = np.pad(np.zeros(codes.shape[:2]), padding, constant_values=127)
    return np.dstack([np.pad(np.minimum(codes, 127), [*padding, (0, 0)]), outside])


def filter_scores(cells, weights):
    """With the weights rounded to 8 bits."""
    step = np.abs(weights).max() / 127
    windows = sliding_window_view(cells.astype(float), weights.shape)[:, :, 0]
    return np.tensordot(windows, np.rint(weights / step) * step, 3)


def suppressors(boxes, scores, labels, max_overlap, max_cover):
    areas, owners, kept = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), np.arange(len(boxes)), []
    for i in np.argsort(-scores, kind="stable"):
        sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(
            boxes[kept, :2], boxes[i, :2]
        )
        both = sides.clip(0).prod(axis=1)
        wins = (both > max_overlap * (areas[kept] + areas[i] - both)) | (
            both > max_cover * areas[i]
        )
        if (wins := wins & (labels[kept] == labels[i])).any():
            owners[i] = kept[wins.argmax()]
        else:
            kept.append(i)
    return owners
