import pytest
from hypothesis import HealthCheck, settings

import sightkit
from sightkit import _native
from tests.pictures import data_set

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=_native.available_levels())
def every_level(request, monkeypatch):
    """Runs the test on each instruction set that this machine has."""
    monkeypatch.setattr(_native, "core", _native.load_level(request.param))


@pytest.fixture
def on_threads():
    """Gives the results of a function on 1, 2 and 7 threads."""

    def run(function):
        results = []
        for count in (1, 2, 7):
            sightkit.set_num_threads(count)
            results.append(function())
        return results

    yield run
    sightkit.set_num_threads(None)


@pytest.fixture(scope="session")
def real_data():
    return lambda name: data_set(name) or pytest.skip(f"SIGHTKIT_DATA has no {name}")
