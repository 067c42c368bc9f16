"""Pictures as the text of an image's address, so that the page needs no other file."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from PIL import Image

from sightkit.plot.canvas import matplotlib

Draw = Callable[..., object]  # Draws on `ax=`.

_DPI = 100
_QUALITY = 78
# The browser sets the text, and has the scripts that Matplotlib's font lacks.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "sightkit", "font.size": 11}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def chart(draw: Draw, inches: tuple[float, float]) -> str:
    """As SVG. `inches` is the size of the axes, and their labels lie around that."""
    return _address("svg+xml", _saved(draw, inches, "svg", 0.1, metadata=_NO_METADATA))


def rendered(draw: Draw, pixels: tuple[int, int]) -> Image.Image:
    """For what has too many shapes for SVG, or shows a photograph."""
    inches = (pixels[0] / _DPI, pixels[1] / _DPI)

    def unframed(ax: Any) -> None:
        draw(ax=ax)
        ax.spines[:].set_visible(False)

    return Image.open(_saved(unframed, inches, "tiff", 0)).convert("RGB")


def jpeg(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=_QUALITY, subsampling=0, optimize=True)
    return _address("jpeg", file)


def _saved(
    draw: Draw, inches: tuple[float, float], kind: str, pad: float, **more: Any
) -> io.BytesIO:
    """In Matplotlib's own style, whatever the user's settings, and without pyplot or a display."""
    file = io.BytesIO()
    with matplotlib("style").context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = matplotlib("figure").Figure(inches, _DPI)
        draw(ax=figure.add_axes((0, 0, 1, 1)))
        figure.savefig(file, format=kind, bbox_inches="tight", pad_inches=pad, **more)
    return file


def _address(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
