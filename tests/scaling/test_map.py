"""The map, and the tasks on top of it, on a cluster of real processes."""

import os
import pickle
import signal
import socket
import threading
import time
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

import distributed
import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sightkit
from sightkit import _native
from sightkit._base.dask import map as cluster
from sightkit._base.dask.workplace import working_for
from sightkit._base.parallel import Portable, map_items
from sightkit.io.images import UnreadableImageError
from sightkit.tasks.classifier.cache import caching
from tests.cli.commands.test_pose import figure
from tests.cli.conftest import cli  # noqa: F401
from tests.clusters import die_once, spread
from tests.pictures import boxed_shapes, patchwork, textures, write_folders
from tests.programs import is_stopped_by_ctrl_c, run_python


@pytest.fixture
def on_cluster(client):
    return lambda: joblib.parallel_config(backend="dask")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Relative paths and labels, in a folder that is not the workers' own."""
    monkeypatch.chdir(tmp_path)
    paths = sorted(write_folders(Path("photos"), *textures(3, 8)).glob("*/*"))
    return paths, [path.parent.name for path in paths]


@pytest.fixture
def opened_here(monkeypatch):
    """The files that this process decodes."""
    names, read = [], sightkit.io.images._read_file
    monkeypatch.setattr(
        sightkit.io.images, "_read_file", lambda path, side: names.append(path) or read(path, side)
    )
    return names


def test_both_workers_take_part_on_one_thread_and_the_order_is_kept(client, on_cluster):
    def where(i):
        time.sleep(0.002)
        return i, os.getpid(), _native.core.num_threads()

    with on_cluster():
        numbers, processes, threads = zip(*spread(where, range(200)), strict=True)
    assert numbers == tuple(range(200))
    assert set(processes) == set(client.run(os.getpid).values())
    assert set(threads) == {1}


def test_an_unmarked_function_stays_in_this_process(on_cluster):
    seen = []
    with on_cluster():
        list(map_items(lambda i: seen.append(os.getpid()), range(50), ""))
    assert seen == [os.getpid()] * 50


@pytest.mark.parametrize("backend", ["loky", "threading", "sequential"])
def test_other_backends_change_nothing(backend, client):
    with joblib.parallel_config(backend=backend):
        assert set(spread(lambda _: os.getpid(), range(50))) == {os.getpid()}


def test_a_map_within_a_task_stays_on_its_worker(on_cluster):
    def inner():
        return set(spread(lambda _: os.getpid(), range(9))) == {os.getpid()}

    with on_cluster():
        assert all(joblib.Parallel()(joblib.delayed(inner)() for _ in range(4)))


def test_the_model_is_sent_once_and_made_once_on_each_worker(on_cluster, tmp_path):
    pickled, log = [], tmp_path / "made"

    class Model:
        def __reduce__(self):
            pickled.append(1)
            return bytes, (bytes(11_000_000),)  # Dask would warn of so much.

    def make(model):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return lambda _: time.sleep(0.002) or len(model)

    with on_cluster():
        assert set(map_items(Portable(partial(make, Model())), range(200), "")) == {11_000_000}
    made = log.read_text().split()
    assert (len(pickled), len(set(made))) == (1, len(made))


def test_items_that_dask_would_take_for_tasks_arrive_as_they_are(on_cluster):
    items = [(len, "abc"), ["x"], {"a": (1,)}, None, "sightkit", np.arange(3.0)]
    with on_cluster():
        results = list(spread(lambda item: item, items))
    assert_equal(results, items)
    assert results[-1].flags.writeable


def test_the_first_error_is_raised_after_the_results_before_it(on_cluster):
    def fail(i):
        if i >= 37:
            raise KeyError(i)
        return i

    results = []
    with on_cluster(), pytest.raises(KeyError, match="37") as caught:
        results.extend(spread(fail, range(1000)))
    assert results == list(range(37))
    assert "in fail" in caught.value.__notes__[0]


def test_work_ahead_is_bounded_and_an_early_end_leaves_nothing(client, on_cluster):
    class Endless:
        read = 0

        def __len__(self):
            return 10**9

        def __getitem__(self, i):
            self.read = i + 1
            return i

    items = Endless()
    with on_cluster(), closing(spread(lambda _: bytes(1 << 20), items)) as results:
        for taken in range(100):
            next(results)
            assert items.read - taken <= 8 * (8 + 8)  # Batches of 8 MB, ahead and just fetched.
    deadline = time.monotonic() + 30
    while client.cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not client.cluster.scheduler.tasks


def test_progress_counts_every_item(client, on_cluster):
    counts = []
    with on_cluster():
        backend = joblib.parallel.get_active_backend()[0]
        list(cluster.map_on_cluster(backend, lambda: abs, range(300), counts.append))
    assert sum(counts) == 300
    assert len(counts) > 4


def test_what_cannot_be_pickled_runs_here_with_a_warning(on_cluster):
    lock = threading.Lock()
    with on_cluster():
        with pytest.warns(UserWarning, match="stays on this machine.*lock"):
            assert list(spread(lambda i: lock.locked() + i, range(9))) == list(range(9))
        with pytest.warns(UserWarning, match="stays on this machine.*lock"):
            names = list(spread(lambda item: type(item).__name__, [1] * 40 + [lock, 1.0]))
    assert names == ["int"] * 40 + ["lock", "float"]


def test_opened_images_keep_their_tags(on_cluster, tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(textures(1, 1)[0][0]).save(path := tmp_path / "turned.tif", exif=exif)
    expected = sightkit.TinyImage().fit_transform([path] * 2)
    with Image.open(path) as image, on_cluster(), pytest.warns(UserWarning, match="opened PIL"):
        assert_array_equal(sightkit.TinyImage().fit_transform([image] * 2), expected)


def test_workers_of_another_version_are_refused(on_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    with on_cluster(), pytest.raises(ValueError, match=r"the caller has 0\.0\.0"):
        list(spread(abs, range(4)))


@pytest.mark.parametrize(
    "model",
    [
        sightkit.HOG(),
        sightkit.GIST(),
        sightkit.BagOfWords(sightkit.DenseSIFT(), 20, weighting="tfidf", random_state=0),
        sightkit.FisherVector(sightkit.Patches(), 4, pca=8, levels=1, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_features_have_the_same_bits_and_workers_read_the_files(
    model, on_cluster, photos, opened_here
):
    expected = model.fit_transform(photos[0])
    with on_cluster():
        model.fit(photos[0])
        opened_here.clear()
        assert_array_equal(model.transform(photos[0]), expected)
    assert not opened_here


@pytest.mark.parametrize(("features", "kind"), [("auto", "auto"), ("spm", "svm"), ("hog", "knn")])
def test_a_classifier_learns_and_answers_the_same(features, kind, on_cluster, photos, opened_here):
    here = sightkit.ImageClassifier(features, kind).fit(*photos)
    expected = here.predict_proba(photos[0])
    with on_cluster():
        there = sightkit.ImageClassifier(features, kind).fit(*photos)
        opened_here.clear()
        assert_array_equal(there.predict_proba(photos[0]), expected)
    assert not opened_here


def test_regions_are_cut_and_scored_on_the_workers(on_cluster, photos, opened_here):
    model = sightkit.ImageClassifier("lbp").fit(*photos)
    boxes = [[[0, 0, 40, 40], [20, 5, 90, 45]][: i % 3] for i in range(24)]
    expected = model.predict_regions(photos[0], boxes, min_score=None)
    opened_here.clear()
    with on_cluster():
        found = model.predict_regions(photos[0], boxes, min_score=None)
    assert_equal(list(map(asdict, found)), list(map(asdict, expected)))
    assert not opened_here


def test_a_foreign_transformer_stays_here(on_cluster, photos):
    sizes = FunctionTransformer(lambda paths: np.array([[p.stat().st_size] for p in paths]))
    model = sightkit.ImageClassifier(make_pipeline(sizes), "knn")
    expected = model.fit(*photos).predict(photos[0])
    with on_cluster():
        assert_array_equal(model.fit(*photos).predict(photos[0]), expected)


def test_workers_and_caller_share_the_cache(on_cluster, photos, opened_here):
    model = sightkit.ImageClassifier("spm").fit(*photos)
    with caching("cache"):
        with on_cluster():
            there = model.predict_proba(photos[0])
        opened_here.clear()
        assert_array_equal(model.predict_proba(photos[0]), there)
    assert not opened_here
    assert len(list(Path("cache").iterdir())) == len(photos[0])


@pytest.mark.parametrize("kind", ["WindowDetector", "ExemplarDetector"])
def test_a_detector_learns_and_finds_the_same(kind, on_cluster):
    def work():
        detector = getattr(sightkit, kind)().fit(*boxed_shapes(6))
        return list(map(asdict, detector.predict(boxed_shapes(5, seed=1)[0], None)))

    expected = work()
    with on_cluster():
        assert_equal(work(), expected)
    assert len(expected[0]["boxes"])


def test_poses_are_the_same(on_cluster):
    generator, boxes = np.random.default_rng(0), [[30, 5, 90, 130]] * 8
    images, poses = zip(*(figure(generator) for _ in boxes), strict=True)
    model = sightkit.PoseEstimator().fit(images, poses)
    expected = model.predict(images, boxes)
    with on_cluster():
        assert_array_equal(model.predict(images, boxes), expected)


def test_an_index_is_the_same(on_cluster, photos, opened_here):
    def work():
        index = sightkit.ImageIndex().fit(photos[0][:12])
        index.add([*photos[0][12:], "absent.png"], on_error=errors.append)
        return index.contents_

    errors = []
    expected = work()
    opened_here.clear()
    with on_cluster():
        assert_equal(work(), expected)
    assert (opened_here, len(errors)) == (["absent.png"], 2)


def test_a_segmenter_learns_and_labels_the_same(on_cluster, photos, opened_here):
    pytest.importorskip("skimage")
    images, masks = [f"image{n}.png" for n in range(3)], [f"mask{n}.png" for n in range(3)]
    for seed, names in enumerate(zip(images, masks, strict=True)):
        for name, pixels in zip(names, patchwork(seed), strict=True):
            Image.fromarray(pixels).save(name)
    large, here = patchwork(0, 40, 2600)[0], sightkit.Segmenter().fit(images, masks)
    expected = here.predict([*images, large]), here.score(images, masks)
    with on_cluster():
        there = sightkit.Segmenter().fit(images, masks)
        opened_here.clear()
        assert_equal((there.predict([*images, large]), there.score(images, masks)), expected)
        assert_equal(there.predict([large]), expected[0][3:])
    assert not opened_here


def test_a_network_runs_on_the_workers(on_cluster, photos, opened_here):
    model = sightkit.DeepFeatures(pytest.importorskip("torch").nn.Conv2d(3, 8, 5), 32)
    expected = model.fit_transform(photos[0])
    opened_here.clear()
    with on_cluster():
        assert_allclose(model.transform(photos[0]), expected, atol=1e-6)
    assert not opened_here


def test_a_networks_folder_is_found_from_the_callers(tmp_path):
    transformers = pytest.importorskip("transformers")
    settings = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(settings).save_pretrained(tmp_path / "network")
    with working_for(str(tmp_path)):
        assert sightkit.DeepFeatures("./network", 32).transform(textures(1, 2)[0]).shape == (2, 8)


def test_bad_files_give_the_errors_of_one_machine(on_cluster, photos):
    Path("empty.png").touch()
    model = sightkit.LBP().fit(photos[0])
    with on_cluster():
        with pytest.raises(UnreadableImageError, match=r"image empty\.png: it is empty"):
            model.transform([*photos[0], "empty.png", "absent.png"])
        with pytest.raises(FileNotFoundError, match=r"absent\.png"):
            model.transform([*photos[0], "absent.png", "empty.png"])


def test_a_file_that_only_the_workers_lack_is_not_taken_for_a_bad_one(on_cluster, photos):
    def without_the_mount(path):
        raise FileNotFoundError(2, "No such file or directory", str(path))

    with on_cluster(), pytest.raises(ValueError, match="needs the files at the same paths"):
        list(spread(without_the_mount, photos[0]))


def test_the_command_line_gives_the_same_and_skips_bad_files(cli, client, photos, opened_here):  # noqa: F811
    Path("photos/1/broken.png").write_bytes(photos[0][0].read_bytes()[:90])
    option = ("--scheduler", client.scheduler.address)
    here = cli("train", "photos", "-o", "here", "--features", "spm")
    there = cli("train", "photos", "-o", "there", "--features", "spm", *option)
    assert (there.code, there.out) == (0, here.out)
    assert pickle.dumps(sightkit.load("there")) == pickle.dumps(sightkit.load("here"))
    for command in (["predict", "here", "photos"], ["evaluate", "here", "photos", "--json"]):
        expected = cli(*command)
        opened_here.clear()
        assert cli(*command, *option) == expected
        assert "skipped: cannot read the image photos/1/broken.png" in expected.err
        assert opened_here == [Path("photos/1/broken.png")]
    assert type(joblib.parallel.get_active_backend()[0]).__name__ != "DaskDistributedBackend"


def test_a_scheduler_that_is_not_there_gets_one_line(cli, monkeypatch):  # noqa: F811
    monkeypatch.setattr("sightkit.cli.scheduler._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for given, message in [(address, "no Dask scheduler answers"), ("", "must be such as")]:
            result = cli("predict", "model", "image", "--scheduler", given)
            assert (result.code, result.err.count("\n")) == (1, 1)
            assert message in result.err


def test_a_client_that_closes_midway(client):
    with (
        distributed.Client(client.scheduler.address, set_as_default=False) as other,
        joblib.parallel_config(backend="dask", client=other),
    ):
        results = spread(abs, range(10**6))
        next(results)
        other.close()
        for attempt in (results, spread(abs, range(9))):
            with pytest.raises(ConnectionError):
                list(attempt)


def test_ctrl_c(client):
    setup = f"""
        import joblib, time
        from sightkit._base.parallel import Portable, map_items
        joblib.parallel_config(backend="dask", scheduler_host={client.scheduler.address!r})
    """
    assert is_stopped_by_ctrl_c(
        setup, "list(map_items(Portable(lambda: time.sleep), [0.1] * 9999, ''))"
    )


def test_work_on_one_machine_does_not_import_dask():
    code = """
        import sys, numpy as np, sightkit, sightkit.cli
        images = np.random.default_rng(0).integers(0, 255, (8, 32, 32), np.uint8)
        sightkit.ImageClassifier("spm", "knn").fit(images, [0, 1] * 4).predict(images)
        print({"dask", "distributed"} & set(sys.modules))
    """
    assert run_python(code).stdout.strip() == "set()"


def test_encoding_survives_a_killed_worker(on_cluster, photos, tmp_path):
    class Fatal(os.PathLike):
        def __fspath__(self):
            die_once(tmp_path / "killed")
            return os.fspath(photos[0][0])

    model = sightkit.VLAD(sightkit.DenseSIFT(), 8, random_state=0).fit(photos[0])
    expected = model.transform([*photos[0], photos[0][0], *photos[0]])
    with on_cluster():
        assert_array_equal(model.transform([*photos[0], Fatal(), *photos[0]]), expected)
    assert (tmp_path / "killed").exists()


def test_the_model_outlives_all_workers(client, on_cluster):
    with on_cluster():
        results = spread(lambda i: time.sleep(0.005) or i, range(100))
        first = next(results)
        for process in client.run(os.getpid).values():
            os.kill(process, signal.SIGKILL)
        assert [first, *results] == list(range(100))


def test_an_item_that_kills_every_worker_is_named(client, on_cluster, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with on_cluster(), pytest.raises(ChildProcessError, match=r"died in turn on huge\.png"):
        list(spread(lambda path: path and os.kill(os.getpid(), signal.SIGKILL), ["huge.png", ""]))
