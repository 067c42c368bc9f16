"""Several labels for each image: as lists of tags, or as a matrix of 0 and 1."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sightkit._base.checks import check_names
from sightkit._base.rows import Ids


class Tagging(NamedTuple):
    form: str  # In which they were given: "tags" or "matrix".
    classes: NDArray[Any]
    matrix: Ids


def check_tags(labels: Any, count: int) -> Tagging | None:
    """`labels` is a list, or has a shape. None if there is one label for each image."""
    if isinstance(labels, list) and _looks_like_matrix(labels):
        labels = np.array(labels)
    elif isinstance(labels, list) or getattr(labels, "dtype", None) == np.dtype(object):
        labels = _arrays_as_lists(labels)
    if len(getattr(labels, "shape", ())) == 2 and labels.shape[1] > 1:
        form, matrix = "matrix", np.asarray(labels)
        classes = np.asarray(getattr(labels, "columns", range(matrix.shape[1])))
        if not np.isin(matrix, (0, 1)).all():
            raise ValueError("an array of images × tags must hold only 0 and 1")
    elif labels is not None and any(map(are_tags, labels)):
        if not all(map(are_tags, labels)):
            raise ValueError("give every image a list of tags, or every image one label")
        every = [tag for tags in labels for tag in tags]
        check_names(every, "tag")
        form, classes = "tags", np.unique(every)
        matrix = tag_matrix(labels, classes)
        if len(classes) < 2:
            raise ValueError("tagging needs at least two tags; for one, use two labels")
    else:
        return None
    if len(matrix) != count:
        raise ValueError(f"there are {count} samples but {len(matrix)} labels")
    return Tagging(form, classes, matrix.astype(np.int64))


def are_tags(label: Any) -> bool:
    return isinstance(label, list | tuple | set | frozenset)


def is_tagger(model: Any) -> bool:
    return getattr(model, "form_", "labels") != "labels"


def tag_matrix(tags: Sequence[Any], classes: NDArray[Any]) -> NDArray[np.bool_]:
    """Images × classes. Tags that are not among the classes are left out."""
    columns = {name: column for column, name in enumerate(classes.tolist())}
    matrix = np.zeros((len(tags), len(columns)), bool)
    for row, names in zip(matrix, tags, strict=True):
        row[[columns[name] for name in names if name in columns]] = True
    return matrix


def _arrays_as_lists(labels: Any) -> Any:
    """Parquet gives each cell of tags as an array. If all have one entry, they are labels."""
    if getattr(labels, "ndim", 1) == 1 and any(
        isinstance(one, np.ndarray) and one.size != 1 for one in labels
    ):
        return [one.tolist() if isinstance(one, np.ndarray) else one for one in labels]
    return labels


def _looks_like_matrix(rows: list[Any]) -> bool:
    """As lists of the tags 0 and 1, rows of one length would all say the same, or repeat a tag."""
    are_rows = all(isinstance(row, list | tuple | np.ndarray) for row in rows)
    if not are_rows or len({len(row) for row in rows}) != 1 or len(rows[0]) < 2:
        return False
    return all(value in (0, 1) for row in rows for value in row)
