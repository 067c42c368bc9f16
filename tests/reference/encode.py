import numpy as np


def pyramid_counts(words, xy, image_size, n_words, levels):
    parts = []
    for level in range(levels + 1):
        side = 2**level
        column, row = np.clip(xy * side // np.asarray(image_size), 0, side - 1).astype(int).T
        parts.append(
            np.bincount((row * side + column) * n_words + words, minlength=side**2 * n_words)
        )
    return np.concatenate(parts)


def level_weights(n_words, levels):
    """Equation 3 of Lazebnik, Schmid and Ponce."""
    weights = [2.0**-levels] + [2.0 ** (level - levels - 1) for level in range(1, levels + 1)]
    return np.repeat(weights, n_words * 4 ** np.arange(levels + 1))
