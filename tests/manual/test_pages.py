"""The pages agree with the code, and with each other."""

import re
from xml.etree import ElementTree

import pytest
import typer

from benchmarks import chart
from docs import make_api
from sightkit.cli import app
from tests.manual.pages import BLOCK, PAGES, ROOT, name_of


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\((.*?)\)", prose(ROOT / "README.md"))
    assert {ROOT / path for path in listed} >= {*ROOT.glob("docs/*.md")}


def test_every_option_is_described():
    described = {*re.findall(r"--\w[\w-]*", prose(ROOT / "docs/commands.md"))}
    commands = typer.main.get_command(app).commands.values()
    options = {name for one in commands for option in one.params for name in option.opts}
    assert described == {name for name in options if name.startswith("--")} | {"--help"}


def test_the_api_reference_is_current():
    is_current = make_api.PAGE.read_text("utf-8") == make_api.page()
    assert is_current, "run: python -m docs.make_api"


def test_every_public_name_has_a_docstring():
    lacking = []
    for entries in make_api.chapters().values():
        for name, value in entries.items():
            # A dataclass or a named tuple without one is given its signature.
            if not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("):
                lacking.append(name)
            methods = make_api.methods(value).values()
            lacking += [method.__qualname__ for method in methods if not method.__doc__]
    assert not sorted({*lacking})


def test_the_chart_shows_the_table(monkeypatch):
    page = """<!-- races avx512 -->
| Work | sightkit | NumPy | Fastest peer | Ratio | Result |
|---|---|---|---|---|---|
| Sum, large | 0.5 s | 2 s | A & B 1 s | 2.0× | Exact |
| Product | 10 ms | 80 ms | C 0.2 s | 8.0× | |
"""
    monkeypatch.setattr(chart, "ROWS", {"Adding": "Sum", "Multiplying": "Product"})
    groups = ElementTree.fromstring(chart.chart(page)).findall("{*}g")
    assert [[*group.itertext()] for group in groups] == [
        ["Multiplying", "8.0×", "10 ms against 80 ms (NumPy)"],
        ["Adding", "2.0×", "0.5 s against 1 s (A & B)"],
    ]
    long, short = (int(group.find("{*}rect").get("width")) for group in groups)
    assert long == 4 * short
    with pytest.raises(ValueError, match="no row that starts with 'Sum'"):
        chart.chart(page.replace("Sum", "Total"))
