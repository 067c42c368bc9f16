"""Average precision of the lists that a search returns."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

from sightkit._base.checks import check_choice


def retrieval_average_precision(
    ranking: Iterable[Any],
    relevant: Iterable[Any],
    ignored: Iterable[Any] = (),
    protocol: str = "plain",
) -> float:
    """The mean precision at the relevant ids, where one not returned has 0. NaN if there are none.

    Parameters
    ----------
    ranking : ids or `Match`es, the best first
    relevant : ids
    ignored : ids
        Neither right nor wrong, such as the query itself.
    protocol : "plain" or "oxford"
        "oxford" averages the precision before and after each hit, as Oxford Buildings, Paris and
        Holidays do.
    """
    check_choice(protocol, "protocol", ["plain", "oxford"])
    skipped, ranked = set(_ids(ignored, "ignored")), _ids(ranking, "ranking")
    wanted = set(_ids(relevant, "relevant")) - skipped
    if len(set(ranked)) < len(ranked):
        raise ValueError("a ranking must not have an id twice")
    counted = (name for name in ranked if name not in skipped)
    places = [place for place, name in enumerate(counted) if name in wanted]
    total = sum((hits + 1) / (place + 1) for hits, place in enumerate(places))
    if protocol == "oxford":
        total = (total + sum(hits / place if place else 1 for hits, place in enumerate(places))) / 2
    return total / len(wanted) if wanted else math.nan


def retrieval_mean_average_precision(
    rankings: Sequence[Iterable[Any]],
    relevant: Sequence[Iterable[Any]],
    ignored: Sequence[Iterable[Any]] | None = None,
    protocol: str = "plain",
) -> float:
    """The mean of `retrieval_average_precision` over the queries that have a relevant id."""
    skipped = [()] * len(rankings) if ignored is None else ignored
    if not len(rankings) == len(relevant) == len(skipped):
        raise ValueError(
            f"each of the {len(rankings)} rankings needs its own relevant ids, and its own ignored "
            "ones if any are given"
        )
    queries = zip(rankings, relevant, skipped, strict=True)
    scores = [retrieval_average_precision(*query, protocol) for query in queries]
    if not (known := [score for score in scores if not math.isnan(score)]):
        raise ValueError("no query has a relevant id")
    return sum(known) / len(known)


def _ids(items: Any, name: str) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ValueError(f"{name} must be a collection of ids, not {items!r}")
    ids = (getattr(item, "id", item) for item in items)
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in ids]
