import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sightkit
from sightkit.datasets import folders
from tests.views import poster, view_of


def write(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture
def indexed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["=a.png", "b.jpg", "sub/c.png"]):
        write(f"photos/{name}", poster(seed))
    write("shots/known.png", np.pad(poster(0), [(30, 10), (50, 20)]))
    write("shots/other.png", poster(9))
    assert cli("index", "photos", "-o", "i").code == 0
    return tmp_path


def changes(cli, folder="photos"):
    report = json.loads(cli("index", folder, "-o", "i", "--json").out)
    return [report[key] for key in ("new", "changed", "gone", "unchanged")]


def found(cli, *arguments):
    results = json.loads(cli("search", *arguments, "--json").out)
    return [[match["id"] for match in result["matches"]] for result in results]


def test_search_says_which_and_where(cli, indexed):
    Path("shots/z.jpg").write_text("no picture")
    result = cli("search", "i", "shots", "--format", "json")
    (match,), nothing = (each["matches"] for each in json.loads(result.out))
    assert (match["box"], nothing) == ([50, 30, 370, 270], [])
    assert Path(match["path"]).samefile("photos/=a.png")
    assert "skipped" in result.err
    assert cli("search", "i", "shots").out.splitlines()[2].endswith("(no match)")
    assert (
        cli("search", "i", "shots", "--format", "csv").out.splitlines()[1].split(",")[1]
        == "'=a.png"
    )
    assert found(cli, "i", "shots", "--box", 0, 0, 20, 20) == [[], []]
    assert found(cli, "i", "shots", "--expand") == [["=a.png"], []]
    assert list(map(len, found(cli, "i", "shots", "--raw", "-k", 2))) == [2, 2]
    assert json.loads(cli("info", "i", "--json").out)["images"] == 3


def test_drawing(cli, indexed, monkeypatch):
    monkeypatch.chdir("shots")
    cli("search", "../i", ".", "--draw", "out")
    drawn = sightkit.read_image("out/known.png").astype(int)
    assert drawn.shape[1] > 2 * 320
    assert (
        np.ptp(drawn[269:271, 60:360], axis=2).max(axis=0) > 100
    ).all()  # The outline's lower edge.
    assert sightkit.read_image("out/other.png").shape == (240, 320, 3)
    Path("../photos/=a.png").unlink()
    assert "without its match" in cli("search", "../i", ".", "--draw", "out").err
    assert sightkit.read_image("out/known.png").shape == (280, 390, 3)


def test_a_second_run_reads_only_what_changed(cli, indexed, monkeypatch):
    read, extract = [], sightkit.KeypointSIFT.extract
    monkeypatch.setattr(
        sightkit.KeypointSIFT, "extract", lambda self, i: read.append(i.name) or extract(self, i)
    )
    written = Path("i").stat().st_mtime_ns
    assert changes(cli, indexed / "photos") == [0, 0, 0, 3]
    assert (read, Path("i").stat().st_mtime_ns) == ([], written)
    Path("photos/=a.png").unlink()
    write("photos/b.jpg", poster(9))
    write("photos/d.png", poster(4))
    assert changes(cli) == [1, 1, 1, 1]
    assert sorted(read) == ["b.jpg", "d.png"]
    write("shots/view.png", view_of(poster(2)))
    assert found(cli, "i", "shots") == [[], ["b.jpg"], ["sub/c.png"]]
    Path("photos/d.png").write_text("no picture")
    assert changes(cli) == [0, 0, 1, 2]
    Path("photos").rename("moved")
    assert changes(cli, "moved") == [0, 0, 0, 2]


def test_a_second_run_keeps_what_it_cannot_see(cli, indexed, monkeypatch):
    index, list_folder = sightkit.load("i"), folders._list
    index.add([poster(9)], ["by hand"])
    sightkit.save(index, "i")

    def locked(folder):
        if folder.name == "sub":
            raise PermissionError(13, "Permission denied")
        return list_folder(folder)

    monkeypatch.setattr(folders, "_list", locked)
    write("photos/d.png", poster(4))
    assert changes(cli) == [1, 0, 0, 3]
    assert {"by hand", "sub/c.png"} < set(sightkit.load("i").ids_)


def test_refusals_leave_files_alone(cli, indexed, refusal):
    Path("empty").mkdir()
    sightkit.save(sightkit.KMeans(), "model")
    before = {name: Path(name).read_bytes() for name in ("i", "model", "photos/b.jpg")}
    for arguments, message in [
        ("index absent -o i", "No such file"),
        ("index empty -o i", "found no images"),
        ("index photos/b.jpg -o m", "is a file"),
        ("index shots -o i", "is the index of"),
        ("index photos -o i --words 7", "--rebuild"),
        ("index photos -o model", "not written by"),
        ("index photos -o photos/b.jpg", "not a sightkit model"),
        ("search model shots", "holds a KMeans"),
        ("predict i shots", "use `sightkit search`"),
        ("search i shots --raw --expand", "does not apply"),
        ("search i shots --box 900 0 950 9", "holds nothing"),
    ]:
        assert message in refusal(indexed, arguments)
    assert before == {name: Path(name).read_bytes() for name in before}
    assert cli("index", "shots", "-o", "i", "--rebuild", "--words", 50).code == 0
    assert sightkit.load("i").ids_ == ["known.png", "other.png"]
