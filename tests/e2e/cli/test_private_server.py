"""The server that `pcqa` starts for itself."""

import os
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import programs
from support.server import wait_until


@pytest.fixture
def directory():
    """A temporary directory whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


@pytest.fixture
def blocked_client(pair, directory):
    """A `pcqa` that waits for its distorted cloud on standard input, and its server's /proc."""
    command = [programs.BIN / "pcqa", "score", pair[0], "-", "--threads", "1"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        command, env=programs.make_environment({"TMPDIR": directory}), **pipes
    ) as client:
        wait_until(lambda: list(directory.glob("*/socket")))
        child = Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text().strip()
        yield client, Path("/proc", child)
        client.kill()


def is_running(process):
    try:
        return bool((process / "cmdline").read_bytes())
    except OSError:
        return False


def test_it_is_private_and_ends_with_the_run(blocked_client, pair, directory):
    client, server = blocked_client
    assert [stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()] == [0o700]
    assert "--threads=1" in (server / "cmdline").read_text()
    output, errors = client.communicate(pair[0].read_bytes())
    assert (client.returncode, output[:4], errors) == (0, b"5.00", b"")
    assert not is_running(server) and not list(directory.iterdir())


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_it_ends_when_pcqa_is_killed(blocked_client, directory, signal_number):
    client, server = blocked_client
    client.send_signal(signal_number)
    wait_until(lambda: not is_running(server) and not list(directory.iterdir()))


def test_its_death_is_status_3(blocked_client, directory):
    client, server = blocked_client
    os.kill(int(server.name), signal.SIGKILL)
    assert client.wait(30) == 3
    assert client.stderr.read().count(b"\n") == 1 and not list(directory.iterdir())


@pytest.mark.parametrize("name", ["x" * 120, "100%25 odd?", "missing/directory"])
def test_a_tmpdir_that_cannot_hold_a_socket(pcqa, pair, directory, name):
    if "/" not in name:
        (directory / name).mkdir()
    assert pcqa("info", pair[0], env={"TMPDIR": directory / name}).returncode == 0


def test_settings_for_other_servers_do_not_reach_it(pcqa, pair):
    names = ["PCQA_SERVER_TLS_CERT", "PCQA_SERVER_TOKEN_FILE", "PCQA_TLS_CA", "PCQA_TOKEN_FILE"]
    assert pcqa("info", pair[0], env=dict.fromkeys(names, "/gone")).returncode == 0


def test_its_start_up_error_is_passed_on(pcqa, tmp_path, assert_cli_error):
    assert_cli_error(pcqa("models", "--models", tmp_path / "gone"), "gone")


def test_it_is_found_on_the_path_or_named_as_missing(tmp_path, assert_cli_error):
    alone = shutil.copy(programs.BIN / "pcqa", tmp_path)
    assert programs.run(alone, "models", env={"PATH": programs.BIN}).returncode == 0
    assert_cli_error(programs.run(alone, "models", env={"PATH": tmp_path}), "pcqa-server", status=3)


def test_it_gets_the_device(pcqa, assert_cli_error):
    assert pcqa("models", "--device", "cpu").returncode == 0
    assert_cli_error(pcqa("models", "--device", "abacus"), "abacus")
