"""`python -m benchmarks.chart` draws docs/speed.svg from the table in docs/performance.md."""

import re
from pathlib import Path
from string import Template
from xml.sax.saxutils import escape

DOCS = Path(__file__).parents[1] / "docs"

# A short name for each bar, and how the title of its row starts.
ROWS = {
    "Classify scenes, from files": "Scenes, files to predictions, the default",
    "Detect people with a window": "People, an image at a time, WindowDetector",
    "Retrieve, after SIFT": "Search and verify",
    "Segment an image": "Pixels, predicting",
    "Dense SIFT": "Dense SIFT",
    "HOG": "HOG",
    "k-means, 500,000 SIFT": "k-means, 500,000 SIFT (uint8)",
    "Exact neighbours, embeddings": "10 nearest by L2, fit and search: embeddings",
    "RBF SVM, 60,000 images": "RBF SVC, C=10, fit: clothes",
    "Linear SVM, 60,000 images": "LinearSVC",
}
_TOP, _STEP, _LEFT, _LONGEST = 46, 26, 216, 200
_CHART = Template("""\
<svg xmlns="http://www.w3.org/2000/svg" width="840" height="$height" font-size="13" \
font-family="Helvetica, Arial, sans-serif" fill="#1f2328">
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="12" y="26" font-size="15" font-weight="bold">Times as fast as the fastest peer</text>
$rows</svg>
""")
_ROW = Template("""\
<g transform="translate($left $y)"><text x="-8" y="13" text-anchor="end">$name</text>\
<rect width="$length" height="17" fill="#0969da"/>\
<text x="$end" y="13" font-weight="bold">$ratio</text>\
<text x="$notes" y="13" fill="#59636e">$times</text></g>
""")


def table(page):
    """The rows of the races on AVX-512, each by column."""
    if not (found := re.search(r"<!-- races avx512 -->\n((?:\|.*\n)+)", page)):
        raise ValueError("the table of speed is empty; run: python -m benchmarks --write")
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in found[1].splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def chart(page):
    rows = table(page)
    chosen = {name: _find(rows, title) for name, title in ROWS.items()}
    ratios = {name: float(row["Ratio"].removesuffix("×")) for name, row in chosen.items()}
    bars = []
    for place, name in enumerate(sorted(ratios, key=ratios.get, reverse=True)):
        row = chosen[name]
        length = round(_LONGEST * ratios[name] / max(ratios.values()))
        bars.append(
            _ROW.substitute(
                left=_LEFT,
                y=_TOP + place * _STEP,
                name=escape(name),
                length=length,
                end=length + 6,
                ratio=row["Ratio"],
                notes=_LONGEST + 56,
                times=escape(f"{row['sightkit']} against {_rival(row)}"),
            )
        )
    return _CHART.substitute(height=_TOP + len(bars) * _STEP + 6, rows="".join(bars))


def _find(rows, title):
    for row in rows:
        if row["Work"].startswith(title):
            return row
    raise ValueError(f"the table of speed has no row that starts with {title!r}")


def _rival(row):
    """The one that the ratio is against."""
    rivals = [row["Fastest peer"], row["NumPy"] and f"NumPy {row['NumPy']}"]
    name, time, unit = min((cell.rsplit(maxsplit=2) for cell in rivals if cell), key=_seconds)
    return f"{time} {unit} ({name})"


def _seconds(rival):
    _, time, unit = rival
    return float(time) / (1000 if unit == "ms" else 1)


if __name__ == "__main__":
    page = (DOCS / "performance.md").read_text("utf-8")
    (DOCS / "speed.svg").write_text(chart(page), "utf-8", newline="\n")
