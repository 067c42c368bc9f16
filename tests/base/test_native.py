import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import sightkit
from sightkit import _native
from sightkit._base.parallel import map_items
from tests.matrices import blobs
from tests.programs import run_python


def test_import_loads_nothing_heavy():
    code = "import sys, sightkit; print({'numpy', 'sklearn', 'PIL'} & set(sys.modules))"
    assert run_python(code).stdout.strip() == "set()"


def test_scoring_files_needs_no_estimator():
    code = "import sys, sightkit.cli.commands.score; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert run_python(code).stdout.strip() == "set()"


def test_every_public_name_imports():
    assert all(getattr(sightkit, name) for name in sightkit.__all__)
    assert set(sightkit.__all__) <= set(dir(sightkit))
    with pytest.raises(AttributeError, match="nothing"):
        _ = sightkit.nothing


def test_the_environment_chooses_level_and_threads():
    code = "import sightkit; sightkit.show_config()"
    slowest = _native.available_levels()[0]
    lines = run_python(code, SIGHTKIT_ISA=slowest, SIGHTKIT_NUM_THREADS="3").stdout.splitlines()
    assert {f"instruction set {slowest}", "threads 3"} <= {" ".join(line.split()) for line in lines}


@pytest.mark.parametrize("name", ["SIGHTKIT_ISA", "SIGHTKIT_NUM_THREADS"])
def test_a_bad_setting_is_named(name):
    assert (
        f"{name} is 'many'"
        in run_python("import sightkit; sightkit.quantize", **{name: "many"}).stderr
    )


def test_threadpoolctl_limits_the_pool():
    before = _native.core.num_threads()
    with threadpoolctl.threadpool_limits(before + 3, user_api="sightkit"):
        assert _native.core.num_threads() == before + 3
    assert _native.core.num_threads() == before


@pytest.mark.parametrize("count", [0, -1, 1.5, 10**6])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(ValueError, match="number of threads"):
        sightkit.set_num_threads(count)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads as Linux does")
def test_a_forked_child_has_its_own_workers():
    code = """
        import os, numpy as np, sightkit
        X = np.random.default_rng(0).random((20_000, 16))
        words = sightkit.quantize(X, X[:50])
        if os.fork() == 0:
            same = (sightkit.quantize(X, X[:50]) == words).all()
            os._exit(0 if same and len(os.listdir("/proc/self/task")) == 3 else 1)
        print(os.wait()[1], (sightkit.quantize(X, X[:50]) == words).all())
    """
    assert run_python(code, SIGHTKIT_NUM_THREADS="3").stdout.split() == ["0", "True"]


def test_fits_from_several_python_threads_agree():
    X, y = blobs(3000, 20, 3, dtype=np.float32)

    def fit(_):
        centres = sightkit.KMeans(20, random_state=0).fit(X).cluster_centers_
        return centres.tobytes() + sightkit.SVC().fit(X, y).dual_coef_.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit, range(8))) == {fit(None)}


def test_map_keeps_order_and_does_not_oversubscribe(on_threads):
    def work():
        return list(map_items(lambda i: (i, _native.core.num_threads()), range(100), ""))

    assert on_threads(work) == [[(i, 1) for i in range(100)]] * 3


@pytest.mark.parametrize("count", [2, 3, 7])
def test_map_runs_few_items_at_once_and_lends_them_the_other_threads(count):
    together = threading.Barrier(count)

    def inner(_):
        time.sleep(0.002)
        return threading.get_ident()

    def visit(_):
        together.wait(timeout=20)
        return _native.core.num_threads(), set(map_items(inner, range(9), ""))

    with threadpoolctl.threadpool_limits(8, user_api="sightkit"):
        found = list(map_items(visit, range(count), ""))
    assert [threads for threads, _ in found] == [1 + 8 - count] * count
    assert sum(len(nested) for _, nested in found) <= 8


def test_map_shares_items_once_they_prove_slow(on_threads):
    def visit(i):
        if i >= 900:
            time.sleep(0.001)
        return i, threading.current_thread() is threading.main_thread()

    for found in on_threads(lambda: list(map_items(visit, range(1000), "")))[1:]:
        assert [i for i, _ in found] == list(range(1000))
        assert (found[0][1], found[-1][1]) == (True, False)


def test_map_raises_the_first_error():
    def fail(i):
        if i >= 37:
            raise KeyError(i)

    with pytest.raises(KeyError, match="37"):
        list(map_items(fail, range(1000), ""))
