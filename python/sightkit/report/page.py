"""The parts of a report, and the writing of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import sightkit
from sightkit._base.extras import import_extra
from sightkit._base.text import printable, shortened
from sightkit.io.atomic import replacing
from sightkit.plot.tiles import Tile
from sightkit.report.intervals import wilson
from sightkit.report.pictures import Draw, chart, jpeg

TILES = 12
_ROWS_IN_SIGHT = 24


class Share(NamedTuple):
    """A fraction, with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, trials: float) -> "Share":
        return cls(value, *wilson(value, trials))


class Row(NamedTuple):
    name: str
    share: Share
    cells: Sequence[str]


@dataclass
class Page:
    """Text is given as it is. The template escapes all of it."""

    facts: dict[str, str]
    title: str = ""
    scored_on: str = ""
    figures: dict[str, Share] = field(default_factory=dict)
    method: str = "Intervals are Wilson's, widened by a jackknife over the images."
    cautions: list[str] = field(default_factory=list)
    sections: list[dict[str, Any]] = field(default_factory=list)

    def add_figures(
        self, scores: Mapping[str, Any], names: Mapping[str, str], trials: Mapping[str, float]
    ) -> None:
        """All three have the keys of the scores."""
        self.figures |= {name: Share.of(scores[key], trials[key]) for key, name in names.items()}
        if copies := scores.get("test_images_in_training"):
            self.cautions.append(
                f"Test images that are also training images, and flatter the score: {copies:,}."
            )
        if skipped := len(scores.get("skipped", ())):
            self.cautions.append(f"Images that could not be read, and were left out: {skipped:,}.")

    def add_table(self, title: str, text: str, header: Sequence[str], rows: Sequence[Row]) -> None:
        """The worst rows come first, and a long table is folded after those."""
        rows = sorted(rows, key=lambda row: (row.share.value, row.share.high))
        parts = {"rows": rows[:_ROWS_IN_SIGHT], "folded": rows[_ROWS_IN_SIGHT:]}
        self.sections.append({"title": title, "text": text, "header": header, **parts})

    def add_chart(
        self, title: str, text: str, draw: Draw, inches: tuple[float, float] = (5.5, 3.6)
    ) -> None:
        self.sections.append({"title": title, "text": text, "chart": chart(draw, inches)})

    def add_tiles(
        self, title: str, text: str, tiles: Sequence[Tile], images: Any = (), size: str = "small"
    ) -> None:
        """`images` are those that the tiles point to. Without tiles, there is no section."""
        names = _file_names(images, {tile.image for tile in tiles if tile.image is not None})
        shown = [
            (jpeg(tile.picture), tile.caption, tile.key, names.get(tile.image)) for tile in tiles
        ]
        if shown:
            self.sections.append({"title": title, "text": text, "tiles": shown, "size": size})

    def write(self, path: Path) -> None:
        jinja = import_extra("jinja2", "all")
        environment = jinja.Environment(
            autoescape=True,
            finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
            undefined=jinja.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(percent="{:.1%}".format, shortened=shortened)
        template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
        with replacing(path) as temporary:
            temporary.write_text(template.render(vars(self), version=sightkit.__version__), "utf-8")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun[-1] in 'sx' else 's'}"


def _file_names(images: Any, positions: set[int]) -> dict[int | None, str]:
    """A file's own name, and its folder's only where another file has that name too."""
    if not positions or not isinstance(images[0], Path):
        return {position: f"image {position}" for position in positions}
    uses = Counter(path.name for path in set(images))
    return {i: "/".join(images[i].parts[-1 - (uses[images[i].name] > 1) :]) for i in positions}
