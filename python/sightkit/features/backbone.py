"""A PyTorch network as a function from images to a grid of features."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from sightkit._base.dask.workplace import callers_path
from sightkit._base.extras import import_extra
from sightkit.features.resizing import read_stack
from sightkit.io.images import ImageSource, Pixels

DEFAULT_MODEL = "facebook/dinov2-small"
_IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def torch_module() -> Any:
    return import_extra("torch", "deep")


def check_device(device: Any) -> Any:
    torch = torch_module()
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"device={device!r} is not available: {str(error).splitlines()[0]}"
        ) from None


def load_network(model: Any) -> tuple[Any, list[float], list[float]]:
    """The network, with the mean and the deviation of the pixels that it expects.

    Only safetensors weights and architectures that transformers has are loaded, so no code is run.
    """
    if isinstance(model, torch_module().nn.Module):
        return model, *_IMAGENET
    if not isinstance(model, str | os.PathLike):
        raise ValueError(f"model must be a name, a folder or a torch.nn.Module, not {model!r}")
    transformers = import_extra("transformers", "deep")
    model = callers_path(model) if Path(callers_path(model)).is_dir() else model
    network = transformers.AutoModel.from_pretrained(
        os.fspath(model), trust_remote_code=False, use_safetensors=True
    )
    try:
        settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(os.fspath(model))
    except OSError:  # A folder from `save_pretrained` has the network alone.
        settings = {}
    network = getattr(network, "vision_model", network).float()
    return (
        network,
        settings.get("image_mean", _IMAGENET[0]),
        settings.get("image_std", _IMAGENET[1]),
    )


def read_for_network(image: ImageSource, size: tuple[int, int], color: bool = True) -> Pixels:
    return np.atleast_3d(read_stack([image], size, color)[0])


def as_input(batch: Any, mean: Any, deviation: Any, device: Any) -> Any:
    """From n × H × W × channels in uint8 to what a network takes."""
    torch = torch_module()
    pixels = torch.from_numpy(np.array(batch)).to(device).float() / 255
    mean, deviation = (
        torch.tensor(values, dtype=torch.float32, device=device) for values in (mean, deviation)
    )
    return ((pixels - mean) / deviation).permute(0, 3, 1, 2)


def run_network(network: Any, pixels: Any) -> tuple[Any, Any]:
    """A summary, n × channels, and a grid, n × rows × columns × channels. Either may be None."""
    output = network(pixels)
    values = getattr(output, "last_hidden_state", output)
    if not isinstance(values, torch_module().Tensor) or not 2 <= values.ndim <= 4:
        raise ValueError("the model must give vectors, tokens or feature maps, as one tensor")
    if values.ndim == 2:
        return values, None
    if values.ndim == 4:
        return None, values.permute(0, 2, 3, 1)
    side = int(values.shape[1] ** 0.5)  # Tokens before the square grid of patches sum it up.
    grid = values[:, -side * side :].unflatten(1, (side, side))
    return values[:, 0] if values.shape[1] > side * side else None, grid


def pooled(network: Any, pixels: Any) -> list[Any]:
    """The summary and the grid's mean, as far as the network has them."""
    summary, grid = run_network(network, pixels)
    return [
        part for part in (summary, None if grid is None else grid.mean((1, 2))) if part is not None
    ]
