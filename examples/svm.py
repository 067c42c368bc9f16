"""Support vector machines: what C does to the margin, and what a kernel adds."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from sightkit import SVC, plot

points, labels = make_moons(120, noise=0.2, random_state=0)
new_points, new_labels = make_moons(1000, noise=0.2, random_state=1)

# A small C buys a wide margin with errors. A huge one bends the boundary around each stray point.
settings = [("linear", 1), ("rbf", 0.1), ("rbf", 10), ("rbf", 100_000)]
figure, axes = plt.subplots(2, 2, figsize=(11, 7), layout="constrained")
accuracies = []
for (kernel, C), ax in zip(settings, axes.flat, strict=True):
    model = SVC(kernel=kernel, C=C, gamma=1).fit(points, labels)
    accuracies.append(model.score(new_points, new_labels))
    print(
        f"{kernel:<6} C={C:<6} margin {model.margin_[0]:.3f}, {len(model.support_):>2} support "
        f"vectors, {model.score(points, labels):.0%} in training, {accuracies[-1]:.0%} in testing"
    )
    plot.boundary(model, points, labels, ax=ax).set_title(f"{kernel}, C = {C}")

figure.savefig("svm.png")
print("See svm.png")
