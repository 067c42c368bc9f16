"""Pictures of what models learned and found. They need Matplotlib, from the `all` extra.

Each function draws on `ax`, or else on a new figure, and returns the axes.
"""

from sightkit.plot.boxes import missed, outcomes
from sightkit.plot.curves import precision_recall, tuning
from sightkit.plot.errors import confusion, mistakes
from sightkit.plot.found import detections, poses
from sightkit.plot.learned import filters, springs
from sightkit.plot.masks import overlay
from sightkit.plot.plane import boundary
from sightkit.plot.vocabulary import words

__all__ = [
    "boundary",
    "confusion",
    "detections",
    "filters",
    "missed",
    "mistakes",
    "outcomes",
    "overlay",
    "poses",
    "precision_recall",
    "springs",
    "tuning",
    "words",
]
