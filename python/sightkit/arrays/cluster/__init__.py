"""k-means and Gaussian mixtures. cpp/sightkit/cluster describes the algorithms."""
