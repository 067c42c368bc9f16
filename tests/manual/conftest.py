import matplotlib.pyplot as plt
import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, for code that writes files and draws without a screen."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield tmp_path
    plt.close("all")
