"""Distance transforms and part models: by exhaustive search, and as quickly as NumPy allows."""

import itertools

import numpy as np


def move_costs(moves, a, b, reach=None):
    costs = (a * moves + b) * moves
    return costs if reach is None else np.where(abs(moves) <= reach, costs, np.inf)


def exhaustive_transform(scores, spring, reach=None):
    points = np.indices(scores.shape)[::-1].reshape(2, -1).T
    moves = (points[None] - points[:, None]).astype(float)
    table = scores.ravel() - move_costs(moves[..., 0], *spring[:2], reach)
    table -= move_costs(moves[..., 1], *spring[2:], reach)
    best = table.max(axis=1)
    argmax = np.where(best[:, None] > -np.inf, points[table.argmax(axis=1)], points)
    return best.reshape(scores.shape), argmax.reshape(*scores.shape, 2)


def all_states(maps):
    """For each part, the x, y, type and score of each of its states, along an axis of its own."""
    states = []
    for part, stack in enumerate(maps):
        shape = [-1 if axis == part else 1 for axis in range(len(maps))]
        types, ys, xs = np.indices(stack.shape)
        states.append([values.reshape(shape) for values in (xs, ys, types, stack.astype(float))])
    return states


def tree_table(maps, parents, springs, anchors, biases, strides, reach):
    """The score of every placement. Each part's maps are types x rows x columns."""
    states, table = all_states(maps), 0
    for part, (x, y, kind, score) in enumerate(states):
        if parents[part] < 0:
            table = table + score + biases[part][0, kind]
            continue
        *above, parent_kind, _ = states[parents[part]]
        table = table + score + biases[part][parent_kind, kind]
        for axis, place in enumerate((x, y)):
            move = place - strides[part] * above[axis] - anchors[part][kind, axis]
            a, b = springs[part][kind, 2 * axis], springs[part][kind, 2 * axis + 1]
            table = table - move_costs(move, a, b, reach)
    return table


def prior_table(model, maps):
    """The score of every placement under a fitted PictorialStructure."""
    states = all_states([scores[None] for scores in maps])
    distance = 0
    if model.prior == "constellation":
        coordinates = list(itertools.product(set(range(len(maps))) - {model.root_}, range(2)))
        kept = [2 * part + axis for part, axis in coordinates]
        errors = [
            states[p][k] - states[model.root_][k] - model.means_[p, k] for p, k in coordinates
        ]
        for (i, j), value in np.ndenumerate(np.linalg.inv(model.covariance_[kept][:, kept])):
            distance = distance + value * errors[i] * errors[j]
    elif model.prior != "independent":
        for (edge, k), mean in np.ndenumerate(model.offsets_):
            parent, child = model.edges_[edge]
            error = states[child][k] - states[parent][k] - mean
            distance = distance + error**2 / model.variances_[edge, k]
    return sum(state[3] for state in states) - model.prior_weight * distance / 2


def rows_by_broadcasting(scores, a, b, finds=True):
    """Each row's transform, from a table of every move, a cache-sized block of rows at a time."""
    places = np.arange(scores.shape[1], dtype=scores.dtype)
    costs = move_costs(places - places[:, None], a, b)
    step = max(1, 2**17 // costs.size)
    if not finds:  # A maximum is quickest along the first axis.
        costs, blocks = costs.T.copy()[:, None], range(0, len(scores), step)
        return np.vstack(
            [(scores[i : i + step].T[..., None] - costs).max(axis=0) for i in blocks]
        ), None
    blocks = [scores[i : i + step, None] for i in range(0, len(scores), step)]
    argmax = np.vstack([(block - costs).argmax(axis=2) for block in blocks])
    return np.take_along_axis(scores, argmax, 1) - move_costs(
        (argmax - places).astype(scores.dtype), a, b
    ), argmax


def rows_by_shifting(scores, a, b, finds=True):
    """Each row's transform, from only those moves that the range of the scores can pay for."""
    size, lines = scores.shape[1], scores.T.copy()
    reach = int(min(size - 1, (abs(b) + np.sqrt(b * b + 4 * a * np.ptp(scores))) / (2 * a)))
    best, moves = lines.copy(), np.zeros(lines.shape, np.int16)
    for move in [*range(-reach, 0), *range(1, reach + 1)]:
        start, end = max(-move, 0), size - max(move, 0)
        moved = lines[start + move : end + move] - move_costs(move, a, b)
        if finds:
            moves[start:end] += (moved > best[start:end]) * (move - moves[start:end])
        np.maximum(best[start:end], moved, out=best[start:end])
    return best.T, moves.T + np.arange(size) if finds else None


def rows_by_envelope(scores, a, b, finds=True):
    """Each row's transform, by Felzenszwalb and Huttenlocher's envelope on all rows at once."""
    count, size = scores.shape
    places, rows = np.arange(size), np.arange(count)
    heights = (move_costs(places, a, b) - scores).T.copy() / (2 * a)
    owners, levels, starts = np.zeros((3, size * count))  # A stack for each row, interleaved.
    levels[:count], starts[:count], tops = heights[0], -np.inf, rows.copy()
    for q in range(1, size):
        crossing = (heights[q] - levels[tops]) / (q - owners[tops])
        busy = np.flatnonzero(crossing <= starts[tops])
        while len(busy):
            at = tops[busy] = tops[busy] - count
            crossing[busy] = again = (heights[q][busy] - levels[at]) / (q - owners[at])
            busy = busy[again <= starts[at]]
        tops += count
        owners[tops], levels[tops], starts[tops] = q, heights[q], crossing
    kept = np.flatnonzero(np.arange(size * count).reshape(size, count) <= tops)
    marks = np.zeros((count, size + 1), np.int64)
    firsts = np.clip(np.floor(starts[kept]) + 1, 0, size).astype(np.int64)
    marks[kept % count, firsts] = owners[kept]
    argmax = np.maximum.accumulate(marks[:, :size], axis=1)
    costs = move_costs((argmax - places).astype(scores.dtype), a, b)
    return np.take_along_axis(scores, argmax, 1) - costs, argmax


ROW_METHODS = (rows_by_broadcasting, rows_by_shifting, rows_by_envelope)


def separable_transform(scores, spring, method, finds=True):
    """For finite scores, and ax and ay above 0."""
    across, xs = method(scores, *spring[:2], finds)
    best, ys = method(np.ascontiguousarray(across.T), *spring[2:], finds)
    return best.T, np.dstack([np.take_along_axis(xs, ys.T, 0), ys.T]) if finds else None


def solve_tree(maps, parents, spring, method):
    """The best locations and score, for parents that come before their parts, and no anchors."""
    totals = maps.copy()
    for part in range(len(maps) - 1, 0, -1):
        totals[parents[part]] += separable_transform(totals[part], spring, method, False)[0]
    ys, xs = (np.arange(size, dtype=maps.dtype) for size in maps.shape[1:])
    places = [divmod(int(totals[0].argmax()), len(xs))]
    for part in range(1, len(maps)):
        y, x = places[parents[part]]
        costs = move_costs(ys - y, *spring[2:])[:, None] + move_costs(xs - x, *spring[:2])
        places.append(divmod(int((totals[part] - costs).argmax()), len(xs)))
    return np.array(places)[:, ::-1], totals[0].max()
