import pytest


@pytest.fixture
def batch(pcqa, server, tmp_path):
    """`batch(*flags)` scores jobs.csv into results.csv in tmp_path, from another directory."""

    def run(*flags, manifest="jobs.csv", output="results.csv", address=server.address):
        files = [tmp_path / manifest, "--output", tmp_path / output]
        return pcqa("batch", *files, "--server", address, *flags)

    return run
