"""What every extractor of local features returns."""

from dataclasses import dataclass
from typing import Protocol

from sightkit._base.rows import Floats, Rows
from sightkit.io.images import ImageSource


@dataclass(frozen=True, eq=False)
class LocalFeatures:
    """The descriptors of one image.

    Attributes
    ----------
    descriptors : array, n × length
    xy : array, n × 2
        The centre of each patch. The first pixel covers [0, 1) × [0, 1).
    image_size : (width, height)
    """

    descriptors: Rows
    xy: Floats
    image_size: tuple[float, float]

    def __len__(self) -> int:
        return len(self.descriptors)


class Extractor(Protocol):
    def extract(self, image: ImageSource) -> LocalFeatures: ...
