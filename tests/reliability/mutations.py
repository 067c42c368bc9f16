"""Wrong values to put in the place of a right one."""

import numpy as np

_WHOLE = (0, -1, 1, 2, 1000, 10**6, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
_REAL = (0.0, -1.0, 1e-300, 1e-6, 1e6, 1e300, np.inf, -np.inf, np.nan)


def other_numbers(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return sorted({*_WHOLE, value - 1, value + 1} - {value})
    return [other for other in _REAL if other != value]


def other_shapes(array):
    """Each with its description."""
    yield "with another axis", array[None]
    for axis, length in enumerate(array.shape):
        if length:
            for count in sorted({0, length - 1, length + 1}):
                yield f"{count} along axis {axis}", array.take(range(count), axis, mode="wrap")


def other_contents(array):
    """With one entry changed, or all of them."""
    if array.dtype.kind == "f":
        values = [*_REAL, np.finfo(array.dtype).max]
    elif array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        values = sorted({min(max(value, limits.min), limits.max) for value in _WHOLE})
    else:
        values = [False, True]
    for value in values if array.size else ():
        for name, where in (("first", 0), ("last", -1), ("every", slice(None))):
            changed = array.copy()
            changed.flat[where] = value
            yield f"{name} entry {value}", changed


def other_bytes(content, generator, count):
    """Cut short, or with a few bytes changed, dropped or repeated."""
    for _ in range(count):
        at, length = generator.randrange(len(content)), generator.choice([1, 1, 2, 4, 30])
        noise, span = generator.randbytes(length), content[at : at + length]
        new = generator.choice([noise, b"", span * 2, b"\xff" * length, b"\0" * length, None])
        end = b"" if new is None else new + content[at + length :]
        yield f"{length} bytes at {at} as {new!r:.30}", content[:at] + end


def other_trees(node, path=""):
    """Parsed JSON with one value replaced or dropped. Of a long list, only the ends are tried."""
    others = [None, "text", [], {}, 1.5, 7]
    if isinstance(node, int | float):
        others += other_numbers(node)
    for other in others:
        yield f"{path} = {other!r}", other
    keys = list(node) if isinstance(node, dict) else ()
    if isinstance(node, list) and node:
        keys = range(len(node)) if len(node) <= 8 else [0, len(node) - 1]
        yield f"{path} twice", node * 2
    for key in keys:
        shorter = node.copy()
        del shorter[key]
        yield f"{path}/{key} dropped", shorter
        for description, other in other_trees(node[key], f"{path}/{key}"):
            changed = node.copy()
            changed[key] = other
            yield description, changed
