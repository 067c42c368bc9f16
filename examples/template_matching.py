"""Template matching: slide one example over the image. It finds other sizes only if told to."""

import numpy as np
from skimage import data

from sightkit import match_template

image = data.coins()
coin = image[170:220, 75:130]

# The score is a correlation, so brightness and contrast do not matter.
best = match_template(image // 3 + 100, coin)
print(f"In a faded copy, the coin is at {best.box} with a score of {best.score:.2f}")

counts = []
for scales in ([1], np.geomspace(0.7, 1.4, 9)):
    counts.append(len(match_template(image, coin, scales).matches(min_score=0.7)))
    print(f"Scales tried: {len(scales)}. Coins found: {counts[-1]} of 24")
