"""From images to a vocabulary and the entries of an index."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sightkit._base.parallel import Portable, map_items
from sightkit._base.rows import Rows
from sightkit.features.local import Extractor
from sightkit.tasks.retrieve.keypoints import Keypoints, find_keypoints
from sightkit.tasks.retrieve.quantizer import Entry, Quantizer, learn_words, words_for

Result = TypeVar("Result")
OnError = Callable[[OSError], object] | None
Sample = dict[int, Keypoints | None]  # By position. None stands for an unreadable file.

_IMAGES_SAMPLED = 256  # At a time: more are read while they hold too few descriptors.
_MOST_SAMPLES_PER_WORD = 24


class Builder:
    """Only the sample for the vocabulary ever has its descriptors in memory all at once."""

    def __init__(
        self, extractor: Extractor | None, items: Sequence[Any], on_error: OnError
    ) -> None:
        self._extractor, self._items, self._on_error = extractor, items, on_error
        self._sample: Sample = {}

    def learn(self, n_words: int | None, generator: np.random.Generator) -> Rows:
        self._draw_sample(n_words, generator)
        parts = [each.descriptors for each in self._sample.values() if each and len(each.frames)]
        if not parts:
            raise ValueError("no image has any features: they are all flat, tiny or unreadable")
        if len(widths := {part.shape[1] for part in parts}) > 1:
            raise ValueError(f"descriptors must all have one length, not {sorted(widths)}")
        # Copies of an image would make words of single descriptors.
        rows = np.concatenate(list({part.tobytes(): part for part in parts}.values()))
        if n_words is not None and n_words > len(rows):
            raise ValueError(
                f"{n_words:,} words need as many features, but there are {len(rows):,}"
            )
        words = n_words or min(self._suitable_words(len(rows)), len(rows))
        if len(rows) > (most := _MOST_SAMPLES_PER_WORD * words):
            rows = rows[generator.choice(len(rows), most, replace=False)]
        return learn_words(rows, words, generator)

    def entries(self, quantizer: Quantizer) -> list[Entry | None]:
        """One for each item, or None for a file that could not be read."""
        held = {place: found for place, found in self._sample.items() if found}
        rest = [place for place in range(len(self._items)) if place not in self._sample]
        quantized = map_items(quantizer, list(held.values()), "Finding words")
        entries: dict[int, Entry | None] = dict(zip(held, quantized, strict=True))
        held.clear()
        self._sample.clear()
        entries |= self._map(partial(_enter, self._extractor, quantizer), rest, "Indexing images")
        return [entries.get(place) for place in range(len(self._items))]

    def _suitable_words(self, sampled_features: int) -> int:
        return words_for(sampled_features * len(self._items) / len(self._sample))

    def _draw_sample(self, n_words: int | None, generator: np.random.Generator) -> None:
        order = generator.permutation(len(self._items)).tolist()
        for first in range(0, len(order), _IMAGES_SAMPLED):
            wave = order[first : first + _IMAGES_SAMPLED]
            find = partial(find_keypoints, self._extractor)
            self._sample |= self._map(find, wave, "Finding keypoints")
            held = sum(len(each.frames) for each in self._sample.values() if each)
            if held >= _MOST_SAMPLES_PER_WORD * (n_words or self._suitable_words(held)):
                break

    def _map(
        self, function: Callable[[Any], Result], places: list[int], label: str
    ) -> dict[int, Result | None]:
        items = [self._items[place] for place in places]
        lenient = function if self._on_error is None else partial(_or_none, function)
        results = dict(zip(places, map_items(Portable(lambda: lenient), items, label), strict=True))
        for place, result in results.items():
            if result is None and self._on_error:
                try:  # Here again, since a worker of a cluster may only have lacked the file.
                    results[place] = function(self._items[place])
                except OSError as error:
                    self._on_error(error)
        return results


def _enter(extractor: Extractor | None, quantizer: Quantizer, item: Any) -> Entry:
    return quantizer(find_keypoints(extractor, item))


def _or_none(function: Callable[[Any], Result], item: Any) -> Result | None:
    try:
        return function(item)
    except OSError:
        return None
