"""The SVM of one template, with its examples.

Negatives at one place of one image share a slack, and so a window that is mined twice, or with its
parts moved, does not count twice.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sightkit._base.rows import Doubles, Ids
from sightkit.tasks.scanning.examples import Columns, Examples
from sightkit.tasks.scanning.template import CHANNELS, CODES_PER_UNIT, Template

MARGIN = -1.3  # A negative that scores less has no effect, or will hardly get one.

_TOLERANCE, _MOST_ROUNDS = 0.01, 50
_DOUBT = 0.25  # The share of the positives that score less than a doubtful negative.


class Machine:
    """`costs` are those of a negative and a positive, and the negatives get `cache_bytes`."""

    def __init__(self, template: Template, costs: tuple[float, float], cache_bytes: float) -> None:
        self.template, self._costs, self.cache_bytes = template, np.array(costs), cache_bytes
        self._columns = Columns(template)
        self.capacity = max(1, int(cache_bytes // (template.sizes.prod(axis=1).sum() * CHANNELS)))
        self.examples: Examples | None = None
        self.has_negatives = False
        self.doubt = np.inf  # A negative that scores more may well be an object without a box.

    def restarted(self, template: Template, cost_share: float) -> Self:
        """A machine without examples, for another template."""
        return type(self)(template, tuple(cost_share * self._costs), self.cache_bytes)

    def update(self, new: Sequence[Examples], *, replaces_positives: bool = False) -> None:
        """Add examples, and learn from all. Then the easy negatives are dropped."""
        old, self.examples = self.examples, None
        if old is not None and replaces_positives:
            old = old.take(~old.is_positive)
        self.examples = examples = Examples.joined(new if old is None else [old, *new])
        del old
        is_positive = examples.is_positive
        self.has_negatives |= not is_positive.all()
        if is_positive.all() or not is_positive.any():
            return
        trainer = self._columns.rows(examples)
        weights, duals = self._solve(trainer, examples, np.ones(len(is_positive), bool))
        self.template, scores = self._columns.template(weights), trainer.scores(weights)
        self.doubt = float(np.quantile(scores[is_positive], _DOUBT))
        worth = np.where(is_positive, np.inf, scores + (duals > 0))
        count = min(np.count_nonzero(worth > MARGIN), is_positive.sum() + self.capacity)
        self.examples = examples._replace(duals=duals).take(np.sort(np.argsort(-worth)[:count]))

    def without(self, images: Ids) -> Template:
        """The template that the cached examples of the other images give, if they suffice."""
        if self.examples is None or (is_used := self._others(images)) is None:
            return self.template
        trainer = self._columns.rows(self.examples)
        return self._columns.template(self._solve(trainer, self.examples, is_used)[0])

    def remembers(self, images: Ids) -> bool:
        """Whether `without` gives a template that has learned from objects in these images."""
        if self.examples is None or self._others(images) is not None:
            return False
        return bool(np.isin(self.examples.images[self.examples.is_positive], images).any())

    def _others(self, images: Ids) -> NDArray[np.bool_] | None:
        """Which examples are from other images. None unless those are of both signs."""
        assert self.examples is not None
        is_other = ~np.isin(self.examples.images, images)
        return is_other if len(np.unique(self.examples.is_positive[is_other])) == 2 else None

    def _solve(
        self, trainer: Any, examples: Examples, is_used: NDArray[np.bool_]
    ) -> tuple[Doubles, Doubles]:
        is_positive = examples.is_positive
        keys = np.where(is_positive, -1 - np.arange(len(is_positive)), examples.keys)
        weights, duals, *_ = trainer.solve(
            np.where(is_positive, 1, -1).astype(np.int8)[None],
            self._costs[is_positive.astype(int)] * is_used / CODES_PER_UNIT**2,
            np.ones(1),
            examples.duals[None],
            False,
            False,
            _TOLERANCE,
            _MOST_ROUNDS,
            0,
            np.unique(keys, return_inverse=True)[1],
            self._columns.lower_bounds,
            False,
        )
        return weights[0], duals[0]
