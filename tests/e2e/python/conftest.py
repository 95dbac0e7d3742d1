"""Fixtures for the Python package. The fixture `pcqa` is the command; `import pcqa` the package."""

import json

import numpy as np
import pcqa as package
import pytest
from support import clouds, programs


def split_records(records):
    return tuple(
        np.column_stack([records[name] for name in names])
        for names in (clouds.AXES, clouds.CHANNELS)
    )


@pytest.fixture
def reference():
    """Positions and colours, equal to those in the first file of the fixture `pair`."""
    return split_records(clouds.make_sphere())


@pytest.fixture
def distorted():
    return split_records(clouds.add_noise(clouds.make_sphere()))


@pytest.fixture(scope="session")
def all_metrics():
    return list(package.describe_metrics())


@pytest.fixture(scope="session")
def score_with_command(server):
    def score(*arguments):
        process = programs.run(
            "pcqa", "score", *arguments, "--format", "json", "--server", server.address
        )
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)["results"]

    return score
