"""Which class each colour or grey level means, judged from a whole set of masks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sightkit._base.masks import VOID
from sightkit._base.parallel import map_items
from sightkit.datasets.class_lists import ClassList
from sightkit.io.masks import Colour, ColourCode, read_painting, standard_code

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_STRAY = 1e-3  # Of the area of black or white, whichever is less.


@dataclass
class _Seen:
    """What a set of masks holds."""

    # Grey levels and palette indices with their colours, and the colours of the other files.
    numbered: set[tuple[int, Colour | None]] = field(default_factory=set)
    painted: set[Colour | None] = field(default_factory=set)
    areas: Counter[Colour | None] = field(default_factory=Counter)
    first_with: dict[Colour | None, Path] = field(default_factory=dict)

    def look_at(self, paths: list[Path]) -> None:
        for path, (is_numbered, found) in zip(
            paths, map_items(_colours_in, paths, "Checking masks"), strict=True
        ):
            for value, colour, area in found:
                if is_numbered:
                    self.numbered.add((value, colour))
                else:
                    self.painted.add(colour)
                self.areas[colour] += area
                self.first_with.setdefault(colour, path)

    def check_strays(self, names: dict[int, str]) -> None:
        """A few other pixels in black and white masks would turn all the white into "ignore"."""
        others = sorted(self.colours - {_BLACK, _WHITE})
        code = dict(standard_code({*others}) or {}) | {c: n for n, c in self.numbered if c}
        numbers = {code.get(colour) for colour in others}
        if numbers <= {*names, *range(len(others) + 1)}:
            return  # Rare classes.
        area = sum(self.areas[colour] for colour in others)
        if self._has_white_void and area < _STRAY * min(self.areas[_BLACK], self.areas[_WHITE]):
            raise ValueError(
                f"the masks are black and white but for {area:,} of their pixels, such as those of "
                f"{others[0]} in {self.first_with[others[0]]}; repaint them, or if white does mean "
                '"ignore", name the classes in labels.txt'
            )

    @property
    def _has_white_void(self) -> bool:
        return _WHITE in self.painted or (VOID, _WHITE) in self.numbered

    @property
    def colours(self) -> set[Colour]:
        return {c for c in self.painted | {colour for _, colour in self.numbered} if c is not None}

    @property
    def is_binary(self) -> bool:
        """White would mean "ignore", and leave a single class."""
        return self._has_white_void and self.colours == {_BLACK, _WHITE}

    @property
    def is_numbered(self) -> bool:
        """Whether each file can be read by itself. Tools that shrink a PNG renumber its palette."""
        if self.is_binary or (code := standard_code(self.painted)) is None:
            return False
        pairs = self.numbered | {(code[c], c) for c in self.painted if c is not None}
        pairs = {(n, c) for n, c in pairs if n != VOID and c not in (None, _BLACK, (n, n, n))}
        return len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs})


def _colours_in(path: Path) -> tuple[bool, list[tuple[int, Colour | None, int]]]:
    painting = read_painting(path, str(path))
    areas = painting.areas()
    return painting.is_numbered, [(n, painting.colour(n), area) for n, area in areas.items()]


def find_code(
    paths: list[Path], listed: ClassList | None, of_all_splits: Callable[[], list[Path]]
) -> ColourCode | None:
    """None if the masks hold class numbers."""
    seen = _Seen()
    seen.look_at(paths)
    if listed and listed.colors:
        is_grey = all(r == g == b for r, g, b in seen.colours)
        if listed.colors.keys() >= seen.colours or (seen.painted and not is_grey):
            return listed.colors
    if not seen.is_numbered:  # A class must have one number in all the splits.
        seen.look_at(sorted(set(of_all_splits()) - set(paths)))
    seen.check_strays(listed.names if listed else {})
    if seen.is_numbered:
        return None
    if not seen.is_binary and (code := standard_code({*seen.colours})):
        return code
    if len(seen.colours) > VOID:
        raise ValueError(
            f"{paths[0]} and the other masks have {len(seen.colours):,} colours in all; "
            "there can be up to 255 classes, each with one colour"
        )
    return {colour: number for number, colour in enumerate(sorted(seen.colours))}


def has_fixed_numbers(colors: ColourCode | None, listed: ClassList | None) -> bool:
    """As against numbers that only come from sorting the colours."""
    if colors is None:
        return True
    known = (listed and listed.colors, {_BLACK: 0, _WHITE: 1}, standard_code({*colors}))
    return colors in known
