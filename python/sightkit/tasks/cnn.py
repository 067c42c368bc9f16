"""Convolutional networks, trained from scratch or fine-tuned. They need the `deep` extra."""

import copy
import json
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightkit._base.checks import Seed, check_number, check_seed, check_whole
from sightkit._base.estimators import Classifier
from sightkit._base.extras import import_extra
from sightkit._base.fitted import check_shape
from sightkit._base.parallel import map_items
from sightkit._base.progress import showing_progress, stage
from sightkit._base.rows import Doubles, Ids
from sightkit.features import backbone
from sightkit.features.resizing import check_size
from sightkit.features.survey import survey, usual_size
from sightkit.io.images import Images, check_images

_SCRATCH_SIDE, _PRETRAINED_SIDE = 64, 224
_WIDTHS = (16, 32, 64, 96, 128, 128)  # Of the stages, each of which halves the image.
_LAST_SIDE = 4
_LEAST_STEPS, _LEAST_EPOCHS = (300, 40), 4  # Steps from scratch, and in fine-tuning.
_BACKBONE_RATE = 0.005  # As a share of the head's.
_HEAD_ALONE = 0.3  # The share of the steps for which pretrained layers wait.
_SHIFT = 1 / 14  # The largest random shift, as a share of the side.
_BYTES_HELD = 2 << 30  # More pixels than this are read again in each epoch.


class CNNClassifier(Classifier):
    """A small network of convolutions and pooling, or a pretrained network with a new last layer.

    It is trained by AdamW under a one-cycle schedule, on images shifted at random.

    Parameters
    ----------
    model : None, str, path or torch.nn.Module
        None trains from scratch. The others are as in `DeepFeatures`, and are fine-tuned as a copy.
        A saved model holds all the weights; with a module of your own, pickle it instead.
    size : int or (width, height), optional
        From scratch, the images' usual size, shrunk to at most 64 pixels; otherwise 224.
    epochs : int, optional
        By default 4, or as many as a small set needs.
    batch_size : int
    learning_rate : float
        At its peak. Pretrained layers get a two-hundredth of it, once the new layer has settled.
    flip : bool
        Also mirror the images at random. That suits photographs, but not characters.
    device : str
    random_state : int, generator or None
    verbose : bool
        Show progress on a terminal.

    Attributes
    ----------
    classes_ : array
    loss_curve_ : array
        The mean loss of each epoch.
    """

    size_: tuple[int, int]
    mean_: list[float]
    deviation_: list[float]

    def __init__(
        self,
        model: Any = None,
        *,
        size: int | tuple[int, int] | None = None,
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 3e-3,
        flip: bool = False,
        device: Any = "cpu",
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.size = size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.flip = flip
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, images: Images, labels: ArrayLike) -> Self:
        """Train on a sequence of images, with a label for each."""
        self._forget()
        torch, items = backbone.torch_module(), check_images(images)
        codes, generator = self._encode_labels(labels, len(items)), check_seed(self.random_state)
        with showing_progress(self.verbose), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(generator.integers(2**63)))
            network = self._build(self._choose_body(items))
            self.loss_curve_ = self._train(network, items, codes, generator)
        self.weights_ = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        self._mark_fitted()
        return self

    def predict(self, images: Images) -> NDArray[Any]:
        """The likeliest label of each image."""
        winners: Ids = self.predict_proba(images).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, images: Images) -> Doubles:
        """Images × `classes_`: the softmax of the network's output."""
        torch, items, step = backbone.torch_module(), check_images(images), 4 * self.batch_size
        networks: dict[Any, Any] = self._derived()
        if self.device not in networks:
            networks[self.device] = self._restore()
        parts = []
        with torch.inference_mode():
            for first in range(0, len(items), step):
                logits = self._forward(
                    networks[self.device], self._read(items[first : first + step])
                )
                parts.append(logits.cpu().double().softmax(1).numpy())
        return np.concatenate(parts)

    def _derive(self) -> dict[Any, Any]:
        return {}

    def _verify(self) -> None:
        """The other weights are checked against the network, which takes PyTorch to build."""
        self.size_ = check_size(self.size_)
        check_shape(self.classes_, "classes_", len(self.weights_["head.bias"]))
        if not len(self.mean_) == len(self.deviation_) in (1, 3):
            raise ValueError("mean_ and deviation_ must have a value for each channel")

    def _choose_body(self, items: Sequence[Any]) -> Any:
        """Sets what the network expects of its input. Returns a pretrained body, or None."""
        self.config_ = None
        if self.model is None:
            sample = survey(items, _SCRATCH_SIDE)
            self.size_ = check_size(usual_size(sample) if self.size is None else self.size)
            channels = 3 if any(pixels.ndim == 3 for pixels in sample) else 1
            self.mean_, self.deviation_ = [0.5] * channels, [0.25] * channels
            return None
        self.size_ = check_size(_PRETRAINED_SIDE if self.size is None else self.size)
        body, self.mean_, self.deviation_ = backbone.load_network(self.model)
        if body is self.model:
            return copy.deepcopy(body)
        self.config_ = body.config.to_json_string(use_diff=False)
        return body

    def _build(self, body: Any) -> Any:
        nn, device = backbone.torch_module().nn, backbone.check_device(self.device)
        if body is None:
            layers, channels, side = [], len(self.mean_), min(self.size_)
            for width in _WIDTHS:
                layers += [
                    nn.Conv2d(channels, width, 3, padding=1, bias=False),
                    nn.MaxPool2d(2, ceil_mode=True),
                ]
                layers += [nn.GroupNorm(4, width), nn.ReLU()]
                channels, side = width, math.ceil(side / 2)
                if side <= _LAST_SIDE:
                    break
            body = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(128), nn.ReLU())
        network = (
            nn.ModuleDict({"body": body, "head": nn.LazyLinear(len(self.classes_))})
            .to(device)
            .eval()
        )
        with backbone.torch_module().no_grad():  # The first call gives the lazy layers their sizes.
            self._forward(network, np.zeros((1, *self.size_[::-1], len(self.mean_)), np.uint8))
        return network

    def _restore(self) -> Any:
        torch, body = backbone.torch_module(), None
        with torch.random.fork_rng([]):
            if self.config_ is not None:
                transformers = import_extra("transformers", "deep")
                config = json.loads(self.config_)
                kind = transformers.CONFIG_MAPPING[config["model_type"]]
                body = transformers.AutoModel.from_config(
                    kind.from_dict(config), trust_remote_code=False
                ).float()
            elif self.model is not None:
                body = copy.deepcopy(self.model)
            network = self._build(body)
        try:
            network.load_state_dict(
                {name: torch.tensor(value) for name, value in self.weights_.items()}
            )
        except RuntimeError as error:
            raise ValueError(f"the weights do not fit the network: {error}") from None
        return network

    def _read(self, items: Sequence[Any]) -> NDArray[np.uint8]:
        size, color = self.size_, len(self.mean_) == 3
        pixels = np.empty((len(items), size[1], size[0], len(self.mean_)), np.uint8)
        for i, image in enumerate(
            map_items(lambda x: backbone.read_for_network(x, size, color), items, "Reading images")
        ):
            pixels[i] = image
        return pixels

    def _forward(self, network: Any, batch: NDArray[np.uint8]) -> Any:
        pixels = backbone.as_input(batch, self.mean_, self.deviation_, self.device)
        return network["head"](
            backbone.torch_module().cat(backbone.pooled(network["body"], pixels), 1)
        )

    def _augment(
        self, batch: NDArray[np.uint8], generator: np.random.Generator
    ) -> NDArray[np.uint8]:
        rows, columns = (
            np.arange(side)
            + np.rint(generator.uniform(-1, 1, (len(batch), 1)) * _SHIFT * side).astype(int)
            for side in batch.shape[1:3]
        )
        if self.flip:
            columns = np.where(generator.random((len(batch), 1)) < 0.5, columns, columns[:, ::-1])
        rows, columns = rows.clip(0, batch.shape[1] - 1), columns.clip(0, batch.shape[2] - 1)
        shifted: NDArray[np.uint8] = batch[
            np.arange(len(batch))[:, None, None], rows[..., None], columns[:, None]
        ]
        return shifted

    def _train(
        self, network: Any, items: Sequence[Any], codes: Ids, generator: np.random.Generator
    ) -> Doubles:
        torch, is_pretrained = backbone.torch_module(), self.model is not None
        batches = math.ceil(len(items) / check_whole(self.batch_size, "batch_size", 1))
        epochs = max(_LEAST_EPOCHS, math.ceil(_LEAST_STEPS[is_pretrained] / batches))
        epochs = epochs if self.epochs is None else check_whole(self.epochs, "epochs", 1)
        rate = check_number(self.learning_rate, "learning_rate", 0, above=True)
        rates = [rate * (_BACKBONE_RATE if is_pretrained else 1), rate]
        if is_pretrained:
            torch.nn.init.zeros_(network["head"].weight)
        optimiser = torch.optim.AdamW([{"params": part.parameters()} for part in network.values()])
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, epochs * batches + 4)
        is_held = len(items) * math.prod(self.size_) * len(self.mean_) <= _BYTES_HELD
        held, losses = self._read(items) if is_held else None, np.zeros(epochs)
        # The network stays in evaluation mode, in which pretrained batch statistics do not drift.
        with stage("Training the network", epochs * batches) as advance:
            for epoch in range(epochs):
                for chosen in np.array_split(generator.permutation(len(items)), batches):
                    is_waiting = (
                        is_pretrained and schedule.last_epoch < _HEAD_ALONE * epochs * batches
                    )
                    network["body"].requires_grad_(not is_waiting)
                    batch = self._read([items[i] for i in chosen]) if held is None else held[chosen]
                    logits = self._forward(network, self._augment(batch, generator))
                    loss = torch.nn.functional.cross_entropy(
                        logits, torch.tensor(codes[chosen], device=self.device)
                    )
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                    schedule.step()
                    losses[epoch] += loss.item() / batches
                    advance(1)
        if not np.isfinite(losses).all():
            raise ValueError("the training diverged; lower learning_rate")
        return losses
