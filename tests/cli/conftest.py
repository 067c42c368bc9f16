from types import SimpleNamespace

import pytest

from sightkit.cli import main


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def refusal(cli, monkeypatch):
    """The last line of a command that must fail in a folder, and leave no model `m` there."""

    def run(folder, arguments):
        monkeypatch.chdir(folder)
        result = cli(*arguments.split())
        assert (result.code, result.out) == (1, "")
        assert not (folder / "m").exists()
        return result.err.splitlines()[-1]

    return run
