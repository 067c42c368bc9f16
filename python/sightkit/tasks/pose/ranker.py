"""A structured SVM for one template, by averaged stochastic subgradients (Ratliff, Bagnell and
Zinkevich 2007).

`Machine` tells objects from background, which a few well-placed parts suffice for. This ranks each
true placement above its rivals in the same image, which needs every part. Each example is seen
once, so none is kept.
"""

import numpy as np

from sightkit.tasks.scanning.examples import Columns, Examples
from sightkit.tasks.scanning.template import CHANNELS, CODES_PER_UNIT, Template

_SHARED = 0.5  # Of what one type learns, the share that goes to every type of its part.


class Ranker:
    def __init__(self, template: Template, rate: float) -> None:
        self.template, self._rate = template, rate / CODES_PER_UNIT**2
        self._columns = Columns(template)
        self._weights = self._columns.weights(template)
        self._mean, self._steps = self._weights.copy(), 0

    def step(self, examples: Examples) -> None:
        """Towards the positives, and away from their rivals."""
        change = self._columns.rows(examples).combine(
            np.where(examples.is_positive, self._rate, -self._rate)
        )
        sizes = self.template.types * self.template.sizes.prod(axis=1) * CHANNELS
        for own, types in zip(np.split(change, np.cumsum(sizes)), self.template.types):  # noqa: B905
            filters = own.reshape(types, -1)
            filters += _SHARED * filters.sum(axis=0)
        self._weights += change
        np.maximum(self._weights[:-1], self._columns.lower_bounds, out=self._weights[:-1])
        self.template = self._columns.template(self._weights)
        self._steps += 1
        self._mean += (self._weights - self._mean) * (2 / (self._steps + 1))

    def averaged(self) -> Template:
        """Over all steps, each weighted by its number."""
        return self._columns.template(self._mean)
