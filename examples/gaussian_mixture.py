"""A Gaussian mixture: soft clusters with their own spreads, and a way to choose how many."""

from sklearn.datasets import make_blobs

from sightkit import GaussianMixture

centres = [(0, 0), (6, 0), (3, 8)]
points, _ = make_blobs(900, centers=centres, cluster_std=[0.5, 1.5, 1], random_state=0)

# The likelihood grows with every component, so BIC charges for each.
models = [GaussianMixture(count, random_state=0).fit(points) for count in range(1, 7)]
for model in models:
    likelihood, bic = model.score(points), model.bic(points)
    print(f"{model.n_components} components: log-likelihood {likelihood:.3f}, BIC {bic:.0f}")
best = min(models, key=lambda model: model.bic(points))

# k-means would give this point to the nearest centre, (0, 0). The wide cluster is likelier.
(shares,) = best.predict_proba([(2.5, 0)])
for mean, variances, share in zip(best.means_, best.covariances_, shares, strict=True):
    print(f"Centre {mean.round(1)}, deviation {(variances**0.5).round(1)}: {share:.0%} of (2.5, 0)")
