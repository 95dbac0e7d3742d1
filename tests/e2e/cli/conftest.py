import functools

import pytest


@pytest.fixture(scope="session")
def run_with_server(pcqa, server):
    """Like `pcqa`, against the shared server."""
    return functools.partial(pcqa, env={"PCQA_SERVER": server.address})


@pytest.fixture(scope="session")
def assert_cli_error():
    """Checks that a finished command gave one line, with these words, and this exit status."""

    def check(done, *words, status=2):
        assert done.returncode == status, done.stderr
        assert done.stderr.count("\n") == 1, done.stderr
        for word in words:
            assert str(word) in done.stderr

    return check
