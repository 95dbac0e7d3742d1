"""Quick checks that deploy/ and its pages keep up with the programs."""

import re
import stat
import subprocess

import pytest
from fixtures.commands import DEPLOY, run_command
from support.programs import BIN, ROOT


def test_the_chart_has_the_programs_version():
    version = run_command(BIN / "pcqa", "--version").split()[-1]
    assert f"\nappVersion: {version}\n" in (DEPLOY / "helm/pcqa/Chart.yaml").read_text()


def test_the_chart_passes_only_flags_that_the_server_has():
    deployment = (DEPLOY / "helm/pcqa/templates/deployment.yaml").read_text()
    passed = set(re.findall(r"--[a-z][a-z-]+", deployment))
    assert passed and passed <= set(
        re.findall(r"--[a-z-]+", run_command(BIN / "pcqa-server", "--help"))
    )


def read_unit_setting(name):
    return re.search(f"^{name}=(.*)", (DEPLOY / "systemd/pcqa-server.service").read_text(), re.M)[1]


def test_systemd_does_not_restart_after_an_invalid_setting():
    status = int(read_unit_setting("RestartPreventExitStatus"))
    assert "--threads" in run_command(BIN / "pcqa-server", "--threads=many", status=status)


def test_unit_umask_lets_other_users_connect_to_the_socket(tmp_path):
    command = [BIN / "pcqa-server", f"--listen=unix:{tmp_path}/socket", "--metrics-listen=off"]
    umask = int(read_unit_setting("UMask"), 8)
    with subprocess.Popen(command, umask=umask, stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in server.stderr.readline()
            assert (tmp_path / "socket").stat().st_mode & stat.S_IWOTH
        finally:
            server.kill()


def test_the_documented_example_is_the_one_that_is_built():
    example = (ROOT / "tests/deploy/consumer/score_in_process.cpp").read_text()
    assert example in (ROOT / "docs/core-library.md").read_text()


@pytest.mark.parametrize("program", ["pcqa", "pcqa-server"])
def test_programs_use_their_own_runtime_and_none_from_the_working_directory(program, tmp_path):
    for library in ("libstdc++.so.6", "libfmt.so.9"):
        (tmp_path / library).write_text("not a library")
    loaded = run_command("ldd", BIN / program, cwd=tmp_path)
    assert f"/lib/{program}/libstdc++.so.6 " in loaded
