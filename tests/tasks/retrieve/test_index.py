import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sightkit import ImageIndex, KeypointSIFT, LocalFeatures, load, save
from sightkit._base.parallel import map_items
from sightkit.tasks.retrieve import building
from tests.matrices import SEEDS
from tests.reference.retrieve import corner_error
from tests.views import OBLIQUE, SIZE, keypoints, poster, seen_again, some_of, together, view_of

OBJECTS = [keypoints(seed) for seed in range(12)]
FLAT = np.zeros((30, 30), np.uint8)


@pytest.fixture
def index():
    return ImageIndex().fit(OBJECTS)


def ids(matches):
    return [match.id for match in matches]


def answers(index):
    queries = [seen_again(found) for found in OBJECTS[:3]]
    matches = [m for q in queries for v in (True, False) for m in index.search(q, verify=v)]
    return [(m.id, m.score, m.inliers, np.ravel(m.homography).tolist()) for m in matches]


def test_an_object_is_found_in_clutter_and_nothing_else_is(every_level, index):
    for number, found in enumerate(OBJECTS):
        (match,) = index.search(together(seen_again(found), keypoints(99, 500)))
        assert match.id == number
        assert corner_error(np.linalg.inv(match.homography), OBLIQUE, SIZE) < 1
    assert index.search(keypoints(99)) == []
    scrambled = seen_again(OBJECTS[3], misplaced=1)
    assert index.search(scrambled) == []
    assert ids(index.search(scrambled, 1, verify=False)) == [3]
    assert len(index.search(scrambled, 5, min_score=None)) == 5


@pytest.mark.parametrize("count", [1, 5])
def test_pictures(count):
    index = ImageIndex().fit([*map(poster, range(count)), FLAT])
    assert ids(index.search(view_of(poster(count - 1)))) == [count - 1]
    assert index.search(poster(9)) == index.search(FLAT, box=(0, 0, 9, 9)) == []


def test_a_box_chooses_among_objects(index):
    is_left = [found.xy[:, 0] < 160 for found in OBJECTS]
    query = together(some_of(OBJECTS[0], is_left[0]), some_of(OBJECTS[1], ~is_left[1]))
    assert sorted(ids(index.search(query))) == [0, 1]
    (match,) = index.search(query, box=(160, -50, 999, 240))
    assert match.id == 1
    assert match.outline[:, 0].min() == 160
    assert index.search(query, box=(0, 0, 0.1, 0.1)) == []


def test_expansion_finds_what_only_a_match_shares():
    whole = keypoints(50, 300)
    query, far = some_of(whole, slice(150)), seen_again(some_of(whole, slice(150, None)))
    index = ImageIndex().fit([far, whole, *OBJECTS])
    assert ids(index.search(query)) == [1]
    found = index.search(query, expand=True)
    assert ids(found) == [1, 0]
    assert corner_error(found[1].homography, OBLIQUE, SIZE) < 1
    assert index.search(keypoints(99), expand=True) == []


def test_repeated_texture_does_not_outvote_an_object(index):
    def windows(seed):
        return replace(keypoints(seed, 300), descriptors=keypoints(70).descriptors[[0] * 300])

    index.add([windows(1)])
    query = together(some_of(OBJECTS[4], slice(40)), windows(2))
    assert ids(index.search(query, 1, verify=False)) == ids(index.search(query)) == [4]


def test_users_ids_adding_and_removing(tmp_path):
    index = ImageIndex().fit(OBJECTS[:3], ["a", tmp_path, np.int64(70)])
    assert index.add(OBJECTS[3:5]) == [3, 4]
    index.remove("a")
    index.remove([4])
    assert index.add(OBJECTS[:1]) == [5]
    assert index.ids_ == [str(tmp_path), 70, 3, 5]
    assert (len(index), tmp_path in index, "a" in index) == (4, True, False)
    assert [ids(index.search(o)) for o in OBJECTS[:5]] == [[5], [str(tmp_path)], [70], [3], []]
    for call, message in [
        (lambda: index.add(OBJECTS[:2], ["new", 70]), "already"),
        (lambda: index.add(OBJECTS[:2], ["x", "x"]), "twice"),
        (lambda: index.add(OBJECTS[:2], ["x"]), "2 images but 1 ids"),
        (lambda: index.add([OBJECTS[0], keypoints(0, length=5)]), "descriptors"),
        (lambda: index.remove([3, "a"]), "no id 'a'"),
        (lambda: index.remove(1.5), "whole number"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert len(index) == 4
    index.remove(index.ids_)
    save(index, tmp_path / "empty")
    assert load(tmp_path / "empty", mmap=True).search(OBJECTS[0]) == []


@given(SEEDS)
def test_any_changes_equal_a_fresh_index(seed):
    generator, words = np.random.default_rng(seed), keypoints(80, 40).descriptors
    index = ImageIndex(vocabulary=words).fit(OBJECTS[:2])
    for number in generator.integers(2, 8, 12).tolist():
        index.remove(number) if number in index else index.add([OBJECTS[number]], [number])
        if generator.random() < 0.3:
            assert index.n_stored_ == 200 * len(index)
    fresh = ImageIndex(vocabulary=words).fit([OBJECTS[i] for i in index.ids_], index.ids_)
    assert answers(index) == answers(fresh)


def test_images_beyond_the_sample_are_indexed_too(monkeypatch):
    monkeypatch.setattr(building, "_IMAGES_SAMPLED", 3)
    index = ImageIndex(n_words=30).fit(OBJECTS)
    assert [ids(index.search(found)) for found in OBJECTS] == [[i] for i in range(12)]


def test_users_own_descriptors():
    rows = np.array([found.descriptors / 255 + 1e6 for found in OBJECTS])
    placed = [LocalFeatures(own, found.xy, SIZE) for own, found in zip(rows, OBJECTS, strict=True)]
    assert ids(ImageIndex(None).fit(placed).search(placed[5])) == [5]
    bare = ImageIndex(None).fit(rows)
    assert ids(bare.search(rows[7, ::2], 1, verify=False)) == [7]
    with pytest.raises(ValueError, match="verify=False"):
        bare.search(rows[7])


def test_unreadable_files(tmp_path):
    paths, errors = [tmp_path / name for name in ("bad.png", "good.png", "absent.png")], []
    paths[0].write_text("no picture")
    Image.fromarray(poster(0)).save(paths[1])
    with pytest.raises(OSError, match=r"\.png"):
        ImageIndex().fit(paths)
    index = ImageIndex().fit(paths, on_error=errors.append)
    assert (index.ids_, len(errors)) == ([1], 2)
    assert index.add(paths, on_error=errors.append) == [4]


def test_saved_pickled_and_on_any_threads(index, tmp_path, on_threads):
    expected = answers(index)
    assert on_threads(lambda: answers(clone(index).fit(OBJECTS))) == [expected] * 3
    save(index, tmp_path / "i")
    mapped = load(tmp_path / "i", mmap=True)
    assert isinstance(mapped.contents_["arrays"]["signatures"], np.memmap)
    for copy in (load(tmp_path / "i"), mapped, pickle.loads(pickle.dumps(mapped))):
        assert answers(copy) == expected
    mapped.remove(0)
    mapped.add(OBJECTS[:1])
    save(mapped, tmp_path / "i")
    assert ids(load(tmp_path / "i").search(OBJECTS[0])) == [12]


@pytest.mark.parametrize("mmap", [False, True])
def test_arrays_that_disagree_are_refused(index, tmp_path, mmap):
    save(index, tmp_path / "i")
    arrays = load_file(tmp_path / "i")
    with safe_open(tmp_path / "i", "numpy") as file:
        metadata = file.metadata()
    for key, good in arrays.items():
        damaged = (
            [good[1:], good.ravel()[:, None]] if "vocabulary" in key else [good[1:], good[None]]
        )
        if good.dtype.kind == "i":
            damaged += [good + 1, -good - 1, good.astype(np.int16)]
        if good.dtype.kind == "f":
            damaged.append(good * np.nan)
        for bad in damaged:
            save_file(arrays | {key: bad}, tmp_path / "bad", metadata)
            with pytest.raises(ValueError, match="is damaged"):
                load(tmp_path / "bad", mmap=mmap)


def test_searches_while_other_threads_change_it(index):
    def work(number):
        for _ in range(10):
            index.add([keypoints(100 + number)], [f"own {number}"])
            assert ids(index.search(keypoints(100 + number))) == [f"own {number}"]
            assert ids(index.search(OBJECTS[number])) == [number]
            index.remove(f"own {number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert index.ids_ == list(range(12))


def test_bad_input_is_named(index):
    with pytest.raises(NotFittedError):
        ImageIndex().search(OBJECTS[0])
    for settings, images, message in [
        ({}, [], "no images"),
        ({}, [FLAT], "no image has any features"),
        ({}, "photos", "sequence of images"),
        ({}, OBJECTS[0], "put a single one in a list"),
        ({"n_words": 999}, OBJECTS[:1], "as many features"),
        ({"n_words": 5, "vocabulary": np.eye(32)}, OBJECTS, "not both"),
        ({"vocabulary": np.eye(5)}, OBJECTS, "vocabulary"),
        ({"features": "sift"}, OBJECTS, "features must be"),
        ({"shortlist": 0}, OBJECTS, "shortlist"),
    ]:
        with pytest.raises(ValueError, match=message):
            ImageIndex(**settings).fit(images)
    for options, message in [
        ({"k": 0}, "k must"),
        ({"box": (1, 2)}, "box must"),
        ({"box": (400, 0, 500, 9)}, "holds nothing"),
        ({"expand": True, "verify": False}, "needs verify"),
    ]:
        with pytest.raises(ValueError, match=message):
            index.search(OBJECTS[0], **options)


def test_dvd_covers(real_data):
    covers, photos = (
        sorted((real_data("dvd-covers") / part).iterdir()) for part in ("reference", "query")
    )
    index, queries = ImageIndex().fit(covers), list(map_items(KeypointSIFT().extract, photos, ""))
    assert sum(ids(index.search(query, 1)) == [i] for i, query in enumerate(queries)) >= 99
    index.remove(range(50, 100))
    assert sum(bool(index.search(query)) for query in queries[50:]) <= 1


def test_new_ids_go_on_from_given_numbers():
    index = ImageIndex().fit(OBJECTS[:3], ids=[1, 2, 4])
    assert index.add(OBJECTS[3:5]) == [5, 6]
    with pytest.raises(ValueError, match="a set does not keep"):
        index.add(OBJECTS[:2], ids={"a", "b"})
