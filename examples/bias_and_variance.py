"""Which features to use, and would more images help? An ablation and a learning curve.

The task is to tell which photograph a tile comes from. It needs scikit-image, and no download.
"""

import numpy as np
from skimage import data, util
from sklearn.model_selection import GroupKFold, cross_val_score, learning_curve

from sightkit import HOG, LBP, ColorHistogram, CombinedFeatures, ImageClassifier, TinyImage

tiles, labels, strips = [], [], []
for name in ("astronaut", "brick", "cat", "coffee", "grass", "gravel", "rocket"):
    photograph = np.atleast_3d(getattr(data, name)())[:288, :384]
    grid = util.view_as_blocks(photograph, (32, 32, photograph.shape[2]))
    for row, column in np.ndindex(grid.shape[:2]):
        tiles.append(grid[row, column, 0])
        labels.append(name)
        strips.append(column // 3)

# Neighbouring tiles are alike, so whole strips are held out. Random folds would flatter the scores.
folds = {"cv": GroupKFold(4), "groups": strips}

print("Ablation: what does each part add?")
parts = {"shape": HOG(), "texture": LBP(), "colour": ColorHistogram(4)}
for left_out in (None, *parts):
    features = CombinedFeatures([part for name, part in parts.items() if name != left_out])
    scores = cross_val_score(ImageClassifier(features), tiles, labels, **folds)
    print(
        f"  {'without ' + left_out if left_out else 'all':<16} {scores.mean():.0%} ± "
        f"{scores.std():.0%}"
    )

# A low training score is bias: more images will not help, better features will.
# A wide gap to the held-out score is variance: more images will.
print("Learning curves: images, training score, held-out score")
for title, features in [
    ("one pixel", TinyImage(1, normalize=False)),
    ("all", CombinedFeatures([*parts.values()])),
]:
    curve = learning_curve(
        ImageClassifier(features),
        tiles,
        labels,
        train_sizes=[0.1, 0.3, 1],
        shuffle=True,
        random_state=0,
        **folds,
    )
    for count, training, held_out in zip(*curve, strict=True):
        print(f"  {title:<10} {count:>4} {training.mean():>5.0%} {held_out.mean():>5.0%}")
