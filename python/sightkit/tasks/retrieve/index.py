"""An index of images, to find those that show the same thing as a query."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import Seed, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Doubles, Ids, Rows
from sightkit.features.local import Extractor, LocalFeatures
from sightkit.io.images import check_images
from sightkit.tasks.retrieve import search
from sightkit.tasks.retrieve.building import Builder, OnError
from sightkit.tasks.retrieve.catalogue import Catalogue, Id, check_ids
from sightkit.tasks.retrieve.keypoints import UNPLACED, check_box, check_extractor, find_keypoints
from sightkit.tasks.retrieve.match import BELIEVED, Match, check_min_score, fit_options
from sightkit.tasks.retrieve.quantizer import Quantizer

_ATTEMPTS = 2


class ImageIndex(Estimator):
    """Finds the images that show the same object or place as a query. See docs/retrieve.md.

    Any number of threads may search, add and remove at once.

    Parameters
    ----------
    features : "auto", extractor or None
        "auto" is `KeypointSIFT()`. `LocalFeatures` may stand for any image. With None, every item
        is those, or a bare matrix of descriptors, which can be ranked but not verified.
    n_words : int or None
        The size of the vocabulary. None suits it to the number of features.
    vocabulary : array, words × length, optional
        Words that were learned elsewhere, such as another index's `vocabulary_`.
    shortlist : int
        How many of the best-ranked images are verified, or `k` if that is more.
    model : "homography", "affine" or "similarity"
    tolerance : float
        How far an inlier may lie off the map, as a share of an image's longer side.
    random_state : int, generator or None
    verbose : bool

    Attributes
    ----------
    ids_ : list
    vocabulary_ : array, words × length
    n_stored_ : int
        The features of all the images.
    folder_ : str
        Only if `sightkit index` made it: the folder below which the ids are paths.
    """

    vocabulary_: Rows
    folder_: str
    stamps_: Ids  # For each file of that folder, a digest of its name and one of its state.

    def __init__(
        self,
        features: Extractor | str | None = "auto",
        *,
        n_words: int | None = None,
        vocabulary: ArrayLike | None = None,
        shortlist: int = 32,
        model: str = "homography",
        tolerance: float = 0.006,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.n_words = n_words
        self.vocabulary = vocabulary
        self.shortlist = shortlist
        self.model = model
        self.tolerance = tolerance
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Any, ids: Any = None, *, on_error: OnError = None) -> Self:
        """Learn a vocabulary from the images, and index them.

        Parameters
        ----------
        images : sequence of images
        ids : sequence of str, path or int, optional
            By default each image's position.
        on_error : function, optional
            It is called with the error of each file that cannot be read, and the file is left out.
        """
        items, names = self._check_items(images, ids)
        self._check_verification()
        n_words = None if self.n_words is None else check_whole(self.n_words, "n_words", 1)
        if n_words is not None and self.vocabulary is not None:
            raise ValueError("give n_words or a vocabulary, not both")
        generator = check_seed(self.random_state)
        builder = Builder(check_extractor(self.features), items, on_error)
        with showing_progress(self.verbose):
            words = (
                builder.learn(n_words, generator) if self.vocabulary is None else self.vocabulary
            )
            quantizer = Quantizer.around(np.array(words), generator)
            catalogue = Catalogue.empty(len(quantizer.words))
            catalogue.add(names, builder.entries(quantizer))
        catalogue.snapshot()
        self._forget()
        self.vocabulary_, self.directions_ = quantizer.words, quantizer.directions
        self._catalogue = catalogue
        self._mark_fitted()
        self._cache.append(quantizer)
        return self

    def add(self, images: Any, ids: Any = None, *, on_error: OnError = None) -> list[Id]:
        """Index more images under the same vocabulary, and return their ids.

        The arguments are those of `fit`. Default ids go on counting, past any in use. If an
        error is raised, nothing is added.
        """
        quantizer, (items, names) = self._derived(), self._check_items(images, ids)
        self._catalogue.check_new(names or ())
        builder = Builder(check_extractor(self.features), items, on_error)
        with showing_progress(self.verbose):
            return self._catalogue.add(names, builder.entries(quantizer))

    def remove(self, ids: Any) -> None:
        """Take out the image with this id, or those with these ids."""
        self._contents.remove(check_ids(ids))

    def search(
        self,
        image: Any,
        k: int = 10,
        *,
        box: ArrayLike | None = None,
        min_score: float | None = BELIEVED,
        verify: bool = True,
        expand: bool = False,
    ) -> list[Match]:
        """Up to `k` images that show the same thing, the best first. Often there are none.

        Parameters
        ----------
        image : image or LocalFeatures
        k : int
        box : (x0, y0, x1, y1), optional
            Look only for what this part of the query shows.
        min_score : float or None
            None keeps the images that are not believed too, as average precision needs.
        verify : bool
            False gives the raw ranking by cosine similarity, to which `min_score` does not apply.
        expand : bool
            Also find the images that match what the best matches show of the object. They follow
            those that match the query itself.
        """
        quantizer, k, least = self._derived(), check_whole(k, "k", 1), check_min_score(min_score)
        count, options = self._check_verification()
        if expand and not verify:
            raise ValueError("expand=True builds on verified matches, so it needs verify=True")
        window = None if box is None else check_box(box)
        found = find_keypoints(check_extractor(self.features), image)
        index = self._catalogue.snapshot()
        needs_places = verify or window is not None
        if (verify and not index.is_placed) or (needs_places and found.size == UNPLACED):
            raise ValueError(
                "bare descriptors have no positions to verify or to put in a box: give "
                "LocalFeatures(descriptors, xy, image_size) throughout, or verify=False"
            )
        if not len(found.frames):
            return []
        if window is None:
            window = np.array([0, 0, *found.size])
        else:
            window = _clipped(window, *found.size)
            found = found.within(window)
        query = quantizer(found, search.WORDS_EACH)
        if not verify:
            return search.rank(index, query, k)
        fits = search.verified(index, query, max(count, k), options)
        if expand:
            fits = search.expanded(index, query, fits, max(count, k), options)
        return search.as_matches(index, fits, window, k, least)

    @property
    def ids_(self) -> list[Id]:
        return self._contents.ids()

    @property
    def n_stored_(self) -> int:
        return len(self._contents.snapshot().arrays["images"])

    @property
    def contents_(self) -> dict[str, Any]:
        """The ids and the inverted file, as a saved model holds them."""
        return self._contents.state()

    @contents_.setter
    def contents_(self, state: dict[str, Any]) -> None:
        self._catalogue = Catalogue(**state)

    def __len__(self) -> int:
        return len(self._contents)

    def __contains__(self, name: object) -> bool:
        return check_ids([name])[0] in self._contents

    def __bool__(self) -> bool:
        return True  # As for any estimator, fitted or not.

    @property
    def _contents(self) -> Catalogue:
        _ = self._cache
        return self._catalogue

    def _fitted_attributes(self) -> dict[str, Any]:
        fitted = super()._fitted_attributes()
        return fitted and fitted | {"contents_": self.contents_}

    def _derive(self) -> Quantizer:
        if len(self._catalogue.snapshot().arrays["weights"]) != len(self.vocabulary_):
            raise ValueError("the inverted file has other words than the vocabulary")
        if hasattr(self, "folder_") and not (
            isinstance(self.folder_, str) and self.stamps_.shape[1:] == (2,)
        ):
            raise ValueError("the folder's files are not described")
        return Quantizer(self.vocabulary_, self.directions_)

    def _check_items(self, images: Any, ids: Any) -> tuple[Sequence[Any], list[Id] | None]:
        if isinstance(images, LocalFeatures) or (
            isinstance(images, np.ndarray) and images.ndim == 2
        ):
            raise ValueError(
                "give a sequence with an item for each image: put a single one in a list"
            )
        is_stack = self.features is None and isinstance(images, np.ndarray)
        items = check_images(list(images) if is_stack else images)
        if isinstance(ids, set | frozenset):
            raise ValueError("ids must be in the order of the images, which a set does not keep")
        names = None if ids is None else check_ids(ids)
        if names is not None and len(names) != len(items):
            raise ValueError(f"there are {len(items)} images but {len(names)} ids")
        return items, names

    def _check_verification(self) -> tuple[int, Any]:
        options = fit_options(self.model, self.tolerance, _ATTEMPTS)
        return check_whole(self.shortlist, "shortlist", 1), options


def _clipped(box: Doubles, width: float, height: float) -> Doubles:
    clipped: Doubles = box.clip(0, [width, height] * 2)
    if not (clipped[:2] < clipped[2:]).all():
        raise ValueError(f"the box {box.tolist()} holds nothing of the {width:g}×{height:g} image")
    return clipped
