"""Turns each contender of each race into a test, and prints the tables."""

import threadpoolctl

from benchmarks import grid, race, tables
from benchmarks.data import SOURCES
from sightkit.config import get_config


def pytest_addoption(parser):
    parser.addoption("--write", action="store_true", help="Put the rows in docs/performance.md.")


def pytest_generate_tests(metafunc):
    kind = metafunc.cls
    if kind is None:
        return
    methods = [getattr(kind, name) for name in dir(kind)]
    methods = [method for method in methods if hasattr(method, "contender")]
    metafunc.parametrize("case", kind.cases, ids=lambda case: "" if case is None else str(case))
    metafunc.parametrize("method", methods, ids=lambda method: method.__name__)


def pytest_terminal_summary(terminalreporter):
    write, config = terminalreporter.write_line, get_config()
    for name, source in [("races", race), ("grids", grid)]:
        if rows := list(source.rows()):
            write("\n".join(["", *tables.lines_of(source.HEADER, rows), ""]))
            if terminalreporter.config.getoption("--write"):
                tables.write(f"{name} {config['instruction set']}", source.HEADER, rows)
    for gap in grid.gaps():
        write(gap)
    write(f"sightkit: {config['instruction set']}, {config['threads']} threads.")
    for pool in threadpoolctl.threadpool_info():
        if pool["user_api"] == "blas":
            write(f"{pool['prefix']}: {pool.get('architecture')}, {pool['num_threads']} threads.")
    for name, source in SOURCES.items():
        write(f"{name}: {source}.")
    skipped = terminalreporter.stats.get("skipped", [])
    for reason in sorted({report.longrepr[2].removeprefix("Skipped: ") for report in skipped}):
        write(f"Left out: {reason}.")
