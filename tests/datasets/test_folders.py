import pytest

from sightkit.datasets import find_images, load, load_folders


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_a_folder_as_people_keep_it(tmp_path):
    kept = ["cafe\u0301/a.png", "my cats/1.JPG", "my cats/2 b.jpeg", "my cats/2019/summer/3.TIF"]
    junk = ["my cats/Thumbs.db", "my cats/._1.JPG", ".git/x.png", "__MACOSX/my cats/1.JPG"]
    make(tmp_path, *kept, *junk, "my cats/notes.txt", "loose.jpg", "empty/.DS_Store")
    data = load_folders(tmp_path)
    assert data.images == [tmp_path / name for name in kept]
    assert data.labels == ["café", "my cats", "my cats", "my cats"]
    assert {path.name: reason for path, reason in data.ignored.items()} == {
        "loose.jpg": "not in a class folder",
        "empty": "a folder without images",
        "notes.txt": "not an image file",
    }


def test_a_link_back_up_is_followed_once(tmp_path):
    make(tmp_path, "a/1.jpg", "elsewhere/2.jpg")
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    (tmp_path / "a/more").symlink_to(tmp_path / "elsewhere")
    assert [path.name for path in find_images(tmp_path / "a")] == ["1.jpg", "2.jpg"]


def test_splits_are_not_taken_for_classes(tmp_path):
    with pytest.raises(ValueError, match=r"holds splits \(Test, train\)"):
        load_folders(make(tmp_path, "train/cat/1.jpg", "Test/cat/2.jpg"))


def test_a_class_may_be_called_train(tmp_path):
    assert load_folders(make(tmp_path, "train/1.jpg", "bus/2.jpg")).labels == ["bus", "train"]


def test_no_class_folders(tmp_path):
    with pytest.raises(ValueError, match="no class folders"):
        load_folders(make(tmp_path, "1.jpg"))
    with pytest.raises(FileNotFoundError):
        load_folders(tmp_path / "absent")


def test_a_flat_test_folder_is_no_class(tmp_path):
    with pytest.raises(ValueError, match=r"holds splits \(seg_train\)"):
        load_folders(make(tmp_path, "seg_train/cat/1.jpg", "seg_test/2.jpg"))


def test_a_link_to_the_root_takes_no_other_class_in(tmp_path):
    (make(tmp_path, "a/1.jpg", "b/2.jpg") / "a/up").symlink_to("..")
    assert load_folders(tmp_path).labels == ["a", "b"]


@pytest.mark.parametrize("other", ["eval", "dev", "Holdout"])
def test_other_names_of_a_test_split(other, tmp_path):
    make(tmp_path, "train/cat/1.jpg", "train_old/cow/1.jpg", f"{other}/dog/2.jpg")
    assert (load(tmp_path).labels, load(tmp_path, "test").labels) == (["cat"], ["dog"])
    assert load(tmp_path, "train_old").labels == ["cow"]


def test_flat_splits_are_no_classes(tmp_path):
    with pytest.raises(ValueError, match=r"without class folders.*train\.csv"):
        load(make(tmp_path, "train/1.jpg", "test/2.jpg", "train.csv"))


@pytest.mark.parametrize(
    "classes", [("bus", "freight_train", "train"), ("test_strip", "test_tube")]
)
def test_classes_may_share_the_name_of_a_split(classes, tmp_path):
    make(tmp_path, *(f"{name}/day/1.jpg" for name in classes))
    assert load(tmp_path).labels == list(classes)
