"""The wheel that pip builds from a git URL of the last commit, used outside the checkout."""

import json
import shutil
import sys
import zipfile

import pytest
from fixtures.commands import require_tools, run_command
from support.programs import ROOT

pytestmark = pytest.mark.slow

PROGRAM = """
import pcqa
clouds = [pcqa.read_cloud(f"/data/{name}.ply") for name in ("reference", "distorted")]
print(pcqa.score(*((cloud.positions, cloud.colours) for cloud in clouds)).score)
print(pcqa.score("/data/reference.ply", "/data/distorted.ply").score)
"""


@pytest.fixture(scope="module")
def wheel_directory(tmp_path_factory):
    """Holds the wheel and NumPy's."""
    require_tools("git", "cmake")
    directory = tmp_path_factory.mktemp("wheels")
    source = f"git+{ROOT.as_uri()}"
    run_command(sys.executable, "-m", "pip", "wheel", source, "--wheel-dir", directory)
    return directory


def test_it_needs_only_python(wheel_directory, clean_root, data, score_command, results, tmp_path):
    root = clean_root.copy(tmp_path / "root")
    root.run("sh", "-c", "apt-get update -qq && apt-get install -y -qq python3-venv")
    root.run("python3", "-m", "venv", "/venv")
    mounts = {"/wheels": wheel_directory, "/data": data}
    root.run(
        "/venv/bin/pip", "install", "--no-index", "--find-links=/wheels", "pcqa", mounts=mounts
    )

    scores = root.run("/venv/bin/python", "-c", PROGRAM, mounts=mounts).split()
    assert list(map(float, scores)) == [results[0]["score"]] * 2
    assert (
        json.loads(root.run("/venv/bin/pcqa", *score_command, mounts=mounts))["results"] == results
    )
    assert "--listen" in root.run("/venv/bin/pcqa-server", "--help")
    shutil.rmtree(root.directory)


def test_it_has_type_stubs_and_licences(wheel_directory):
    (wheel,) = wheel_directory.glob("pcqa-*manylinux*.whl")
    names = "\n".join(zipfile.ZipFile(wheel).namelist())
    for expected in ("pcqa/py.typed", "pcqa/_native.pyi"):
        assert expected in names
    for component in ("laszip", "libdraco7", "libgrpc29", "libjs-three", "libstdc++", "nanobind"):
        assert f"licenses/{component}/" in names


@pytest.mark.parametrize("order", ["{other}; import pcqa", "import pcqa; {other}"])
def test_it_works_beside_another_copy_of_protobuf(wheel_directory, tmp_path, order):
    (wheel,) = wheel_directory.glob("pcqa-*.whl")
    run_command(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel)
    shutil.copy(ROOT / "proto/pcqa/v1/service.proto", tmp_path)
    imports = order.format(other="import grpc; grpc.protos('service.proto')")
    program = f"{imports}; print(pcqa.__file__, *pcqa.describe_metrics())"
    output = run_command(sys.executable, "-c", program, cwd=tmp_path)
    assert output.startswith(f"{tmp_path}/pcqa/__init__.py pointpca2")
