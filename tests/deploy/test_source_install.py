"""From a clone of the last commit to an installed tree, and a project that uses it."""

import contextlib
import json
import shutil

import pytest
from fixtures.commands import DEPLOY, require_tools, run_command
from support.programs import ROOT
from support.server import Server

pytestmark = pytest.mark.slow

CONSUMER = ROOT / "tests/deploy/consumer"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The clone is gone by the time that this is used."""
    require_tools("git", "cmake")
    directory = tmp_path_factory.mktemp("source")
    clone = directory / "clone"
    run_command("git", "clone", ROOT.as_uri(), clone)
    # CCACHE_BASEDIR lets ccache, where it is in use, share its results with other checkouts.
    cmake = ["env", "--chdir", clone, f"CCACHE_BASEDIR={clone}", "cmake"]
    run_command(*cmake, "--preset", "release", "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON")
    run_command(*cmake, "--build", "--preset", "release")
    run_command(*cmake, "--build", "--preset", "tests", status=1)
    run_command(*cmake, "--install", "build/release", "--prefix", directory / "prefix")
    shutil.rmtree(clone)
    return directory / "prefix"


def configure(build, prefix, *flags):
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", *flags]
    run_command("cmake", "-G", "Ninja", "-S", CONSUMER, "-B", build, *flags)


@pytest.fixture(scope="module")
def consumer(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("consumer")
    configure(build, prefix)
    run_command("cmake", "--build", build)
    return build


def test_quickstart_needs_only_debian_and_the_toolchain(clean_root, tmp_path):
    require_tools("git", "micromamba")
    root = clean_root.copy(tmp_path / "root")
    run_command("git", "clone", ROOT.as_uri(), root.directory / "pcqa")
    tools = tmp_path / "toolchain"
    run_command(DEPLOY / "install-toolchain", tools)
    path = {"PATH": f"{tools}/bin:{root.env['PATH']}"}
    assert " out of 5, " in root.run(
        "/pcqa/deploy/quickstart", mounts={str(tools): tools}, env=path
    )
    linked = run_command("readelf", "--dynamic", root.directory / "pcqa/build/release/bin/pcqa")
    assert "path: [$ORIGIN/../lib/pcqa]" in linked
    shutil.rmtree(root.directory)


def test_the_installed_programs_score_a_pair(prefix, data, results):
    command = [prefix / "bin/pcqa", "score", "reference.ply", "distorted.ply", "--format=json"]
    assert json.loads(run_command(*command, cwd=data))["results"] == results


def test_core_scores_pcl_clouds(consumer):
    same, coarse, coarser = map(float, run_command(consumer / "score_in_process").split())
    assert 5 == same > coarse > coarser >= 1


def test_the_client_library_scores_files(consumer, data, results, tmp_path):
    with contextlib.closing(Server(tmp_path)) as server:
        pair = [data / "reference.ply", data / "distorted.ply"]
        score = run_command(consumer / "score_on_server", server.address, *pair)
    assert score == f"{results[0]['score']:g}\n"


def test_the_client_library_is_found_without_core_or_pcl(prefix, tmp_path):
    client_only = tmp_path / "prefix"
    shutil.copytree(prefix, client_only, ignore=shutil.ignore_patterns("*core*", "bin"))
    configure(tmp_path / "build", client_only, "-DCMAKE_DISABLE_FIND_PACKAGE_PCL=ON")
    targets = run_command("ninja", "-C", tmp_path / "build", "-t", "targets", "all")
    assert "score_on_server" in targets and "score_in_process" not in targets
