import json

import pytest


@pytest.fixture(scope="session")
def run_json(pcqa, server):
    """Runs a command that must succeed on the shared server, and returns its JSON lines."""

    def run_command(*arguments, **options):
        process = pcqa(*arguments, "--format", "json", "--server", server.address, **options)
        assert process.returncode == 0, process.stderr
        return [json.loads(line) for line in process.stdout.splitlines()]

    return run_command


@pytest.fixture(scope="session")
def get_error(pcqa, server):
    """Returns the one line with which `pcqa info` refuses a file."""

    def run_info(path):
        process = pcqa("info", path, "--server", server.address)
        assert process.returncode == 2, process.stdout
        assert process.stderr.count("\n") == 1, process.stderr
        return process.stderr

    return run_info
