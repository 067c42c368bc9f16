"""A sound call of every binding, and each with one or two arguments wrong."""

import random
import re
from itertools import product

import numpy as np

from sightkit._native import core
from tests.reliability.mutations import other_contents, other_numbers, other_shapes

REFUSALS = (ValueError, TypeError)

_PAIRS = 10


class Call:
    """Of a function, a class or a "Class.method". Arguments may be calls, or lists of them."""

    def __init__(self, name, *arguments):
        self.name, self.arguments = name, arguments

    def then(self, method, *arguments):
        return Call(f"{self.name.partition('.')[0]}.{method}", self, *arguments)

    def run(self):
        function = core
        for part in self.name.split("."):
            function = getattr(function, part)
        return function(*map(_value, self.arguments))

    def names(self):
        inner = [one for a in self.arguments for one in (a if isinstance(a, list) else [a])]
        return {self.name}.union(*(one.names() for one in inner if isinstance(one, Call)))


def _value(argument):
    if isinstance(argument, list):
        return list(map(_value, argument))
    return argument.run() if isinstance(argument, Call) else argument


def _others(value):
    yield "None", None
    if isinstance(value, Call):
        for i, argument in enumerate(value.arguments):
            for change, other in _others(argument):
                arguments = *value.arguments[:i], other, *value.arguments[i + 1 :]
                yield f"{value.name}[{i}] {change}", Call(value.name, *arguments)
    elif isinstance(value, list):
        yield from [("empty", []), ("shorter", value[1:]), ("twice", value * 2)]
        for i, item in enumerate(value):
            for change, other in _others(item):
                yield f"[{i}] {change}", [*value[:i], other, *value[i + 1 :]]
    elif isinstance(value, np.ndarray):
        yield from other_shapes(value)
        yield from other_contents(value)
        yield from ((kind, value.astype(kind)) for kind in ("u1", "f4", "f8", "i8"))
        yield "backwards", value[::-1]
    elif isinstance(value, int | float):
        yield from ((repr(other), other) for other in other_numbers(value))
    elif value is not None:
        kind = type(value)
        yield from ((f"kind {n}", kind(n)) for n in [-1, *range(len(kind.__members__)), 99])


def _lengths(value):
    if isinstance(value, Call | list):
        return set().union(*map(_lengths, getattr(value, "arguments", value)))
    return set(np.shape(value))


def _cut(value, length, new):
    """Every axis of one length is cut, so that the arrays still agree with each other."""
    if isinstance(value, Call):
        return Call(value.name, *_cut(list(value.arguments), length, new))
    if isinstance(value, list):
        return [_cut(item, length, new) for item in value]
    if isinstance(value, np.ndarray):
        return value[tuple(slice(new if own == length else None) for own in value.shape)].copy()
    return value


def _some(changed, generator):
    """Without huge counts: a solver that cannot converge is right to use the rounds it is given."""
    modest = [pair for pair in changed if not re.search(r"\] \d{7,}$", pair[0])]
    return generator.sample(modest, min(_PAIRS, len(modest)))


def attempts(_):
    generator = random.Random(0)
    for call in sound_calls():
        call.run()
        changed = list(_others(call))[1:]
        for first, other in _some(changed, generator):
            seconds = _some(list(_others(other))[1:], generator)
            changed += [(f"{first} and {second}", both) for second, both in seconds]
        for length, new in product(_lengths(call), (0, 1)):
            changed.append((f"{call.name} with {new} for {length}", _cut(call, length, new)))
        yield from ((change, other.run) for change, other in changed)


def sound_calls():
    generator = np.random.default_rng(0)
    for group in (_arrays, _svms, _features, _parts, _retrieval):
        yield from group(generator)
    # Last, since they change what the calls after them do.
    yield from (Call("num_threads"), Call("build_info"))
    yield from (Call("Cancellation").then(name) for name in ("watch", "cancel", "is_cancelled"))
    yield from (Call("set_num_threads", 1), Call("limit_this_thread", 1))


def _ids(*values):
    return np.array(values, np.int64)


def _arrays(generator):
    metric, cells = Call("Metric", core.MetricKind.euclidean, 2.0), np.arange(70) % 3
    # Few columns plant a tree, and many are rounded to bytes.
    for kind, width in (("f4", 40), ("f8", 2), ("u1", 17)):
        rows = generator.uniform(0, 200, (70, width)).astype(kind)
        some, weights, removed = rows[:3].copy(), np.ones(70), np.zeros(70, np.uint8)
        yield from (Call("value_range", rows), Call("variance", rows))
        yield Call("distance_matrix", metric, some, rows, False)
        index = Call("SearchIndex", rows, kind == "u1", metric, None)
        yield index.then("nearest", some)
        yield index.then("top_k", some, 2, removed, None)
        yield index.then("within", some, 100.0, removed)
        yield Call("SearchIndex", index, np.vstack([rows, some]), None).then("nearest", some)
        by_cells = Call("SearchIndex", rows, False, metric, cells)
        yield by_cells.then("top_k", some, 2, None, _ids(0, 1, 2))
        yield Call("rerank", rows, metric, some, np.arange(12).reshape(3, 4), 2)
        yield Call("seed_centres", rows, weights, 3, 0)
        yield Call("lloyd", rows, weights, some, 5, 1e-4)
        mixture = Call("Mixture", np.ones(3) / 3, some, np.full(some.shape, 900.0))
        yield Call("mixture_moments", mixture, rows, False)
        yield Call("mixture_predict", mixture, rows, False, True)
        yield Call("labelled_moments", some, rows, cells)


def _svms(generator):
    rows, labels = generator.random((12, 12), np.float32), np.arange(12) % 3
    kernel, ones = Call("Kernel", core.KernelKind.rbf, 0.5, 0.0, 3), np.ones(12)
    yield Call("kernel_matrix", kernel, rows, rows[:5], False)
    trainer = Call("SvmTrainer", rows, kernel, labels, 3, False, False, 2**20)
    yield trainer.then("evaluations")
    yield trainer.then("solve", ones, np.zeros((2, 12)), 1e-3, 1000, True)
    for kind in (core.KernelKind.poly, core.KernelKind.intersection):
        machines = _ids(4, 4, 4), generator.normal(size=(2, 12)), np.zeros(3), False, False, False
        yield Call("SvmPredictor", Call("Kernel", kind, 1.0, 1.0, 2), rows, *machines).then(
            "decide", rows
        )
    yield Call("class_scores", 3, False, np.eye(3))
    yield Call("class_probabilities", 3, False, np.eye(3), 1.0)
    sparse = ones, np.arange(12, dtype=np.int32), np.arange(13), 12
    codes, signs = (100 * rows).astype(np.int8), np.where(labels, 1, -1).astype(np.int8)[None]
    blocks = codes[:, :4].copy(), _ids(2, 2), np.tile(_ids(0, 5), (12, 1))
    for trainer in (
        Call("LinearTrainer", rows, 1.0, False),
        Call("LinearTrainer", codes, 1.0),
        Call("LinearTrainer", *sparse, 1.0),
        Call("LinearTrainer", *sparse, *blocks, 1.0),
    ):
        yield trainer.then("scores", np.ones(13))
        yield trainer.then("combine", ones)
        given = signs, ones, np.ones(1), np.zeros((1, 12)), True
        yield trainer.then("solve", *given, False, 0.01, 20, 0, labels, -ones, False)
        yield trainer.then("solve", *given, True, 0.01, 20, 0, None, None, False)


def _features(generator):
    lbp = Call("LbpOptions", 8, 1.0, core.LbpMethod.uniform)
    for shape in ((21, 26), (18, 19, 3)):
        image = generator.integers(0, 256, shape, np.uint8)
        yield Call("dense_sift", image, 3, [2, 4], True, 0.25, core.Colour.grey)
        yield Call("hog_blocks", image, 4, 9, 2)
        yield Call("hog_cells", image, 4, 9)
        yield Call("hog_blocks_of_all", [image, image], 4, 9, 2)
        yield Call("hog_cells_of_all", [image, image], 4, 9)
        yield Call("resize", [image], 7, 30, 3)
        yield Call("hog_pyramid", [image], 4, 9, 2)
        yield Call("colour_histograms", [image], 4, 1)
        whitening = np.eye(9 * (image.size // image.shape[0] // image.shape[1]), dtype=np.float32)
        yield Call("extract_patches", image, _ids([0, 0], [5, 9]), 3, 3.0, whitening)
        yield Call(
            "filter_bank", image, np.array([1.0, 2.0]), 2, True, Call("Compression", 2.0, 64.0)
        )
        yield from (Call("deskew", [image]), Call("match_template", image, image[:5, :7].copy()))
        yield Call("rooted_moments", np.ones((2, 15), "f"), *np.ones((2, 3, 4), "f"), True)
        yield from (Call("lbp_codes", image, lbp), Call("lbp_histograms", [image], lbp, 1))
    descriptors = generator.integers(0, 256, (20, 16), np.uint8)
    xy, codes = 9 * generator.random((20, 2), np.float32), np.eye(4, 16, dtype=np.int8)
    projection = Call("Projection", codes, np.ones(4, np.float32), np.zeros(16, np.float32))
    mixture = Call("Mixture", np.ones(3) / 3, 200 * generator.random((3, 6)), np.full((3, 6), 9e2))
    for name, order in (("nearest", 1), ("soft", 0), ("llc", 0), ("posteriors", 2)):
        coding = getattr(core.Coding, name)
        encoder = Call("Encoder", mixture, projection, coding, order, 2, 50.0, 1.0)
        yield encoder.then("encode", descriptors, xy, 1, 9.0, 9.0)
    nearest = Call("Encoder", mixture, projection, core.Coding.nearest, 0, 1, 1.0, 1.0)
    yield nearest.then("pool", descriptors, xy, np.arange(20) % 3, 3, 9.0, 9.0)
    regions = (np.indices((18, 19)).sum(axis=0) // 9).astype(np.int32)
    yield Call("count_confusion", [descriptors], [descriptors])
    yield Call("summarize_regions", image, regions, 4)
    yield Call("snap_regions", image, regions[::3, ::3].copy(), np.eye(4, 3, dtype="f"), 9.0)


def _parts(generator):
    image, spring = generator.integers(0, 256, (40, 48), np.uint8), np.array([0.1, 0, 0.1, 0])
    yield Call("mirrored_channel", 3)
    yield Call("suppress", np.array([[0.0, 0, 9, 9], [1, 1, 9, 9], [20, 0, 30, 9]]), 0.5, 1.0)
    pyramid = Call("Pyramid", image, 4.0, 1, 1, 1, [0, 1])
    yield pyramid.then("cells", 1)
    parts, anchors = _ids([-1, 3, 2, 1, 0], [0, 2, 2, 2, 1]), _ids([0, 0], [1, 1], [2, 0])
    arrays = generator.random(14 * 32, np.float32), np.tile(spring, (3, 1)), np.zeros(3)
    scanner = Call("Scanner", [Call("Template", parts, anchors, *arrays, 2, [0.5, 0.5], 1, True)])
    yield scanner.then("search", pyramid, np.zeros(1), 5)
    boxes = np.array([[8.0, 8, 24, 16], [np.nan] * 4])
    yield scanner.then("search", pyramid, np.zeros(1), 5, boxes, _ids(-1, 1), 0.1, 1.0)
    yield scanner.then("describe", pyramid, _ids([0, 1, 1, 1, 0, 2, 2, 1]))
    root = Call("TreePart", -1, spring, _ids([0, 0]), 1, np.zeros((1, 1)))
    child = Call("TreePart", 0, np.tile(spring, 2), _ids([1, 0], [0, 2]), 1, np.zeros((1, 2)))
    leaf = Call("TreePart", 0, spring, _ids([1, 1]), 2, np.zeros((1, 1)))
    tables = generator.random((2, 2)), np.tile([1.0, 0, 1], (2, 2)), np.zeros((2, 8)), [0.0, 1.0]
    for kind in ("f4", "f8"):
        maps = generator.normal(size=(4, 7, 19)).astype(kind)
        for reach in (2, core.UNBOUNDED):
            yield Call("distance_transform", maps, spring, reach)
            yield Call("Tree", [root, child, leaf], reach).then("place", [maps], np.arange(4), 2, 3)
        yield Call("Constellation", *tables, 5).then("place", [maps], np.arange(2), 2, 3)


def _retrieval(generator):
    rows, words = generator.random((12, 5), np.float32), np.arange(12).reshape(12, 1) % 3
    directions = generator.normal(size=(core.SIGNATURE_BITS, 5)).astype(np.float32)
    signing = Call("Signer", directions, rows[:3]).then("sign", rows, words)
    yield signing
    frames, size = rows[:, :4] * np.float32([99, 99, 9, 1]), [99.0, 99.0]
    options = Call("FitOptions", core.MapKind.homography, 0.01, 2, 1)
    yield Call("fit_map", frames, frames + 1, size, size, options)
    view, sizes = Call("FeatureView", words, signing.run(), frames), np.float32([size] * 2)
    nothing = np.empty((0, core.SIGNATURE_BITS // 64), np.uint64), np.empty((0, 3), np.uint16)
    empty = core.InvertedFile(
        _ids(0, 0, 0, 0), np.int32([]), *nothing, np.ones(3, "f"), np.float32([]), sizes[:0]
    )
    file = Call("InvertedFile", *empty.changed(None, [view.run()] * 2, sizes).values(), sizes)
    yield file.then("changed", np.uint8([1, 0]), [view], sizes[:1])
    yield file.then("features_of", _ids(1))
    votes = Call("Votes", file, view, np.linspace(1, 0.5, 9, dtype=np.float32))
    yield from (votes.then("scores"), votes.then("best", 2))
    yield votes.then("verify", _ids(0, 1), size, options)
