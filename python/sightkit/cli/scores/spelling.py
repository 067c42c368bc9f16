"""The names in a test set, beside those that a model knows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sightkit.cli.output import note


def spelled_as(names: Iterable[str], classes: Sequence[str], fate: str) -> dict[str, str]:
    """A name that differs from one of `classes` in letter case only counts as that one."""
    folded = Counter(name.casefold() for name in classes)
    known = {name.casefold(): name for name in classes if folded[name.casefold()] == 1}
    spelling = {name: known.get(name.casefold(), name) for name in names}
    if unknown := sorted(set(spelling.values()) - set(classes)):
        note(f"warning: the model lacks these classes, so they {fate}: {', '.join(unknown)}")
    return spelling
