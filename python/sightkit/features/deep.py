"""Features from pretrained networks. They need the `deep` extra."""

import copy
import threading
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sightkit._base.checks import check_whole
from sightkit._base.estimators import Estimator
from sightkit._base.parallel import Groups, Portable, groups_for_cluster, map_items
from sightkit._base.rows import Floats
from sightkit.features import backbone
from sightkit.features.base import ImageTransformer
from sightkit.features.local import LocalFeatures
from sightkit.features.resizing import LARGEST_SIDE
from sightkit.io.images import ImageSource, read_image

# PyTorch has threads of its own, so ours take turns at it.
_TURN = threading.RLock()


class _Network(Estimator):
    model: Any
    size: int
    device: Any

    def _run(self, function: Callable[[Any, Any], Any], batch: Any) -> Any:
        """`function(network, pixels)`. The network is loaded at the first call."""
        with _TURN:
            if getattr(self, "_loaded_for", None) != (self.model, self.device):
                network, mean, deviation = backbone.load_network(self.model)
                device = backbone.check_device(self.device)
                # A copy, so that the user's module keeps its mode and its device.
                network = copy.deepcopy(network) if network is self.model else network
                self._loaded = network.eval().to(device), mean, deviation, device
                self._loaded_for = (self.model, self.device)
            network, *form = self._loaded
            with backbone.torch_module().inference_mode():
                return function(network, backbone.as_input(batch, *form))

    def _read(self, image: ImageSource) -> Any:
        side = check_whole(self.size, "size", 1, LARGEST_SIDE)
        return backbone.read_for_network(image, (side, side))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if not k.startswith("_loaded")}


class DeepFeatures(_Network, ImageTransformer):
    """One vector for each image from a pretrained network: its class token and its mean patch.

    Both are scaled to one length, and the row to length 1. A saved model holds the network's name
    or folder, not its weights.

    Parameters
    ----------
    model : str, path or torch.nn.Module
        A Hugging Face name, or a folder with such a model. A module takes n × 3 × size × size
        pixels, normalised as for ImageNet, and gives vectors, tokens or feature maps.
    size : int
        Each image is resized to this square.
    device : str
        Such as "cpu" or "cuda".
    batch_size : int
    """

    def __init__(
        self,
        model: Any = backbone.DEFAULT_MODEL,
        size: int = 224,
        *,
        device: Any = "cpu",
        batch_size: int = 8,
    ) -> None:
        self.model = model
        self.size = size
        self.device = device
        self.batch_size = batch_size

    def transform(self, X: Any) -> Floats:
        """One row for each image."""
        step = check_whole(self.batch_size, "batch_size", 1)
        items, label = self._check_items(X), "Describing images"
        if groups := groups_for_cluster(items, step):
            parts = map_items(Portable(lambda: self._describe_images), groups, label)
            return np.concatenate(list(parts))
        images = map_items(self._read, items, label)
        return np.concatenate(
            [self._describe(batch) for batch in iter(lambda: list(islice(images, step)), [])]
        )

    def _learn(self, items: Sequence[Any]) -> None:
        backbone.torch_module()

    def _describer(self) -> Callable[[Sequence[Any]], Floats]:
        return self._describe_images

    def _width(self) -> None:
        return None

    def _describe_images(self, images: Sequence[ImageSource]) -> Floats:
        batches = Groups(images, check_whole(self.batch_size, "batch_size", 1))
        return np.concatenate([self._describe(list(map(self._read, some))) for some in batches])

    def _describe(self, batch: Any) -> Floats:
        parts = [part.float().cpu().numpy() for part in self._run(backbone.pooled, batch)]
        lengths = [
            np.linalg.norm(part, axis=1, keepdims=True) * len(parts) ** 0.5 for part in parts
        ]
        return np.hstack(
            [part / np.maximum(length, 1e-30) for part, length in zip(parts, lengths, strict=True)]
        )


class DeepPatches(_Network):
    """A pretrained network's grid of patch vectors, as local features.

    Parameters
    ----------
    model, size, device
        As in `DeepFeatures`. The model must give tokens or feature maps.
    """

    def __init__(
        self, model: Any = backbone.DEFAULT_MODEL, size: int = 224, *, device: Any = "cpu"
    ) -> None:
        self.model = model
        self.size = size
        self.device = device

    def extract(self, image: ImageSource) -> LocalFeatures:
        """Positions are in the pixels of the image as it was given."""
        pixels = read_image(image)
        _, grid = self._run(backbone.run_network, [self._read(pixels)])
        if grid is None:
            raise ValueError("DeepPatches needs a model that gives tokens or feature maps")
        (_, rows, columns, width), size = grid.shape, (pixels.shape[1], pixels.shape[0])
        places = (
            (np.arange(count) + 0.5) * side / count
            for count, side in zip((columns, rows), size, strict=True)
        )
        xy = np.stack(np.meshgrid(*places), axis=-1).reshape(-1, 2).astype(np.float32)
        return LocalFeatures(grid.reshape(-1, width).float().cpu().numpy(), xy, size)
