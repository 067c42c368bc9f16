"""Segmentation from scribbles: classify superpixels, and let similar neighbours agree."""

import numpy as np
from PIL import Image
from skimage import color, data

from sightkit import Segmenter

image = data.coins()

strokes = np.full(image.shape, 255, np.uint8)  # 255 is "no label".
strokes[[12, 88, 160, 230], 10:370] = 0  # The table.
strokes[52, 35:55] = strokes[125, 195:215] = strokes[265, 230:255] = 1  # Three coins.
print(f"{np.mean(strokes != 255):.1%} of the pixels are labelled")

model = Segmenter().fit([image], [strokes])
(labels,) = model.predict([image])
print(f"With superpixels of {model.region_size_} pixels, {labels.mean():.0%} of it is coin")

overlay = color.label2rgb(labels, image, saturation=0)
Image.fromarray((255 * overlay).astype(np.uint8)).save("segmentation.png")
print("See segmentation.png")
