"""No request, caller or log reader can block the others."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from grpc import StatusCode
from pcqa_train.ply import encode
from support import clouds, programs
from support.protocol import (
    Stream,
    capture_rpc_error,
    make_options,
    make_upload_messages,
    score,
    services,
)
from support.server import find_free_address, open_channel, wait_until


@pytest.fixture(scope="module")
def large_cloud():
    return clouds.encode_ply(clouds.make_sphere(1_000_000))


def make_slanted_plane(point_count, offset=0):
    """Its points lie about one unit apart. `offset` moves it along its normal."""
    cloud = clouds.make_sphere(point_count)
    x, y = np.random.default_rng(1).uniform(0, point_count**0.5, (2, point_count))
    cloud["x"], cloud["y"] = x - 0.3 * offset, y + 0.6 * offset
    cloud["z"] = 0.3 * x - 0.6 * y + offset
    return cloud


def test_ordinary_request_overtakes_a_quadratic_one(start_server):
    server = start_server("--threads", 1, env={"PCQA_SERVER_COMPUTE_TIMEOUT": "off"})
    ordinary = clouds.make_sphere(300_000)
    planes = [clouds.encode_ply(make_slanted_plane(800_000, offset)) for offset in (0, 1e7)]
    # This takes minutes of CPU time.
    quadratic = Stream(
        server.make_stub(), *make_upload_messages(planes[0]), *make_upload_messages(planes[1])
    )
    wait_until(lambda: server.read_cpu_seconds() > 1)
    pair = map(clouds.encode_ply, (ordinary, clouds.add_noise(ordinary)))
    assert score(server.make_stub(), *pair, timeout=100)[0].results
    assert quadratic.call.cancel(), "the quadratic request ended first"
    wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="cancelled"))


def test_byte_swapped_coordinates_are_rejected_or_scored_within_the_compute_timeout(stub):
    reference = make_slanted_plane(200_000, offset=100)
    swapped = reference.copy()
    for axis in "xyz":
        swapped[axis] = np.nan_to_num(reference[axis].byteswap()).clip(-1e15, 1e15)
    # The decoder recognises the fault in a binary file, but not once a tool has converted it.
    files = [encode(reference), encode(swapped), encode(swapped, text=True)]
    binary, text = score(stub, *files, metrics=["psnr"])
    assert "byte order" in binary.error.message
    assert text.results, text.error


def test_compute_timeout_fails_one_cloud_by_name(start_server, pcqa, large_cloud, tmp_path):
    server = start_server(
        "--threads", 1, "--compute-timeout", "50ms", "--instruction-set", "EMU128"
    )
    small = clouds.encode_ply(clouds.make_sphere(200))
    files = {"reference.ply": small, "slow.ply": large_cloud, "copy.ply": small}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    flags = ["--metric", "psnr", "--format", "json", "--server", server.address]
    result = pcqa("score", *files, *flags, cwd=tmp_path)
    slow, copy = map(json.loads, result.stdout.splitlines())
    assert "slow.ply: " in str(slow["error"]) and "--compute-timeout of 0.05 s" in str(
        slow["error"]
    )
    assert copy["results"]
    assert server.read_metric("pcqa_requests_total", outcome="compute_timeout") == 1


def test_compute_timeout_is_not_retryable(start_server, large_cloud, reference):
    stub = start_server("--compute-timeout", "1ms").make_stub()
    code, message = capture_rpc_error(lambda: score(stub, large_cloud, reference))
    assert code == StatusCode.INVALID_ARGUMENT
    assert message.startswith("ref.ply: ") and "--compute-timeout" in message


@pytest.mark.parametrize("requests", [[], [make_options()]], ids=["nothing", "options"])
def test_silent_calls_lose_their_slots(start_server, pcqa, pair, requests):
    server = start_server("--max-calls", 16, "--stall-timeout", "10m")
    stub = server.make_stub()
    silent = [Stream(stub, *requests) for _ in range(16)]
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 16)
    result = pcqa("score", *pair, "--server", server.address, "--timeout", 60)
    assert result.returncode == 0, result.stderr
    ended = wait_until(lambda: [stream.call for stream in silent if stream.call.done()])
    assert ended[0].code() == StatusCode.RESOURCE_EXHAUSTED


def test_unread_log_blocks_neither_calls_nor_shutdown(reference):
    address = find_free_address()
    command = [programs.BIN / "pcqa-server", "--listen", address, "--metrics-listen", "off"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=programs.make_environment()
    ) as process:
        try:
            assert b"listening" in process.stderr.readline()
            stub = services.QualityServiceStub(open_channel(address))

            def flood_log():
                assert len(score(stub, reference, *[b""] * 1500, timeout=120)) == 1500

            flood_log()
            report = next(line for line in process.stderr if b"log lines dropped" in line)
            assert 0 < int(report.split(b"total=")[1]) < 1500
            flood_log()
            process.terminate()
            assert process.wait(120) == 0
        finally:
            process.kill()


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_log_escapes_unicode_controls(start_server, reference, log_format):
    server = start_server("--log-format", log_format)
    Stream(
        server.make_stub(),
        *make_upload_messages(reference),
        *make_upload_messages(b"", "a\x9b\u2028\u202e\u00e9"),
    ).close()
    wait_until(lambda: "bad_input" in server.log_path.read_text())
    log = server.log_path.read_text()
    assert "a\\u009b\\u2028\\u202e\u00e9" in log and not set("\x9b\u2028\u202e") & set(log)


def test_second_signal_ends_process_1():
    unshare = ["unshare", "--map-root-user", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("cannot create a PID namespace")
    command = [*unshare, programs.BIN / "pcqa-server", "--listen", find_free_address()]
    command += ["--metrics-listen", "off", "--drain-delay", "10m"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=programs.make_environment()
    ) as process:
        try:
            assert b"listening" in process.stderr.readline()
            pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
            os.kill(pid, signal.SIGTERM)
            assert b"draining" in process.stderr.readline()
            os.kill(pid, signal.SIGTERM)
            assert process.wait(120) == 128 + signal.SIGTERM
        finally:
            process.kill()
