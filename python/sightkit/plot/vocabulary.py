"""Visual words, as the patches that are most like them."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from sightkit._base.checks import check_whole
from sightkit.encoders.examples import find_encoder, word_examples
from sightkit.io.images import Images, check_images
from sightkit.plot.tiles import SIDE, Tile, draw_tiles, spread, zoomed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_IMAGES_SEARCHED = 40
_ACROSS, _GAP = 3, 3
_CONTRAST, _MOST_GAIN = 50, 4  # A standard deviation in grey levels, and a factor.


def words(model: Any, images: Images, *, count: int = 18, ax: "Axes | None" = None) -> "Axes":
    """Words from the commonest to the rarest, each as its nearest patches in nine images.

    `model` is a fitted `BagOfWords`, `VLAD` or `FisherVector`, or an `ImageClassifier` with one.
    At most 40 of the images are searched.
    """
    return draw_tiles(word_tiles(model, images, count), ax)


def word_tiles(model: Any, images: Images, count: int) -> list[Tile]:
    items, count = check_images(images), check_whole(count, "count", 1)
    if (encoder := find_encoder(model)) is None:
        raise ValueError(
            f"this {type(model).__name__} has no visual words of images; give a fitted BagOfWords, "
            "VLAD or FisherVector, or a classifier that has one"
        )
    found = word_examples(encoder, [items[i] for i in spread(len(items), _IMAGES_SEARCHED)])
    totals, patches = Counter[int](), defaultdict(list)
    for number, own in enumerate(found):
        for word, times, distance, box in zip(
            *(column.tolist() for column in own[1:]), strict=True
        ):
            totals[word] += times
            patches[word].append((distance, number, box))
    enough = min(_ACROSS**2, max(map(len, patches.values()), default=0))
    ranked = [word for word, _ in totals.most_common() if len(patches[word]) >= enough]
    tiles, step = [], SIDE // _ACROSS
    for word in (ranked[i] for i in spread(len(ranked), count)):
        picture = Image.new("RGB", (SIDE - _GAP, SIDE - _GAP), "white")
        for place, (_, number, box) in enumerate(sorted(patches[word])[: _ACROSS**2]):
            corner = (step * (place % _ACROSS), step * (place // _ACROSS))
            picture.paste(_stretched(zoomed(found[number].pixels, box, step - _GAP)), corner)
        tiles.append(Tile(picture, [f"Word {word}: {totals[word] / totals.total():.2%}"]))
    return tiles


def _stretched(patch: Image.Image) -> Image.Image:
    """Descriptors mostly ignore contrast, so a faint patch would hide what it has in common."""
    values = np.asarray(patch, float)
    mean = values.mean(axis=(0, 1))
    gain = max(1, _CONTRAST / max((values - mean).std(), _CONTRAST / _MOST_GAIN))
    return Image.fromarray((mean + gain * (values - mean)).clip(0, 255).astype(np.uint8))
