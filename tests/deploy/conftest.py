"""Fixtures for the deployment checks. The packages come from the build that holds $PCQA_BIN."""

import json
import shutil

import pytest
from fixtures.commands import require_tools, run_command
from fixtures.root import RootFilesystem
from support.programs import BIN


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A directory with reference.ply and distorted.ply, which any user may read."""
    directory = tmp_path_factory.mktemp("data")
    run_command(BIN / "pcqa-example", directory, "--points", 20000)
    run_command("chmod", "-R", "a+rX", directory)
    return directory


@pytest.fixture(scope="session")
def score_command():
    """The arguments that score that pair, where the directory is /data."""
    return ["score", "/data/reference.ply", "/data/distorted.ply", "--format=json"]


@pytest.fixture(scope="session")
def results(data):
    """What the programs in the build tree make of that pair."""
    pair = [data / "reference.ply", data / "distorted.ply"]
    found = json.loads(run_command(BIN / "pcqa", "score", *pair, "--format=json"))["results"]
    assert 1 < found[0]["score"] < 5
    return found


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    require_tools("cpack", "dpkg-shlibdeps", "file")
    directory = tmp_path_factory.mktemp("packages")
    run_command("cpack", "-B", directory, cwd=BIN.parent)
    return directory


@pytest.fixture(scope="session")
def clean_root(tmp_path_factory):
    """Do not change it: make a copy."""
    require_tools("debootstrap", root=True)
    directory = tmp_path_factory.mktemp("debian")
    yield RootFilesystem.bootstrap(directory / "root")
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def image(clean_root, packages, tmp_path_factory):
    """What the Dockerfile's last stage makes of a clean root."""
    root = clean_root.copy(tmp_path_factory.mktemp("image") / "root")
    root.apply_last_stage(packages)
    yield root
    shutil.rmtree(root.directory)
