"""What all detectors share: the checks of their training data, and the search of an image."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.boxes import Detections, box_areas
from sightkit._base.checks import Seed, check_number, check_seed
from sightkit._base.estimators import Estimator
from sightkit._base.fitted import check_floats, check_indices, check_shape
from sightkit._base.parallel import Portable, map_items
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Doubles, Ids
from sightkit.io.images import Images, Pixels, check_images, read_image
from sightkit.tasks.detect import shapes
from sightkit.tasks.detect.scenes import Scene, check_scenes
from sightkit.tasks.detect.shapes import SMALLEST_SIZE
from sightkit.tasks.scanning.scanner import Scanner
from sightkit.tasks.scanning.template import Template

LOWEST_SCORE = 0.002  # What `min_score=None` goes down to.
MAX_OVERLAP, MAX_COVER = 0.35, 0.6  # Of suppression.
_FILLED = 0.9  # Of an image's area.
NO_USABLE_BOX = (
    f"no box is usable: each is under {SMALLEST_SIZE} pixels long, far too thin, "
    "or more than half outside its image"
)


class Detector(Estimator):
    min_size: float | None
    mirror: bool
    random_state: Seed
    verbose: bool
    _per_octave = 8

    classes_: NDArray[Any]
    templates_: list[dict[str, Any]]
    template_classes_: Ids
    min_sizes_: Doubles
    sigmoids_: Doubles
    n_boxes_: int
    n_skipped_: int

    def fit(
        self,
        images: Images,
        boxes: Sequence[ArrayLike],
        labels: Sequence[Any] | None = None,
        *,
        ignore: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Learn from the boxes of each image. All else in the images is background.

        Parameters
        ----------
        images : sequence of images
        boxes : sequence of arrays, each n × 4
            (x0, y0, x1, y1). An image may have none.
        labels : sequence, optional
            For each image, a label for each box, or one for all of them. The default is "object".
        ignore : sequence of arrays, optional
            For each image, boxes that are neither an object nor background, such as crowds.
        """
        self._forget()
        try:
            self._least_size()
            self.classes_, scenes = check_scenes(images, boxes, labels, ignore)
            if all(map(_is_filled, scenes)):
                raise ValueError(
                    "every image is filled by its box, so there is no background to tell objects "
                    "from: add images without objects, or give whole scenes"
                )
            given = sum(len(scene.boxes) for scene in scenes)
            self.min_sizes_ = shapes.least_sizes(scenes, len(self.classes_))
            with showing_progress(self.verbose):
                used = self._fit(scenes, check_seed(self.random_state))
        except BaseException:
            self._forget()
            raise
        self.n_boxes_, self.n_skipped_ = used, given - used
        if missing := np.delete(self.classes_, self.template_classes_).tolist():
            warnings.warn(
                f"these classes have no usable box and are never found: {missing}", stacklevel=2
            )
        self._mark_fitted()
        return self

    def predict(self, images: Images, min_score: float | None = 0.5) -> list[Detections]:
        """What is found in each image, best first.

        `min_score=None` also keeps the low scorers that average precision needs.
        """
        self._scanner()
        least = LOWEST_SCORE if min_score is None else check_number(min_score, "min_score", 0)
        if least > 1:
            raise ValueError(f"min_score must be from 0 to 1, not {min_score!r}")

        def detect(image: Any) -> Detections:
            return self._detect(self._scanner(), read_image(image), max(least, LOWEST_SCORE))

        with showing_progress(self.verbose):
            return list(map_items(Portable(lambda: detect), check_images(images), "Detecting"))

    def _fit(self, scenes: list[Scene], generator: np.random.Generator) -> int:
        """Returns the number of boxes used."""
        raise NotImplementedError

    def _detect(self, scanner: Scanner, pixels: Pixels, min_score: float) -> Detections:
        raise NotImplementedError

    def _least_size(self) -> float | None:
        return (
            None
            if self.min_size is None
            else check_number(self.min_size, "min_size", SMALLEST_SIZE)
        )

    def _least_sizes(self) -> Doubles:
        """For each class."""
        size = self._least_size()
        return self.min_sizes_ if size is None else np.full(len(self.classes_), size)

    def _derive(self) -> dict[Any, Scanner]:
        """The scanner, under the `min_size` and `mirror` that it is for. Those may change."""
        count = len(self.classes_)
        check_shape(self.classes_, "classes_", count)
        check_indices(
            self.template_classes_, "template_classes_", len(self.templates_), below=count
        )
        check_floats(self.sigmoids_, "sigmoids_", count, 2)
        check_floats(self.sigmoids_[:, 0], "the slopes of sigmoids_", count, above=0)
        check_floats(self.min_sizes_, "min_sizes_", count, above=SMALLEST_SIZE - 1)
        return {(self._least_size(), bool(self.mirror)): self._new_scanner()}

    def _new_scanner(self) -> Scanner:
        return self._scanner_of([Template(**fields) for fields in self.templates_])

    def _scanner_of(self, templates: Sequence[Template]) -> Scanner:
        sizes = self._least_sizes()[self.template_classes_]
        return Scanner(
            templates, shapes.least_cells(templates, sizes), self._per_octave, bool(self.mirror)
        )

    def _scanner(self) -> Scanner:
        scanners: dict[Any, Scanner] = self._derived()
        settings = self._least_size(), bool(self.mirror)
        if (scanner := scanners.get(settings)) is None:
            scanners.clear()
            scanner = scanners[settings] = self._new_scanner()
        return scanner


def _is_filled(scene: Scene) -> bool:
    pixels = read_image(scene.image)
    largest = box_areas(clipped(scene.boxes, pixels)).max(initial=0)
    return bool(largest >= _FILLED * pixels.shape[0] * pixels.shape[1])


def clipped(boxes: Doubles, pixels: Pixels) -> Doubles:
    height, width = pixels.shape[:2]
    return boxes.clip(0, (width, height, width, height))


def is_visible(boxes: Doubles, pixels: Pixels) -> NDArray[np.bool_]:
    """Whether half of each box or more lies in the image."""
    return 2 * box_areas(clipped(boxes, pixels)) >= box_areas(boxes)
