"""Each page's snippets run in order, in a folder of their own, with nothing defined beforehand."""

import re
import shlex
import shutil
from contextlib import ExitStack

import pytest

from sightkit.cli import main
from tests.clusters import local_cluster
from tests.manual import workspace
from tests.manual.pages import BLOCK, PAGES, name_of

SCHEDULER = "tcp://HOST:8786"
# These install, build, test or time the project, and are not run from inside its tests.
OTHER_PROGRAMS = re.compile(r"|bash|cmake|pip|pytest|python|(\.ci|build)/.*|SIGHTKIT_LEVELS=.*")
# A comment on a `print` is its output if it starts as a number or a list does. Words may follow.
PROMISE = re.compile(r"^print\(.*\)  # ([-\d\[(].*?)(?:, [a-z].*)?$", re.MULTILINE)


def snippets(page):
    return [block for block in BLOCK.finditer(page.read_text("utf-8")) if block[1] in RUNNERS]


def run_python(code, names, capsys):
    exec(code, names)
    printed = capsys.readouterr().out.splitlines()
    for promised in PROMISE.findall(code):
        assert promised in printed


def run_shell(code, _, capsys):
    for command in re.split(r"\n|&&", code.replace("\\\n", "")):
        program, *arguments = shlex.split(command, comments=True) or [""]
        if program != "sightkit":
            assert OTHER_PROGRAMS.fullmatch(program)
            continue
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        assert stop.value.code == 0, capsys.readouterr().err


RUNNERS = {"python": run_python, "sh": run_shell}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    workspace.write_all(root := tmp_path_factory.mktemp("manual"))
    return root


@pytest.mark.parametrize("page", [*filter(snippets, PAGES)], ids=name_of)
def test_snippets_run(page, files, folder, capsys):
    shutil.copytree(files, folder, dirs_exist_ok=True)
    names, address = {"__name__": "__main__"}, SCHEDULER
    with ExitStack() as stack:
        if any(SCHEDULER in block[2] for block in snippets(page)):
            address = stack.enter_context(local_cluster(1)).scheduler.address
        for block in snippets(page):
            above = "\n" * block.string.count("\n", 0, block.start(2))  # Keeps line numbers.
            RUNNERS[block[1]](above + block[2].replace(SCHEDULER, address), names, capsys)
