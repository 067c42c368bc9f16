"""The colours of classes, parts and limbs in every picture."""

from colorsys import hls_to_rgb

_GOLDEN_ANGLE = 137.5  # Hues this far apart stay distinct for many classes.


def colour(number: int) -> str:
    """As "#rrggbb". All are bright enough for black text."""
    shares = hls_to_rgb((120 + number * _GOLDEN_ANGLE) % 360 / 360, 0.6, 1)
    return "#" + bytes(round(255 * share) for share in shares).hex()
