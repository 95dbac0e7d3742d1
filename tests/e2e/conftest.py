"""Fixtures for every end-to-end test. Programs come from $PCQA_BIN, or build/release/bin."""

import contextlib
import functools
import os
from pathlib import Path

import pytest
from support import clouds, programs
from support.certificates import Authority
from support.server import Server


@pytest.fixture(scope="session")
def pcqa():
    """`pcqa("score", a, b, env=..., cwd=..., input=...)` gives the finished process."""
    return functools.partial(programs.run, "pcqa")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default flags, shared by the tests that neither stop nor measure it."""
    with contextlib.closing(Server(tmp_path_factory.mktemp("server"))) as shared:
        yield shared


@pytest.fixture(scope="session")
def stub(server):
    return server.make_stub()


@pytest.fixture
def start_server(tmp_path_factory):
    """`start_server("--threads", 1, address=..., env=...)` gives a Server for this test alone."""
    with contextlib.ExitStack() as started:

        def start(*flags, **options):
            new = Server(tmp_path_factory.mktemp("server"), *flags, **options)
            return started.enter_context(contextlib.closing(new))

        yield start


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """The paths of a small coloured reference and of a noisy copy. Do not change the files."""
    directory = tmp_path_factory.mktemp("pair")
    reference = clouds.make_sphere()
    return (
        clouds.write_ply(directory / "reference.ply", reference),
        clouds.write_ply(directory / "distorted.ply", clouds.add_noise(reference)),
    )


@pytest.fixture(scope="session")
def real_data():
    """`real_data("clouds/longdress.ply")` gives a path in $PCQA_TEST_DATA, or skips the test."""

    def find(name):
        directory = os.environ.get("PCQA_TEST_DATA")
        if not directory or not Path(directory, name).exists():
            pytest.skip(f"$PCQA_TEST_DATA has no {name}")
        return Path(directory, name)

    return find


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    """Certificates that those who trust `authority` must refuse."""
    return Authority(tmp_path_factory.mktemp("authority"))
