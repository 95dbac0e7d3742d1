"""Each scenario ends the same directly, behind nginx and behind HAProxy."""

import csv
import shutil
import signal
import subprocess
import time

import pytest
from support import programs
from support.protocol import END, Stream, make_options, make_upload_messages
from support.server import find_free_address, wait_until

FAST_METRIC = ["--sample", "1000"]


def start_client(*arguments, **popen_options):
    return subprocess.Popen(
        [programs.BIN / "pcqa", *map(str, arguments)],
        env=programs.make_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **popen_options,
    )


def write_manifest(directory, references, distorted):
    """Each job has its own reference path, and so its own stream."""
    lines = ["reference,distorted"]
    for index, reference in enumerate(references):
        lines.append(f"{shutil.copy(reference, directory / f'{index}.ply')},{distorted}")
    (directory / "jobs.csv").write_text("\n".join(lines) + "\n")
    return ["batch", directory / "jobs.csv", "--output", directory / "results.csv", *FAST_METRIC]


def read_results(directory):
    with (directory / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def occupy_memory(server, reference):
    """Opens a stream that holds most of a 128 MiB server's main pool until it is sent END."""
    points = 100_000
    for _ in range(20):
        requests = [
            make_options(max_distorted_points=points),
            *make_upload_messages(reference.read_bytes())[:-1],
        ]
        stream = Stream(server.make_stub(), *requests)
        wait_until(lambda: server.read_metric("pcqa_running_requests"))
        mebibytes = server.read_metric("pcqa_memory_reserved_bytes") / 2**20
        if 48 < mebibytes < 56:
            return stream
        stream.call.cancel()
        wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
        points = int(points * 52 / mebibytes)
    pytest.fail("no number of points reserves about 52 MiB")


def test_queued_batch_finishes(start_server, route_to, large_pair, pair, tmp_path):
    server = start_server("--memory-budget", "128MiB", "--threads", 2, "--stall-timeout", "2m")
    blocker = occupy_memory(server, pair[0])
    command = write_manifest(tmp_path, [large_pair[0]] * 6, large_pair[1])
    with start_client(*command, "--server", route_to(server.address)) as client:
        try:
            wait_until(lambda: server.read_metric("pcqa_queued_requests") >= 2)
            blocker.send(END)
            blocker.close()
            _, errors = client.communicate(timeout=100)
        finally:
            client.kill()
    assert client.returncode == 0, errors
    scores = [row["score"] for row in read_results(tmp_path)]
    assert scores == [scores[0]] * 6 and 1 <= float(scores[0]) < 5
    assert server.read_metric("pcqa_requests_total", outcome="timeout") == 0


def test_bad_reference_fails_its_jobs_alone(
    pcqa, start_server, route_to, large_pair, pair, tmp_path
):
    server = start_server()
    # The server rejects the first while its upload continues, and the second after its end.
    large, small = tmp_path / "large", tmp_path / "small"
    large.write_bytes(b"\xff" * (8 << 20))
    small.write_bytes(pair[0].read_bytes()[:-1])
    command = write_manifest(tmp_path, [large, small] * 5 + [pair[0]], large_pair[1])
    result = pcqa(*command, "--server", route_to(server.address))
    assert result.returncode == 2, result.stderr
    *failed, scored = read_results(tmp_path)
    assert all(row["error"].startswith(row["reference"]) for row in failed) and len(failed) == 10
    assert scored["score"]
    wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="bad_input") >= 10)
    assert server.read_metric("pcqa_requests_total", outcome="bad_input") == 10, "a status was lost"


def test_rejected_token_is_reported(pcqa, start_server, route_to, large_pair, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    server = start_server("--token-file", tmp_path / "token")
    result = pcqa("info", large_pair[0], "--server", route_to(server.address))
    assert result.returncode == 3 and "--token-file" in result.stderr


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "drain"])
def test_stream_is_resent_to_a_restarted_server(pcqa, start_server, route_to, pair, stop_signal):
    server = start_server("--drain-timeout", "100ms")
    command = ["score", *pair, "-", "--server", route_to(server.address), "--connect-timeout", 60]
    data = pair[1].read_bytes()
    with start_client(*command, stdin=subprocess.PIPE, bufsize=0) as client:
        client.stdin.write(data[:20_000])
        # Once a proxy has forwarded an answer, it can only reset the stream.
        wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="ok"))
        server.stop(stop_signal)
        time.sleep(0.5)
        server.start()
        output, errors = client.communicate(data[20_000:], timeout=60)
    assert (client.returncode, errors) == (0, b"")
    assert output == pcqa(*command, input=data, text=False).stdout


def test_server_that_starts_late_is_found(start_server, route_to, pair):
    address = find_free_address()
    flags = ["--server", route_to(address), "--connect-timeout", 60]
    with start_client("score", *pair, *flags) as client:
        time.sleep(1)
        start_server(address=address)
        output, errors = client.communicate(timeout=60)
    assert (client.returncode, errors) == (0, b"") and output


def test_absent_server_is_retried_until_the_timeout(pcqa, route_to, pair):
    result = pcqa("score", *pair, "--server", route_to(find_free_address()), "--connect-timeout", 1)
    assert result.returncode == 3
    assert "1 s" in result.stderr and result.stderr.count("\n") == 1


def test_error_maps_arrive_while_clouds_wait(pcqa, server, route_to, large_pair, tmp_path):
    distorted = [shutil.copy(large_pair[1], tmp_path / f"{index}.ply") for index in range(3)]
    flags = ["--error-map", tmp_path / "maps", "--server", route_to(server.address)]
    result = pcqa("score", large_pair[0], *distorted, *flags)
    assert result.returncode == 0, result.stderr
    assert len({path.read_bytes() for path in (tmp_path / "maps").iterdir()}) == 1


@pytest.mark.slow
def test_outage_may_last_for_the_whole_reconnect_timeout(start_server, route_to, pair):
    """The proxy answers far more than 12 attempts meanwhile."""
    server = start_server()
    flags = ["--server", route_to(server.address), "--reconnect-timeout", 120]
    with start_client("score", pair[0], "-", *flags, stdin=subprocess.PIPE) as client:
        wait_until(lambda: server.read_metric("pcqa_running_requests"))
        server.stop(signal.SIGKILL)
        time.sleep(55)
        server.start()
        _, errors = client.communicate(pair[1].read_bytes(), timeout=60)
    assert (client.returncode, errors) == (0, b"")


@pytest.mark.slow
def test_call_may_queue_for_longer_than_the_heartbeat_timeout(
    start_server, route_to, large_pair, pair
):
    server = start_server("--memory-budget", "128MiB", "--threads", 2, "--yield-after", "1m")
    blocker = occupy_memory(server, pair[0])
    with start_client("score", *large_pair, "--server", route_to(server.address)) as client:
        wait_until(lambda: server.read_metric("pcqa_queued_requests"))
        time.sleep(20)
        blocker.send(END)
        blocker.close()
        client.communicate(timeout=60)
    assert client.returncode == 0
    assert server.read_metric("pcqa_queue_abandoned_total") == 0
