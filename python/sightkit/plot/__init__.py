"""Pictures of what models learned and found. They need Matplotlib, from the `all` extra.

Each function draws on `ax`, or else on a new figure, and returns the axes.
"""

from sightkit.plot.found import detections, poses
from sightkit.plot.learned import filters, springs

__all__ = ["detections", "filters", "poses", "springs"]
