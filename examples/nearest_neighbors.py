"""Nearest neighbours: no training, and all depends on the distance and on k.

The data is scikit-learn's 1,797 digits of 8 × 8 pixels.
"""

from sklearn.datasets import load_digits

from sightkit import KNeighborsClassifier

pixels, digits = load_digits(return_X_y=True)
train, test = slice(0, 900), slice(900, None)

# Leaving one sample out at a time costs only one search, for all k together.
scores = KNeighborsClassifier().fit(pixels[train], digits[train]).score_each_k(15)
k = int(scores.argmax()) + 1
print(f"The best k is {k}: {scores.max():.1%} right, against {scores[-1]:.1%} at 15")

# Chebyshev looks at only one pixel, the most different. Tangent distance forgives small warps.
accuracies = {}
for metric in ("chebyshev", "manhattan", "euclidean", "cosine", "tangent"):
    model = KNeighborsClassifier(k, metric=metric).fit(pixels[train], digits[train])
    accuracies[metric] = model.score(pixels[test], digits[test])
    print(f"{metric:<10} {accuracies[metric]:.1%}")
