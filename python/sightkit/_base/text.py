"""Users' names, made fit to show."""

from collections.abc import Sequence


def printable(text: object) -> str:
    """With escapes for what a terminal would obey, or a font could not show."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shortened(text: object, most: int) -> str:
    """Printable, and without its middle if it is too long: names often differ only at the end."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def listed(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
