import pytest

from tests.clusters import local_cluster


@pytest.fixture(scope="package")
def _cluster():
    with local_cluster(2) as client:
        yield client


@pytest.fixture
def client(_cluster):
    _cluster.wait_for_workers(2, timeout=60)  # An earlier test may have killed one.
    return _cluster
