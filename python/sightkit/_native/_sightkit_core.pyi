# Arrays must be C-ordered, aligned and of the exact type. The C++ headers document each call.
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Rows: TypeAlias = NDArray[Any]  # Two-dimensional: uint8, float32 or float64.
_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Doubles: TypeAlias = NDArray[np.float64]
_Ids: TypeAlias = NDArray[np.int64]

MOST_THREADS: int
SAFE_IN_FLOAT32: float

def set_num_threads(count: int, /) -> None: ...
def num_threads() -> int: ...
def limit_this_thread(count: int, /) -> int: ...
def build_info() -> dict[str, str]: ...

class Cancellation:
    def watch(self) -> None: ...
    def cancel(self) -> None: ...
    def is_cancelled(self) -> bool: ...

def value_range(rows: _Rows, /) -> tuple[float, float]: ...
def variance(rows: _Rows, /) -> float: ...

class MetricKind:
    __members__: ClassVar[dict[str, MetricKind]]

class Metric:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, kind: MetricKind, p: float, /) -> None: ...

def distance_matrix(metric: Metric, x: _Rows, y: _Rows, precise: bool, /) -> _Rows: ...

class SearchIndex:
    @overload
    def __init__(
        self, base: _Rows, for_bytes: bool, metric: Metric = ..., cells: _Ids | None = None
    ) -> None: ...
    @overload
    def __init__(self, earlier: SearchIndex, base: _Rows, cells: _Ids | None, /) -> None: ...
    def nearest(self, queries: _Rows, /) -> _Ids: ...
    def top_k(
        self, queries: _Rows, k: int, removed: _Bytes | None, cells: _Ids | None, /
    ) -> tuple[_Doubles, _Ids]: ...
    def within(
        self, queries: _Rows, radius: float, removed: _Bytes | None, /
    ) -> tuple[_Doubles, _Ids, _Ids]: ...

def rerank(
    base: _Rows, metric: Metric, queries: _Rows, candidates: _Ids, k: int, /
) -> tuple[_Doubles, _Ids]: ...
def seed_centres(data: _Rows, weights: _Doubles, count: int, seed: int, /) -> _Ids: ...
def lloyd(
    data: _Rows, weights: _Doubles, centres: _Rows, max_rounds: int, tolerance: float, /
) -> tuple[_Doubles, _Ids, _Doubles]: ...

class KernelKind:
    __members__: ClassVar[dict[str, KernelKind]]

class Kernel:
    def __init__(self, kind: KernelKind, gamma: float, coef0: float, degree: int, /) -> None: ...

def kernel_matrix(kernel: Kernel, x: _Rows, y: _Rows, precise: bool, /) -> _Rows: ...

class SvmTrainer:
    def __init__(
        self,
        data: _Rows,
        kernel: Kernel,
        labels: _Ids,
        classes: int,
        against_rest: bool,
        precise: bool,
        cache_bytes: int,
        /,
    ) -> None: ...
    def evaluations(self) -> int: ...
    def solve(
        self, costs: _Doubles, start: _Doubles, tolerance: float, max_steps: int, shrinking: bool, /
    ) -> tuple[_Doubles, _Doubles, _Doubles, _Ids, int]: ...

class SvmPredictor:
    def __init__(
        self,
        kernel: Kernel,
        vectors: _Rows,
        counts: _Ids,
        coefficients: _Doubles,
        intercepts: _Doubles,
        against_rest: bool,
        for_bytes: bool,
        precise: bool,
        /,
    ) -> None: ...
    def decide(self, queries: _Rows, /) -> _Doubles: ...

class LinearTrainer:
    @overload
    def __init__(self, rows: _Rows, bias: float, use_gram: bool, /) -> None: ...
    @overload
    def __init__(self, rows: NDArray[np.int8], bias: float, /) -> None: ...
    @overload
    def __init__(
        self,
        values: _Doubles,
        places: NDArray[np.int32],
        starts: _Ids,
        columns: int,
        bias: float,
        /,
    ) -> None: ...
    @overload
    def __init__(
        self,
        values: _Doubles,
        places: NDArray[np.int32],
        starts: _Ids,
        columns: int,
        blocks: NDArray[np.int8],
        sizes: _Ids,
        block_places: _Ids,
        bias: float,
        /,
    ) -> None: ...
    def scores(self, weights: _Doubles, /) -> _Doubles: ...
    def combine(self, factors: _Doubles, /) -> _Doubles: ...
    def solve(
        self,
        signs: NDArray[np.int8],
        costs: _Doubles,
        positive_factors: _Doubles,
        start: _Doubles,
        squared_loss: bool,
        by_newton: bool,
        tolerance: float,
        max_rounds: int,
        seed: int,
        groups: _Ids | None,
        lower_bounds: _Doubles | None,
        scores_suffice: bool,
        /,
    ) -> tuple[_Doubles, _Doubles, _Ids, bool, _Doubles]: ...

def class_scores(classes: int, against_rest: bool, decisions: _Doubles, /) -> _Doubles: ...
def class_probabilities(
    classes: int, against_rest: bool, decisions: _Doubles, sharpness: float, /
) -> _Doubles: ...

class Mixture:
    def __init__(self, weights: _Doubles | None, means: _Rows, variances: _Rows, /) -> None: ...

def mixture_moments(mixture: Mixture, data: _Rows, precise: bool, /) -> tuple[_Doubles, float]: ...
def labelled_moments(means: _Rows, data: _Rows, labels: _Ids, /) -> _Doubles: ...
def mixture_predict(
    mixture: Mixture, data: _Rows, precise: bool, wants_posteriors: bool, /
) -> tuple[_Doubles, _Ids, _Doubles]: ...

class Colour:
    grey: ClassVar[Colour]
    red_green: ClassVar[Colour]
    yellow_blue: ClassVar[Colour]

def dense_sift(
    image: _Bytes,
    step: int,
    bin_sizes: Sequence[int],
    root: bool,
    min_contrast: float,
    colour: Colour,
    /,
) -> tuple[_Bytes, _Floats]: ...
def hog_blocks(image: _Bytes, cell_size: int, orientations: int, block_size: int, /) -> _Floats: ...
def hog_cells(image: _Bytes, cell_size: int, orientations: int, /) -> _Floats: ...
def hog_blocks_of_all(
    images: list[_Bytes], cell_size: int, orientations: int, block_size: int, /
) -> _Floats: ...
def hog_cells_of_all(images: list[_Bytes], cell_size: int, orientations: int, /) -> _Floats: ...
def hog_pyramid(
    images: list[_Bytes], cell_size: int, orientations: int, levels: int, /
) -> _Floats: ...
def colour_histograms(images: list[_Bytes], bins: int, levels: int, /) -> _Floats: ...
def extract_patches(
    image: _Bytes, corners: _Ids, size: int, noise: float, whitening: _Floats, /
) -> _Floats: ...

class Compression:
    def __init__(self, contrast: float, tone: float, /) -> None: ...

def filter_bank(
    image: _Bytes,
    scales: _Doubles,
    step: int,
    with_colour: bool,
    compression: Compression | None,
    /,
) -> _Floats: ...
def match_template(image: _Bytes, pattern: _Bytes, /) -> _Floats: ...
def rooted_moments(
    sums: _Floats, scales: _Floats, offsets: _Floats, each_centre: bool, /
) -> _Floats: ...
def deskew(images: list[_Bytes], /) -> _Bytes: ...
def resize(images: list[_Bytes], width: int, height: int, channels: int, /) -> _Bytes: ...

class LbpMethod: ...

class LbpOptions:
    def __init__(self, points: int, radius: float, method: LbpMethod, /) -> None: ...

def lbp_codes(image: _Bytes, options: LbpOptions, /) -> NDArray[np.uint16]: ...
def lbp_histograms(images: list[_Bytes], options: LbpOptions, levels: int, /) -> _Floats: ...

class Coding:
    nearest: Coding

class Projection:
    def __init__(self, codes: NDArray[np.int8], steps: _Floats, mean: _Floats, /) -> None: ...

class Encoder:
    def __init__(
        self,
        centres: Mixture,
        projection: Projection | None,
        coding: Coding,
        order: int,
        neighbors: int,
        spread: float,
        position_scale: float,
        /,
    ) -> None: ...
    def encode(
        self, descriptors: _Rows, xy: _Floats, levels: int, width: float, height: float, /
    ) -> _Floats: ...
    def pool(
        self,
        descriptors: _Rows,
        xy: _Floats,
        cell_of: _Ids,
        cells: int,
        width: float,
        height: float,
        /,
    ) -> _Floats: ...

def snap_regions(
    image: _Bytes, regions: NDArray[np.int32], colours: _Floats, tolerance: float, /
) -> NDArray[np.int32]: ...
def count_confusion(truth: list[_Bytes], predicted: list[_Bytes], /) -> _Ids: ...
def summarize_regions(
    image: _Bytes, regions: NDArray[np.int32], count: int, /
) -> tuple[_Doubles, _Ids]: ...
def mirrored_channel(channel: int, /) -> int: ...
def suppress(boxes: _Doubles, max_overlap: float, max_cover: float, /) -> _Ids: ...

class Pyramid:
    def __init__(
        self,
        image: _Bytes,
        first_cell: float,
        per_octave: int,
        pad_x: int,
        pad_y: int,
        levels: Sequence[int],
        /,
    ) -> None: ...
    def cells(self, level: int, /) -> NDArray[np.int8]: ...

class Template:
    def __init__(
        self,
        parts: _Ids,
        anchors: _Ids,
        weights: _Floats,
        springs: _Doubles,
        biases: _Doubles,
        reach: int,
        inset: tuple[float, float],
        first_level: int,
        mirrored: bool,
        /,
    ) -> None: ...

class Scanner:
    def __init__(self, templates: Sequence[Template], /) -> None: ...
    @overload
    def search(
        self, pyramid: Pyramid, thresholds: _Doubles, limit: int, /
    ) -> tuple[_Doubles, _Ids, _Doubles, _Ids]: ...
    @overload
    def search(
        self,
        pyramid: Pyramid,
        thresholds: _Doubles,
        limit: int,
        boxes: _Doubles,
        types: _Ids | None,
        least: float,
        pull: float,
        /,
    ) -> tuple[_Doubles, _Ids, _Doubles, _Ids]: ...
    def describe(self, pyramid: Pyramid, places: _Ids, /) -> NDArray[np.int8]: ...

UNBOUNDED: int

def distance_transform(
    scores: NDArray[Any], springs: _Doubles, reach: int, /
) -> tuple[NDArray[Any], NDArray[np.int32]]: ...

class TreePart:
    def __init__(
        self, parent: int, springs: _Doubles, anchors: _Ids, stride: int, biases: _Doubles, /
    ) -> None: ...

class _PartModel:
    def place(
        self, stacks: Sequence[NDArray[Any]], order: _Ids, count: int, separation: int, /
    ) -> list[tuple[float, _Ids]]: ...

class Tree(_PartModel):
    def __init__(self, parts: Sequence[TreePart], reach: int, /) -> None: ...

class Constellation(_PartModel):
    def __init__(
        self,
        means: _Doubles,
        costs: _Doubles,
        gains: _Doubles,
        shares: Sequence[float],
        candidates: int,
        /,
    ) -> None: ...

SIGNATURE_BITS: int
_Fit: TypeAlias = tuple[_Doubles, NDArray[np.float32], int]

class Signer:
    def __init__(self, directions: NDArray[np.float32], origins: NDArray[Any], /) -> None: ...
    def sign(self, descriptors: NDArray[Any], words: _Ids, /) -> NDArray[np.uint64]: ...

class MapKind: ...

class FitOptions:
    def __init__(
        self, kind: MapKind, tolerance: float, attempts: int, refinements: int, /
    ) -> None: ...

def fit_map(
    a: NDArray[np.float32],
    b: NDArray[np.float32],
    size_a: Sequence[float],
    size_b: Sequence[float],
    options: FitOptions,
    /,
) -> _Fit: ...

class FeatureView:
    def __init__(
        self, words: _Ids, signatures: NDArray[np.uint64], frames: NDArray[np.float32], /
    ) -> None: ...

class InvertedFile:
    def __init__(self, **arrays: NDArray[Any]) -> None: ...
    def changed(
        self, kept: NDArray[np.uint8], added: Sequence[FeatureView], sizes: NDArray[np.float32], /
    ) -> dict[str, NDArray[Any]]: ...
    def features_of(
        self, images: _Ids, /
    ) -> tuple[_Ids, NDArray[np.uint64], NDArray[np.float32], _Ids]: ...

class Votes:
    def __init__(self, file: InvertedFile, query: FeatureView, kernel: _Floats, /) -> None: ...
    def scores(self) -> NDArray[np.float32]: ...
    def best(self, count: int, /) -> _Ids: ...
    def verify(self, images: _Ids, size: Sequence[float], options: FitOptions, /) -> list[_Fit]: ...
