"""An index of images, to find those that show the same thing as a query."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sightkit._base.checks import Seed, check_seed, check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.parallel import map_items
from sightkit._base.progress import showing_progress
from sightkit._base.rows import Rows
from sightkit.features.local import Extractor, LocalFeatures
from sightkit.io.images import check_images
from sightkit.tasks.retrieve import search
from sightkit.tasks.retrieve.catalogue import Catalogue, Id, check_ids
from sightkit.tasks.retrieve.keypoints import (
    UNPLACED,
    Keypoints,
    check_box,
    check_extractor,
    find_keypoints,
)
from sightkit.tasks.retrieve.match import BELIEVED, Match, check_min_score, fit_options
from sightkit.tasks.retrieve.quantizer import Entry, Quantizer, learn_words, words_for

Result = TypeVar("Result")
OnError = Callable[[OSError], object] | None

_IMAGES_SAMPLED = 256  # At a time: more are read while they hold too few descriptors.
_MOST_SAMPLES_PER_WORD = 24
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
    """

    vocabulary_: Rows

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
        generator, extractor = check_seed(self.random_state), check_extractor(self.features)
        found: dict[int, Keypoints | None] = {}
        with showing_progress(self.verbose):
            words = self.vocabulary
            if words is None:
                found = self._sample(items, generator, on_error)
                words = self._learn(found, len(items), generator)
            elif self.n_words is not None:
                raise ValueError("give n_words or a vocabulary, not both")
            quantizer = Quantizer.around(np.array(words), generator)
            entries = {i: each and quantizer(each) for i, each in found.items()}
            found.clear()
            rest = [i for i in range(len(items)) if i not in entries]
            enter = partial(_enter, extractor, quantizer)
            entered = _map(enter, [items[i] for i in rest], on_error)
            entries.update(zip(rest, entered, strict=True))
        catalogue = Catalogue.empty(len(quantizer.words))
        catalogue.add(names, [entries.pop(i) for i in range(len(items))])
        catalogue.snapshot()
        self._forget()
        self.vocabulary_, self.directions_ = quantizer.words, quantizer.directions
        self._catalogue = catalogue
        self._mark_fitted()
        self._cache.append(quantizer)
        return self

    def add(self, images: Any, ids: Any = None, *, on_error: OnError = None) -> list[Id]:
        """Index more images under the same vocabulary, and return their ids.

        The arguments are those of `fit`. Default ids go on counting, and none is used twice. If an
        error is raised, nothing is added.
        """
        enter = partial(_enter, check_extractor(self.features), self._derived())
        items, names = self._check_items(images, ids)
        self._catalogue.check_new(names or ())
        with showing_progress(self.verbose):
            return self._catalogue.add(names, _map(enter, items, on_error))

    def remove(self, ids: Any) -> None:
        """Take out the image with this id, or those with these ids."""
        self._contents.remove(check_ids(ids))

    def rename(self, ids: Mapping[Any, Any]) -> None:
        """Change ids, from each key to its value."""
        self._contents.rename(dict(zip(check_ids(ids), check_ids(ids.values()), strict=True)))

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
        if (verify and not index.is_placed) or ((verify or box is not None) and found.size == UNPLACED):
            raise ValueError(
                "bare descriptors have no positions to verify or to put in a box: give "
                "LocalFeatures(descriptors, xy, image_size) throughout, or verify=False"
            )
        whole = np.array([0, 0, *found.size])
        if window is not None:
            window = window.clip(0, np.tile(found.size, 2))
            if len(found.frames) and not (window[:2] < window[2:]).all():
                raise ValueError(f"box {box!r} holds nothing of the {whole[2]:g}×{whole[3]:g} image")
            found = found.within(window)
        query = quantizer(found, search.WORDS_EACH)
        if not verify:
            return search.rank(index, query, k)
        fits = search.verified(index, query, max(count, k), options)
        if expand:
            fits = search.expanded(index, query, fits, max(count, k), options)
        return search.as_matches(index, fits, whole if window is None else window, k, least)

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
        return Quantizer(self.vocabulary_, self.directions_)

    def _check_items(self, images: Any, ids: Any) -> tuple[Sequence[Any], list[Id] | None]:
        if isinstance(images, LocalFeatures) or (isinstance(images, np.ndarray) and images.ndim == 2):
            raise ValueError("give a sequence with an item for each image: put a single one in a list")
        items = check_images(images if self.features is not None else list(images))
        names = None if ids is None else check_ids(ids)
        if names is not None and len(names) != len(items):
            raise ValueError(f"there are {len(items)} images but {len(names)} ids")
        return items, names

    def _check_verification(self) -> tuple[int, Any]:
        options = fit_options(self.model, self.tolerance, _ATTEMPTS)
        return check_whole(self.shortlist, "shortlist", 1), options

    def _words_wanted(self, features: float) -> int:
        return words_for(features) if self.n_words is None else check_whole(self.n_words, "n_words", 1)

    def _sample(
        self, items: Sequence[Any], generator: np.random.Generator, on_error: OnError
    ) -> dict[int, Keypoints | None]:
        """The keypoints of enough random images, by position. Only these are ever held at once."""
        find, order = partial(find_keypoints, check_extractor(self.features)), generator.permutation(len(items))
        found: dict[int, Keypoints | None] = {}
        held = 0
        while len(found) < len(items) and held < _MOST_SAMPLES_PER_WORD * self._words_wanted(held * len(items) / max(len(found), 1)):
            wave = order[len(found) :][:_IMAGES_SAMPLED].tolist()
            found.update(zip(wave, _map(find, [items[i] for i in wave], on_error), strict=True))
            held = sum(len(each.frames) for each in found.values() if each)
        return found

    def _learn(
        self, found: dict[int, Keypoints | None], count: int, generator: np.random.Generator
    ) -> Rows:
        parts = [each.descriptors for each in found.values() if each and len(each.frames)]
        if not parts:
            raise ValueError("no image has any features: they are all flat, tiny or unreadable")
        if len(widths := {part.shape[1] for part in parts}) > 1:
            raise ValueError(f"descriptors must all have one length, not {sorted(widths)}")
        # Copies of an image would make words of single descriptors.
        sample = np.concatenate(list({part.tobytes(): part for part in parts}.values()))
        words = min(self._words_wanted(len(sample) * count / len(found)), len(sample))
        if len(sample) > _MOST_SAMPLES_PER_WORD * words:
            sample = sample[generator.choice(len(sample), _MOST_SAMPLES_PER_WORD * words, False)]
        return learn_words(sample, words, generator)


def _enter(extractor: Extractor | None, quantizer: Quantizer, item: Any) -> Entry:
    return quantizer(find_keypoints(extractor, item))


def _or_error(function: Callable[[Any], Result], item: Any) -> Result | OSError:
    try:
        return function(item)
    except OSError as error:
        return error.with_traceback(None)


def _map(
    function: Callable[[Any], Result], items: Sequence[Any], on_error: OnError
) -> list[Result | None]:
    """None stands for a file that could not be read."""
    if on_error is None:
        return list(map_items(function, items, "Indexing images"))
    results: list[Result | None] = []
    for result in map_items(partial(_or_error, function), items, "Indexing images"):
        if isinstance(result, OSError):
            on_error(result)
        results.append(None if isinstance(result, OSError) else result)
    return results
