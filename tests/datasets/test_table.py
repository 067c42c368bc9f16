import pytest

from sightkit.datasets import load

CLEAN = "path,label\nimg/a 1.jpg,cat\nimg/b.PNG,café\n"


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "data.CSV").write_bytes(text.encode() if isinstance(text, str) else text)
        data = load(tmp_path / "data.CSV", **options)
        return (
            [path.relative_to(tmp_path).as_posix() for path in data.images],
            data.labels,
            data.groups,
        )

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("path,label", "File Name,CLASS"),
        CLEAN.replace("path,label", "photo,species"),
        CLEAN.removeprefix("path,label\n"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "My photos, 2026\n\n" + CLEAN + "\nChecked twice\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + CLEAN,
        ',animal,path\n0,cat,img/a 1.jpg\n1,café,"img/b.PNG"\n',
        "notes;Label;image\nbig, old;cat;img/a 1.jpg\n;café;img/b.PNG\n;;img/unlabelled.jpg",
    ],
)
def test_a_table_as_people_save_it(text, read):
    assert read(text) == (["img/a 1.jpg", "img/b.PNG"], ["cat", "café"], None)


@pytest.mark.parametrize(
    "text",
    [
        'image,tags\na.jpg,"sea, blue sky"\nb.jpg,\n',
        "image,tags\na.jpg,sea;blue sky\nb.jpg,\n",
        "image;tags\na.jpg;sea|blue sky\nb.jpg;\n",
        "image,tag\na.jpg,sea\nb.jpg\na.jpg,blue sky\n",
        "image,tags\na.jpg,sea,blue sky\nb.jpg\n",
        "image,sea,blue sky\na.jpg,1,TRUE\nb.jpg,0,\n",
        "image,tags\na.jpg,\"['sea', 'blue sky']\"\nb.jpg,[]\n",
        "a.jpg,sea,blue sky\nb.jpg,,\n",
    ],
)
def test_tags(text, read):
    assert read(text, tags=True) == (["a.jpg", "b.jpg"], [["sea", "blue sky"], []], None)


def test_letter_case_makes_no_new_class_but_in_single_letters(read):
    labels = ["CAT", "cat", "cat", "a", "A"]
    assert read("\n".join(f"{i}.jpg,{name}" for i, name in enumerate(labels)))[1] == ["cat"] * 3 + [
        "a",
        "A",
    ]


def test_groups(read):
    assert read("path,Group,kind\na.jpg,p1,x\nb.jpg,p1,y\n")[1:] == (["x", "y"], ["p1", "p1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,size,kind\na.jpg,1,x\n", r"which column holds the labels \('size', 'kind'\)"),
        (CLEAN + "img/b.PNG,dog\n", "line 4: img/b.PNG has the labels"),
        (CLEAN + "c,dog\n", "line 4: 'c' is not the name of an image"),
        (CLEAN + "c.jpg,dog,brown\n", "line 4: there are more cells than the header"),
        (CLEAN + 'c.jpg,"dog\nd.jpg,cat\n', "line 4: a quote is not closed"),
        ("path,label\nq,cat\na.jpg,dog\n", "line 2: 'q' is not"),
        ("path,label,author\na.jpg,,Ann\n", "labels is empty"),
        ("id,label\n1,cat\n", "no column of image files"),
        ("", "no column of image files"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_an_open_quote_is_found_after_a_harmless_one(read):
    with pytest.raises(ValueError, match="line 3: a quote is not closed"):
        read('path,label\n"a.jpg" ,cat\nb.jpg,"dog\nc.jpg,"cow"\n')


def test_tables_that_programs_write(read):
    assert read("path,label,class_name\na.jpg,0,cat\nb.jpg,'-1,dog")[1] == ["0", "-1"]
    assert read("path,cat,dog\na.jpg,1.0,0.0\nb.jpg,,1.0", tags=True)[1] == [["cat"], ["dog"]]
