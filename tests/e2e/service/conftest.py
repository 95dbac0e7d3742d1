import pytest


@pytest.fixture(scope="session")
def reference(pair):
    return pair[0].read_bytes()


@pytest.fixture(scope="session")
def distorted(pair):
    return pair[1].read_bytes()
