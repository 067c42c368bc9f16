"""Saved models: one safetensors file of plain arrays, described by JSON. See docs/files.md."""

import json
import os
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sightkit._base.estimators import Estimator
from sightkit.io import sklearn_models
from sightkit.io.atomic import replacing

FORMAT_VERSION = 1

_MOST_CHARACTERS = 1 << 28  # In an array of text, where each entry is as long as the longest.
_BYTES = {"8": 1, "16": 2, "32": 4, "64": 8}
# Estimators that only occur inside others.
_PARTS = {
    "FeatureScaler": "sightkit.tasks.scaling",
    "PerLabel": "sightkit.tasks.per_label",
    "TagsByNeighbors": "sightkit.tasks.per_label",
    "RegionFeatures": "sightkit.tasks.segment.features",
}
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_Arrays = dict[str, NDArray[Any]]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a sightkit model to one file. If that fails, an earlier file stays as it was."""
    if not _can_save(model):
        raise ValueError(_refusal(model, "model"))
    arrays: _Arrays = {}
    metadata = {
        "format": "sightkit",
        "format_version": str(FORMAT_VERSION),
        "model": json.dumps(_describe(model, "model", arrays)),
    }
    with replacing(path) as temporary:
        try:
            save_file(arrays, temporary, metadata)
        except SafetensorError as error:
            raise OSError(f"cannot write {os.fspath(path)}: {error}") from None


def load(path: str | os.PathLike[str], *, mmap: bool = False) -> Any:
    """Read a model that `save` wrote. No code that the file names is run.

    With `mmap`, its arrays stay in the file, read-only, and processes that load it share them.
    `save` may replace the file meanwhile, but nothing may write into it.
    """
    name = os.fspath(path)
    with open(path, "rb"):  # noqa: PTH123 - It names the file and the cause, unlike safetensors.
        pass
    try:
        with safe_open(name, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = (
                _map_arrays(name)
                if mmap
                else {key: file.get_tensor(key) for key in file.offset_keys()}
            )
    except (SafetensorError, TypeError, KeyError) as error:
        raise ValueError(f"{name} is not a sightkit model, or is damaged: {error}") from None
    if metadata.get("format") != "sightkit":
        raise ValueError(f"{name} is a safetensors file, but not a sightkit model")
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise ValueError(
            f"{name} has format version {version}, and this sightkit reads version "
            f"{FORMAT_VERSION}; upgrade sightkit"
        )
    try:
        model = _rebuild(json.loads(metadata["model"]), arrays)
        if not _can_save(model):
            raise ValueError("it holds no estimator")
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} is damaged: {cause}") from None
    return model


def _map_arrays(name: str) -> _Arrays:
    """For a file that safetensors has checked. Its own NumPy reader always copies."""
    content = np.memmap(name, np.uint8, "r")
    start = 8 + int.from_bytes(content[:8], "little")
    entries = json.loads(bytes(content[8:start]))
    entries.pop("__metadata__", None)
    arrays: _Arrays = {}
    for key, entry in entries.items():
        (begin, end), kind = entry["data_offsets"], entry["dtype"]
        dtype = "?" if kind == "BOOL" else f"<{kind[0].lower()}{_BYTES[kind[1:]]}"
        arrays[key] = content[start + begin : start + end].view(dtype).reshape(entry["shape"])
    return arrays


def _class_named(name: str) -> Any:
    """One of the few classes that a file may hold, or None."""
    package = import_module(_PARTS.get(name, "sightkit"))
    found = getattr(package, name) if name in _PARTS or name in package.__all__ else None
    is_estimator = isinstance(found, type) and issubclass(found, Estimator)
    return found if is_estimator else sklearn_models.class_named(name)


def _can_save(value: Any) -> bool:
    return _class_named(type(value).__name__) is type(value)


def _refusal(value: Any, where: str) -> str:
    if isinstance(value, np.ndarray):
        return (
            f"cannot save {where}: arrays of {value.dtype} have no stored form; use pickle for it"
        )
    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    return f"cannot save {where}: {kind} is not one of sightkit's models; use pickle for it"


def _describe(value: Any, where: str, arrays: _Arrays) -> Any:
    """As JSON. Numeric arrays are added to `arrays` under the path that leads to them."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # It has done its work, and only a new fit would draw from it.
    if isinstance(value, list | tuple | range):
        items = [_describe(item, f"{where}.{i}", arrays) for i, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if isinstance(value, dict):
        return {"dict": _describe([list(pair) for pair in value.items()], where, arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[where] = np.asarray(value, value.dtype.newbyteorder("="), order="C")
        return {"array": where}
    if isinstance(value, np.ndarray) and value.dtype.kind in "UO" and value.ndim == 1:
        return {
            "text" if value.dtype.kind == "U" else "objects": _describe(list(value), where, arrays)
        }
    if not _can_save(value):
        raise ValueError(_refusal(value, where))
    is_ours = isinstance(value, Estimator)
    fitted = value._fitted_attributes() if is_ours else sklearn_models.fitted_attributes(value)
    parts = {"parameters": value.get_params(deep=False), "fitted": fitted}
    return {"class": type(value).__name__} | {
        part: {name: _describe(item, f"{where}.{name}", arrays) for name, item in items.items()}
        for part, items in parts.items()
    }


def _rebuild(node: Any, arrays: _Arrays) -> Any:
    match node:
        case list():
            return [_rebuild(item, arrays) for item in node]
        case {"tuple": list(items)}:
            return tuple(_rebuild(items, arrays))
        case {"dict": list(pairs)}:
            return dict(_rebuild(pairs, arrays))
        case {"array": str(key)}:
            return arrays.pop(key)  # Named many times, one array could fill the memory.
        case {"text": list(items)}:
            if len(items) * max(map(len, items), default=0) > _MOST_CHARACTERS:
                raise ValueError(f"its labels would take more than {_MOST_CHARACTERS:,} characters")
            return np.array(items, dtype=str)
        case {"objects": list(items)}:
            return np.fromiter(_rebuild(items, arrays), dtype=object)
        case {"class": str(name), "parameters": dict(parameters), "fitted": dict(fitted)}:
            kind = _class_named(name)
            if kind is None:
                raise ValueError(f"this sightkit has no model called {name!r}")
            parts = (
                {key: _rebuild(item, arrays) for key, item in part.items()}
                for part in (parameters, fitted)
            )
            return (_restore if issubclass(kind, Estimator) else sklearn_models.restore)(
                kind, *parts
            )
        case dict():
            raise ValueError(f"an entry has the unknown keys {sorted(node)}")
    return node


def _restore(kind: Any, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
    model = kind(**parameters)
    for name, value in fitted.items():
        if name.startswith("_") or not name.endswith("_"):
            raise ValueError(f"{name!r} is not the name of a fitted attribute")
        setattr(model, name, value)
    if fitted:
        model._mark_fitted()
        model._verify()
    return model
