"""Admission, timeouts and cancellation, as callers see them."""

import os
import time
from contextlib import closing

import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from support import clouds
from support.protocol import (
    END,
    Stream,
    capture_rpc_error,
    make_options,
    make_upload_messages,
    messages,
    score,
    services,
)
from support.server import SHORT_TIMEOUT, Server, wait_until

MIB = 1 << 20
SINGLE_LARGE_CALL_FLAGS = (
    "--memory-budget",
    "1GiB",
    "--max-calls",
    8,
    "--threads",
    2,
    "--stall-timeout",
    "1h",
)


def count_active_requests(server):
    return server.read_metric("pcqa_running_requests") + server.read_metric("pcqa_queued_requests")


@pytest.fixture(scope="module")
def large(tmp_path_factory, reference):
    """A number of points, to declare, of which a budget of 1 GiB admits one call but not two."""
    points = 1_000_000
    with closing(Server(tmp_path_factory.mktemp("probe"), "--memory-budget", "1TiB")) as server:
        for _ in range(20):
            requests = [
                make_options(max_distorted_points=points),
                *make_upload_messages(reference)[:-1],
            ]
            probe = Stream(server.make_stub(), *requests)
            wait_until(lambda: server.read_metric("pcqa_running_requests"))
            reserved = server.read_metric("pcqa_memory_reserved_bytes")
            probe.call.cancel()
            if 600 * MIB < reserved < 750 * MIB:
                return points
            points = int(points * 680 * MIB / reserved)
            wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    pytest.fail("no number of points reserves about 680 MiB")


@pytest.fixture
def start_large(large, reference):
    """Opens a large stream that is stuck inside its reference until it gets END."""

    def start(server):
        before = count_active_requests(server)
        stream = Stream(
            server.make_stub(),
            make_options(max_distorted_points=large),
            *make_upload_messages(reference)[:-1],
        )
        wait_until(lambda: count_active_requests(server) > before)
        return stream

    return start


def test_request_above_the_budget_is_rejected_immediately(start_server, reference, distorted):
    stub = start_server("--memory-budget", "128MiB").make_stub()
    huge = clouds.encode_ply(clouds.make_sphere(), declared_points=20_000_000)
    code, message = capture_rpc_error(
        Stream(stub, *make_upload_messages(huge, "huge.ply")[:-1]).read_answer
    )
    assert code == StatusCode.INVALID_ARGUMENT
    assert message.startswith("huge.ply: ") and "--memory-budget" in message

    refused, scored = score(stub, reference, huge, distorted)
    assert refused.error.cause == messages.Error.CAUSE_OVER_LIMIT and not refused.error.retryable
    assert scored.results


def test_large_calls_queue_and_small_ones_pass(
    start_server, start_large, large, reference, distorted
):
    server = start_server(*SINGLE_LARGE_CALL_FLAGS, "--yield-after", "1h")
    streams = [start_large(server) for _ in range(7)]
    assert server.read_metric("pcqa_queued_requests") == 6
    one_more = Stream(
        server.make_stub(),
        make_options(max_distorted_points=large),
        *make_upload_messages(reference),
    )
    assert capture_rpc_error(one_more.read_answer)[0] == StatusCode.RESOURCE_EXHAUSTED
    assert score(server.make_stub(), reference, distorted)[0].results

    streams.pop(1).call.cancel()
    for stream in streams:
        stream.send(END, *make_upload_messages(distorted))
        assert stream.close()[0].results
    wait_until(lambda: server.read_metric("pcqa_memory_reserved_bytes") == 0)


def test_queue_time_includes_callers_that_give_up(start_server, start_large):
    server = start_server(*SINGLE_LARGE_CALL_FLAGS)
    running, queued = start_large(server), start_large(server)
    queued.call.cancel()
    wait_until(lambda: server.read_metric("pcqa_queue_abandoned_total") == 1)
    wait_until(lambda: server.read_metric("pcqa_stage_duration_seconds_count", stage="queue") == 2)
    running.call.cancel()


def test_admitted_stream_gets_a_retryable_error_when_memory_is_short(
    start_server, start_large, large, reference, distorted
):
    server = start_server(*SINGLE_LARGE_CALL_FLAGS)
    blocking_stream = start_large(server)
    bigger = clouds.encode_ply(clouds.make_sphere(), declared_points=large)
    busy, scored = score(server.make_stub(), reference, bigger, distorted)
    assert (busy.error.cause, busy.error.retryable) == (messages.Error.CAUSE_BUSY, True)
    assert busy.error.declare_points == large
    assert scored.results
    blocking_stream.call.cancel()


def test_idle_stream_releases_memory_and_stays_usable(start_server, start_large, distorted):
    server = start_server(*SINGLE_LARGE_CALL_FLAGS, "--yield-after", "1h")
    idle, queued = start_large(server), start_large(server)
    assert server.read_metric("pcqa_queued_requests") == 1
    idle.send(END)
    for stream, requests in [
        (queued, [END, *make_upload_messages(distorted)]),
        (idle, make_upload_messages(distorted)),
    ]:
        stream.send(*requests)
        assert stream.close()[0].results


def test_idle_streams_cannot_hold_every_call_slot(start_server, pcqa, pair, reference):
    server = start_server("--max-calls", 2, "--idle-timeout", "1h")
    idle = [Stream(server.make_stub(), *make_upload_messages(reference)) for _ in range(2)]
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 2)
    result = pcqa("score", *pair, "--server", server.address)
    assert result.returncode == 0, result.stderr
    ended = wait_until(lambda: [stream.call for stream in idle if stream.call.done()])
    assert ended[0].code() == StatusCode.RESOURCE_EXHAUSTED


def test_long_stream_is_preempted_between_clouds(start_server, start_large, distorted):
    server = start_server(*SINGLE_LARGE_CALL_FLAGS, "--yield-after", 0)
    long, queued = start_large(server), start_large(server)
    long.send(END, *make_upload_messages(distorted) * 3)
    assert long.read_answer().results
    assert capture_rpc_error(long.read_answer)[0] == StatusCode.RESOURCE_EXHAUSTED
    queued.send(END, *make_upload_messages(distorted))
    assert queued.close()[0].results


def test_stall_timeout_applies_inside_a_file_and_idle_timeout_between_files(
    start_server, reference, distorted
):
    server = start_server("--stall-timeout", SHORT_TIMEOUT, "--idle-timeout", SHORT_TIMEOUT + 2)
    silent = Stream(server.make_stub())
    stalled = Stream(
        server.make_stub(),
        *make_upload_messages(reference),
        *make_upload_messages(distorted, "slow.ply")[:-1],
    )
    idle = Stream(server.make_stub(), *make_upload_messages(reference))
    for stream, message in [
        (silent, "the upload stalled: nothing came for 5 s"),
        (stalled, "slow.ply: the upload stalled: less than 1 MiB came in 5 s"),
    ]:
        assert capture_rpc_error(stream.read_answer) == (StatusCode.DEADLINE_EXCEEDED, message)
    assert capture_rpc_error(idle.read_answer) == (
        StatusCode.DEADLINE_EXCEEDED,
        "the stream was idle for 7 s",
    )
    wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="timeout") == 3)


def test_upload_times_out_only_below_the_minimum_rate(start_server):
    server = start_server("--stall-timeout", SHORT_TIMEOUT)
    data = clouds.encode_ply(clouds.make_sphere(6 * MIB // 15))

    def send_slowly(chunk_bytes):
        stream = Stream(server.make_stub())
        for message in make_upload_messages(data[: 200 * chunk_bytes], chunk_bytes=chunk_bytes):
            if not stream.call.done():
                stream.send(message)
                time.sleep(SHORT_TIMEOUT / 10)
        return stream

    assert send_slowly(MIB // 2).close() == []
    slow_upload = send_slowly(1000)
    assert capture_rpc_error(slow_upload.read_answer)[0] == StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: server.read_metric("pcqa_memory_reserved_bytes") == 0)


def test_chunks_just_under_a_mib_may_take_most_of_the_stall_timeout(start_server):
    server = start_server("--stall-timeout", 2 * SHORT_TIMEOUT)
    data = clouds.encode_ply(clouds.make_sphere(2 * MIB // 15))
    begin, *rest = make_upload_messages(data, chunk_bytes=MIB - 1000)
    stream = Stream(server.make_stub(), begin)
    for message in rest:
        time.sleep(SHORT_TIMEOUT + 0.1 if len(message.chunk) == MIB - 1000 else 0)
        stream.send(message)
    assert stream.close() == []


def test_caller_that_never_reads_loses_its_call_slot(start_server):
    server = start_server("--stall-timeout", SHORT_TIMEOUT)
    # Each answer repeats the long name, so a few hundred fill the caller's buffers.
    requests = (
        make_upload_messages(clouds.encode_ply(clouds.make_sphere(100)))
        + make_upload_messages(b"", "n" * 60_000) * 500
    )
    unread_stream = Stream(server.make_stub(), *requests)
    wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="timeout"))
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    wait_until(lambda: "unread" in server.read_log()[-1]["error"])
    unread_stream.call.cancel()


@pytest.mark.parametrize("termination", ["cancel", "deadline"])
def test_computation_stops_on_cancellation(start_server, termination):
    server = start_server("--threads", 1, "--instruction-set", "EMU128")
    # On one CPU, other processes delay the worker as much as the thread that cancels it.
    for thread_id in os.listdir(f"/proc/{server.process.pid}/task"):
        os.sched_setaffinity(int(thread_id), {min(os.sched_getaffinity(0))})
    cloud = clouds.make_sphere(1_000_000)  # Several CPU seconds without vectors.
    requests = make_upload_messages(clouds.encode_ply(cloud)) + make_upload_messages(
        clouds.encode_ply(clouds.add_noise(cloud))
    )
    channel = server.open_channel()
    timeout = 2 * SHORT_TIMEOUT if termination == "deadline" else 600
    stream = Stream(services.QualityServiceStub(channel), *requests, timeout=timeout)
    wait_until(lambda: server.read_cpu_seconds() > 0.7 or stream.call.done())
    with server.suspend():
        if termination == "cancel":
            stream.call.cancel()
        stream.call.code()
    # This call follows the cancellation on the same connection.
    HealthStub(channel).Check(HealthCheckRequest())
    cpu_seconds_at_cancellation = server.read_cpu_seconds()
    wait_until(lambda: server.read_log()[-1]["event"] == "request")
    assert server.read_cpu_seconds() - cpu_seconds_at_cancellation < 0.1
    assert server.read_log()[-1]["outcome"] == "cancelled"
    wait_until(lambda: server.read_metric("pcqa_memory_reserved_bytes") == 0)


def test_oversized_message_is_not_buffered(start_server, reference, distorted):
    server = start_server("--memory-budget", "64MiB")
    one_message = make_upload_messages(bytes(96 * MIB), chunk_bytes=96 * MIB)
    code, message = capture_rpc_error(Stream(server.make_stub(), *one_message).close)
    assert code == StatusCode.RESOURCE_EXHAUSTED
    assert "larger than max" not in message  # gRPC says that only once it holds all of it.
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    assert score(server.make_stub(), reference, distorted)[0].results
