"""Ctrl-C, failed saves, and memory over many calls."""

import signal

import numpy as np
import pytest

import sightkit
from sightkit.cli import main
from sightkit.cli.dispatch import Task
from tests.programs import run_python
from tests.reliability.capped import needs_linux
from tests.reliability.make_format_1 import FOLDER

_SETUP = f"""
import os, signal, sys, threading, numpy as np, sightkit as sk
from pathlib import Path
sys.path.insert(0, {str(FOLDER.parents[2])!r})
from tests.pictures import figure, picture
from tests.reliability.make_format_1 import FOLDER
saved = lambda name: sk.load(FOLDER / f"{{name}}.sightkit")
"""
# Each would run for minutes.
_ENDLESS = [
    "sk.WindowDetector().fit([image] * 10**4, [[[9, 9, 99, 99]] * 9] * 10**4)",
    "sk.ExemplarDetector().fit([image] * 1000, [[[9, 9, 99, 99]] * 99] * 1000)",
    "sk.PoseEstimator().fit([pose] * 10**4, [points] * 10**4)",
    "saved('PartDetector').predict([image] * 10**5)",
    "saved('ExemplarDetector').predict([image] * 10**5)",
    "saved('PoseEstimator').predict([image] * 10**5)",
    "saved('Segmenter').predict([image] * 10**5)",
    "saved('ImageIndex').add([image] * 10**5)",
    "sk.match_template(np.tile(image, (9, 9)), image, np.linspace(0.1, 8, 3000))",
    "list(map_items(lambda _: sk.KMeans(10**5).fit(rows), range(4), ''))",
    "fitted(DecisionTreeClassifier(), rows, generator.integers(50, size=len(rows)))",
]


@needs_linux
def test_ctrl_c_stops_long_calls_and_the_threads_that_work_for_them():
    code = f"""{_SETUP}
from sightkit._base.parallel import map_items
from sightkit.tasks.classifier.fitting import fitted
from sklearn.tree import DecisionTreeClassifier
signal.signal(signal.SIGINT, signal.default_int_handler)
generator = np.random.default_rng(0)
image, (pose, points) = picture(0, 400, 400), figure(generator)
rows = generator.random((10**6, 16), np.float32)
for call in {_ENDLESS!r}:
    try:
        threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT)).start()
        eval(call)
    except KeyboardInterrupt:
        print(call)
print(*[t.name for t in threading.enumerate() if t.name.startswith("sightkit")], end="")
"""
    result = run_python(code, SIGHTKIT_NUM_THREADS="2")
    assert result.stdout.splitlines() == _ENDLESS, result.stderr


@needs_linux
def test_a_kill_in_the_middle_of_a_save_leaves_the_earlier_file_whole(tmp_path):
    sightkit.save(sightkit.KMeans(2).fit(np.eye(3)), path := tmp_path / "m")
    before = path.read_bytes()
    code = f"""
        import resource, signal, numpy as np, sightkit
        model, save = sightkit.KMeans(50).fit(np.eye(300)), sightkit.save
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # The write that passes the limit kills.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        save(model, {str(path)!r})
    """
    assert run_python(code).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


@pytest.mark.parametrize("task", Task)
@pytest.mark.parametrize("output", ["missing/model", ".", "file/model"])
def test_an_unwritable_output_is_reported_before_the_data_is_read(task, output, tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit):
        main(["train", str(tmp_path / "no data"), "--task", task, "-o", str(tmp_path / output)])
    assert "cannot write" in capsys.readouterr().err


def test_a_write_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "m").write_text("earlier")
    monkeypatch.setattr("os.access", lambda *_: False)  # No mode would stop the superuser.
    with pytest.raises(OSError, match="write-protected"):
        sightkit.save(sightkit.HOG(), path)
    assert path.read_text() == "earlier"


@needs_linux
@pytest.mark.parametrize("name", ["ImageClassifier", "WindowDetector"])
def test_ten_thousand_predictions_do_not_grow_memory(name):
    code = f"""{_SETUP}
model, image = saved({name!r}), picture(0, 40, 40)
for count in (300, 10_000):
    for _ in range(count):
        model.predict([image])
    print(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"))
"""
    # AddressSanitizer, if it is there, would hold on to what is freed.
    options = "detect_leaks=0:quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
    result = run_python(code, ASAN_OPTIONS=options)
    before, after = map(int, result.stdout.split())
    assert after - before < 2**20
