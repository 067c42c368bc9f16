"""Visual recognition that trains in seconds on a CPU.

Each public name is imported when it is first used, so that `import sightkit` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sightkit import datasets as datasets
    from sightkit import metrics as metrics
    from sightkit import plot as plot
    from sightkit._base.boxes import Detections as Detections
    from sightkit.arrays.distances import pairwise_distances as pairwise_distances
    from sightkit.arrays.kernels import pairwise_kernels as pairwise_kernels
    from sightkit.arrays.kmeans import KMeans as KMeans
    from sightkit.arrays.mixture import GaussianMixture as GaussianMixture
    from sightkit.arrays.neighbors.classifier import KNeighborsClassifier as KNeighborsClassifier
    from sightkit.arrays.neighbors.nearest import NearestNeighbors as NearestNeighbors
    from sightkit.arrays.quantize import quantize as quantize
    from sightkit.arrays.structures.pictorial import PictorialStructure as PictorialStructure
    from sightkit.arrays.structures.transform import distance_transform as distance_transform
    from sightkit.arrays.structures.tree import PartTree as PartTree
    from sightkit.arrays.svm.linear import LinearSVC as LinearSVC
    from sightkit.arrays.svm.svc import SVC as SVC
    from sightkit.config import set_num_threads as set_num_threads
    from sightkit.config import show_config as show_config
    from sightkit.encoders.bag_of_words import BagOfWords as BagOfWords
    from sightkit.encoders.combined import CombinedFeatures as CombinedFeatures
    from sightkit.encoders.fisher_vector import FisherVector as FisherVector
    from sightkit.encoders.vlad import VLAD as VLAD
    from sightkit.features.color_histogram import ColorHistogram as ColorHistogram
    from sightkit.features.deep import DeepFeatures as DeepFeatures
    from sightkit.features.deep import DeepPatches as DeepPatches
    from sightkit.features.dense_sift import DenseSIFT as DenseSIFT
    from sightkit.features.gist import GIST as GIST
    from sightkit.features.hog import HOG as HOG
    from sightkit.features.keypoint_sift import KeypointSIFT as KeypointSIFT
    from sightkit.features.lbp import LBP as LBP
    from sightkit.features.local import LocalFeatures as LocalFeatures
    from sightkit.features.patches import Patches as Patches
    from sightkit.features.superpixels import Superpixels as Superpixels
    from sightkit.features.textons import Textons as Textons
    from sightkit.features.tiny_image import TinyImage as TinyImage
    from sightkit.features.tiny_image import deskew as deskew
    from sightkit.io.images import read_image as read_image
    from sightkit.io.models import load as load
    from sightkit.io.models import save as save
    from sightkit.tasks.classifier.cache import caching as caching
    from sightkit.tasks.classifier.estimator import ImageClassifier as ImageClassifier
    from sightkit.tasks.classifier.regions import crop_regions as crop_regions
    from sightkit.tasks.cnn import CNNClassifier as CNNClassifier
    from sightkit.tasks.detect.exemplar import ExemplarDetector as ExemplarDetector
    from sightkit.tasks.detect.parts import PartDetector as PartDetector
    from sightkit.tasks.detect.window import WindowDetector as WindowDetector
    from sightkit.tasks.pose.estimator import PoseEstimator as PoseEstimator
    from sightkit.tasks.retrieve.index import ImageIndex as ImageIndex
    from sightkit.tasks.retrieve.match import Match as Match
    from sightkit.tasks.retrieve.pairs import match_images as match_images
    from sightkit.tasks.segment.segmenter import Segmenter as Segmenter
    from sightkit.tasks.template_matching import TemplateMatch as TemplateMatch
    from sightkit.tasks.template_matching import match_template as match_template

__version__ = "0.2.0"

_SUBMODULES = ["datasets", "metrics", "plot"]
_HOMES = {
    "BagOfWords": "encoders.bag_of_words",
    "CNNClassifier": "tasks.cnn",
    "ColorHistogram": "features.color_histogram",
    "CombinedFeatures": "encoders.combined",
    "DeepFeatures": "features.deep",
    "DeepPatches": "features.deep",
    "DenseSIFT": "features.dense_sift",
    "Detections": "_base.boxes",
    "ExemplarDetector": "tasks.detect.exemplar",
    "FisherVector": "encoders.fisher_vector",
    "GIST": "features.gist",
    "GaussianMixture": "arrays.mixture",
    "HOG": "features.hog",
    "ImageClassifier": "tasks.classifier.estimator",
    "ImageIndex": "tasks.retrieve.index",
    "KMeans": "arrays.kmeans",
    "KNeighborsClassifier": "arrays.neighbors.classifier",
    "KeypointSIFT": "features.keypoint_sift",
    "LBP": "features.lbp",
    "LinearSVC": "arrays.svm.linear",
    "LocalFeatures": "features.local",
    "Match": "tasks.retrieve.match",
    "NearestNeighbors": "arrays.neighbors.nearest",
    "PartDetector": "tasks.detect.parts",
    "PartTree": "arrays.structures.tree",
    "Patches": "features.patches",
    "PictorialStructure": "arrays.structures.pictorial",
    "PoseEstimator": "tasks.pose.estimator",
    "SVC": "arrays.svm.svc",
    "Segmenter": "tasks.segment.segmenter",
    "Superpixels": "features.superpixels",
    "TemplateMatch": "tasks.template_matching",
    "Textons": "features.textons",
    "TinyImage": "features.tiny_image",
    "VLAD": "encoders.vlad",
    "WindowDetector": "tasks.detect.window",
    "caching": "tasks.classifier.cache",
    "crop_regions": "tasks.classifier.regions",
    "deskew": "features.tiny_image",
    "distance_transform": "arrays.structures.transform",
    "load": "io.models",
    "match_images": "tasks.retrieve.pairs",
    "match_template": "tasks.template_matching",
    "pairwise_distances": "arrays.distances",
    "pairwise_kernels": "arrays.kernels",
    "quantize": "arrays.quantize",
    "read_image": "io.images",
    "save": "io.models",
    "set_num_threads": "config",
    "show_config": "config",
}
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"sightkit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'sightkit' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"sightkit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
