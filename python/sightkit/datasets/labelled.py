"""What every reader of labels returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class LabelledImages:
    """Images with a label, or a list of tags, for each.

    Attributes
    ----------
    images : list of paths, or one array
    labels : list of str, or list of lists of str
    ignored : dict
        Why each other entry of the data set was left out.
    groups : list of str, or None
        Images of one group, such as one specimen, belong on one side of a split.
    unsure : list of lists of str, or None
        Tags that count as neither right nor wrong, such as VOC's difficult objects.
    source : str
        Which part of which data set this is, if the reader had to choose.
    """

    images: Any = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    ignored: dict[Path, str] = field(default_factory=dict)
    groups: list[str] | None = None
    unsure: list[list[str]] | None = None
    source: str = ""
