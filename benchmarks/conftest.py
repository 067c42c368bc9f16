"""Turns each contender of each race into a test, and prints the table."""

from collections import defaultdict

import pytest
import threadpoolctl

from benchmarks import grid
from benchmarks.data import SOURCES
from sightkit.config import get_config

_rows = defaultdict(dict)


def pytest_generate_tests(metafunc):
    race = metafunc.cls
    if race is None:
        return
    methods = [getattr(race, name) for name in dir(race)]
    methods = [method for method in methods if hasattr(method, "contender")]
    metafunc.parametrize("case", race.cases, ids=lambda case: "" if case is None else str(case))
    metafunc.parametrize("method", methods, ids=lambda method: method.__name__)


@pytest.fixture
def benchmark(benchmark):
    yield benchmark
    if benchmark.stats and "contender" in benchmark.extra_info:
        info = benchmark.extra_info
        _rows[benchmark.group][info["contender"]] = (
            benchmark.stats.stats.median / info["per"],
            info["quality"],
        )


def _cell(entry, name=""):
    if entry is None:
        return ""
    seconds, quality = entry
    time = f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
    return f"{name} {time}".strip() + (f" ({quality})" if quality else "")


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("\n| Work | sightkit | NumPy | Fastest peer | Ratio | Other peers |\n" + "|---" * 6 + "|")
    for title, entries in _rows.items():
        ours, plain = entries.pop("sightkit", None), entries.pop("NumPy", None)
        peers = sorted(entries.items(), key=lambda item: item[1][0])
        rivals = [entry[0] for entry in [plain, *entries.values()] if entry]
        ratio = f"{min(rivals) / ours[0]:.1f}×" if ours and rivals else ""
        named = [_cell(entry, name) for name, entry in peers] or [""]
        cells = [title, _cell(ours), _cell(plain), named[0], ratio, "; ".join(named[1:])]
        write(f"| {' | '.join(cells)} |")
    write("\nThe ratio is against the faster of NumPy and the fastest peer.")
    grid.report(write)
    config = get_config()
    write(f"sightkit: {config['instruction set']}, {config['threads']} threads.")
    for pool in threadpoolctl.threadpool_info():
        if pool["user_api"] == "blas":
            write(f"{pool['prefix']}: {pool.get('architecture')}, {pool['num_threads']} threads.")
    for name, source in SOURCES.items():
        write(f"{name}: {source}.")
    skipped = terminalreporter.stats.get("skipped", [])
    for reason in sorted({report.longrepr[2].removeprefix("Skipped: ") for report in skipped}):
        write(f"Left out: {reason}.")
