"""Users' score maps and springs as the core reads them. The core checks their values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit import _native
from sightkit._base.checks import check_whole


def check_reals(values: ArrayLike, name: str) -> NDArray[Any]:
    """float32 stays, and any other numbers become float64."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be an array, but its entries differ in size") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    dtype = np.float32 if array.dtype.char == "f" else np.float64
    return np.array(array, dtype, order="C", copy=None if array.flags.aligned else True)


def check_maps(values: ArrayLike, name: str) -> NDArray[Any]:
    maps = check_reals(values, name)
    if maps.ndim < 2 or not maps.size:
        raise ValueError(
            f"{name} must be a map of rows x columns or a stack of them, and not empty, "
            f"but its shape is {maps.shape}"
        )
    return maps


def spread(values: ArrayLike, shape: tuple[int, ...], name: str) -> NDArray[np.float64]:
    """One entry for all, or one for each, as an array of `shape`."""
    array = check_reals(values, name)
    try:
        return np.array(np.broadcast_to(array, shape), np.float64, order="C")
    except ValueError:
        raise ValueError(
            f"{name} has the shape {array.shape}, which does not broadcast to {shape}"
        ) from None


def check_springs(values: ArrayLike, shape: tuple[int, ...], name: str) -> NDArray[np.float64]:
    """Flat, with one spring or one for each entry of `shape`."""
    springs = check_reals(values, name)
    if springs.shape[-1:] != (4,):
        raise ValueError(f"{name} must be (ax, bx, ay, by), but its shape is {springs.shape}")
    if springs.ndim == 1:
        return springs.astype(np.float64, copy=False)
    return spread(springs, (*shape, 4), name).ravel()


def check_reach(max_displacement: int | None) -> int:
    if max_displacement is None:
        return _native.core.UNBOUNDED
    return check_whole(max_displacement, "max_displacement", 0)


def check_part_maps(score_maps: Any, types: list[int]) -> list[NDArray[Any]]:
    """Stacks of one element type that together hold a map for each type of each part."""
    if isinstance(score_maps, list | tuple):
        stacks = [check_maps(maps, f"score_maps[{i}]") for i, maps in enumerate(score_maps)]
        shapes = [stack.shape for stack in stacks]
        if len({stack.dtype for stack in stacks}) > 1:
            stacks = [stack.astype(np.float64) for stack in stacks]
    else:
        stacks = [check_maps(score_maps, "score_maps")]
        shapes = [stacks[0].shape[1:]] * len(stacks[0])
        if stacks[0].ndim == 3 and types == [1] * len(shapes):
            return stacks
    if len(shapes) != len(types):
        raise ValueError(
            f"score_maps must have an entry for each of the {len(types)} parts along its first "
            f"axis, not {len(shapes)}"
        )
    for part, (shape, count) in enumerate(zip(shapes, types, strict=True)):
        if shape[:-2] != (count,) and (count > 1 or len(shape) != 2):
            wanted = f"{count} types x " * (count > 1) + "rows x columns"
            raise ValueError(f"score_maps[{part}] must be {wanted}, but its shape is {shape}")
    return stacks
