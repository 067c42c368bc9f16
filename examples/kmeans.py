"""k-means: paint a photograph with a few colours. Visual words are the same, for patches."""

import numpy as np
from PIL import Image
from skimage import data

from sightkit import KMeans

photograph = data.coffee()[::2, ::2]
colours = photograph.reshape(-1, 3)

paintings, errors = [], []
for count in (2, 4, 16):
    model = KMeans(count, random_state=0).fit(colours)
    paintings.append(model.cluster_centers_[model.labels_].reshape(photograph.shape))
    # The inertia is the sum of the squared errors. No round can raise it.
    errors.append(np.sqrt(model.inertia_history_ / colours.size))
    print(f"{count:>2} colours: the error falls from {errors[-1][0]:.1f} to {errors[-1][-1]:.1f}")

Image.fromarray(np.hstack([*paintings, photograph]).round().astype(np.uint8)).save("kmeans.png")
print("See kmeans.png")
