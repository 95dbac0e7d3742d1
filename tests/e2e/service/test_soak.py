"""Many callers at once, some of them misbehaving, against a small memory budget."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import harmonic_mean

import grpc
import pytest
from grpc import StatusCode
from support import clouds
from support.protocol import Stream, make_options, make_upload_messages, services
from support.server import SHORT_TIMEOUT, wait_until

MIB = 1 << 20
MAX_CALLS = 8
OUTCOMES = ["ok", "busy", "cancelled", "timeout", "bad_input"]


class CloudPair:
    def __init__(self, points):
        reference = clouds.make_sphere(points)
        self.points = points
        self.reference = make_upload_messages(clouds.encode_ply(reference))
        self.distorted = make_upload_messages(clouds.encode_ply(clouds.add_noise(reference)))
        self.expected_results = None


def score_pair(stub, pair):
    declared = 0
    while True:
        requests = [make_options(max_distorted_points=declared), *pair.reference, *pair.distorted]
        (response,) = stub.Score(iter(requests), timeout=600)
        if not response.answer.error.retryable:
            break
        declared = response.answer.error.declare_points
    assert response.answer.results, response.answer.error
    pair.expected_results = pair.expected_results or response.answer.results
    assert response.answer.results == pair.expected_results


def cancel_upload(stub, pair):
    stream = Stream(stub, *pair.reference, *pair.distorted[: random.choice([-1, None])])
    time.sleep(random.uniform(0, 0.02))
    stream.call.cancel()


def expect_status(code, action):
    try:
        action()
    except grpc.RpcError as error:
        if error.code() != code:
            raise
    else:
        pytest.fail(f"the call did not end with {code}")


def stall_upload(stub, pair):
    expect_status(
        StatusCode.DEADLINE_EXCEEDED, Stream(stub, *pair.reference[:-1], timeout=600).read_answer
    )


def send_malformed(stub, pair):
    body_missing = [*pair.reference[:-2], pair.reference[-1]]
    expect_status(StatusCode.INVALID_ARGUMENT, Stream(stub, *body_missing, timeout=600).read_answer)


def retry_until_admitted(behaviour, stub, pair):
    pause = 0.05
    while True:
        try:
            return behaviour(stub, pair)
        except grpc.RpcError as error:
            if error.code() != StatusCode.RESOURCE_EXHAUSTED:
                raise
        time.sleep(random.uniform(0, pause))
        pause = min(2 * pause, 2)


def run_calls(server, clients, calls):
    """Returns the points scored each second, and each CPU second of the server."""
    remaining = iter(calls)
    scored_at = []  # The clock stops at the last score, not at the last stalled call's timeout.

    def run_client(_):
        # A connection left to the garbage collector would count in the server's memory at rest.
        with server.open_channel() as channel:
            stub = services.QualityServiceStub(channel)
            for behaviour, pair in remaining:
                retry_until_admitted(behaviour, stub, pair)
                if behaviour is score_pair:
                    scored_at.append(time.monotonic())

    start, cpu_start = time.monotonic(), server.read_cpu_seconds()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(run_client, range(clients)))
    points = sum(pair.points for behaviour, pair in calls if behaviour is score_pair)
    return points / (max(scored_at) - start), points / (server.read_cpu_seconds() - cpu_start)


def measure_idle_memory(server):
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    assert server.read_metric("pcqa_memory_reserved_bytes") == 0
    time.sleep(2.2)  # The server trims its heap and its page pool in about two seconds.
    return server.read_memory_bytes()


def make_calls(mix):
    """`mix` gives the number of calls for each number of points. A tenth of them misbehave."""
    pairs = [pair for points, count in mix.items() for pair in [CloudPair(points)] * count]
    errors = [cancel_upload, stall_upload, send_malformed]
    calls = [(score_pair if i % 10 else errors[i // 10 % 3], pair) for i, pair in enumerate(pairs)]
    random.Random(1).shuffle(calls)
    return calls


def record_expected_results(server, calls):
    for pair in {pair for _, pair in calls}:
        score_pair(server.make_stub(), pair)


def test_short_soak(start_server):
    limits = ["--memory-budget", "192MiB", "--max-calls", MAX_CALLS, "--threads", 2]
    server = start_server(*limits, "--stall-timeout", SHORT_TIMEOUT)
    calls = make_calls({500: 100, 5_000: 16, 60_000: 4})
    record_expected_results(server, calls)
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    # Calls are rejected and cancelled under any schedule: the soak starts with every slot in use.
    streams = [Stream(server.make_stub(), *CloudPair(500).reference[:-1]) for _ in range(MAX_CALLS)]
    wait_until(lambda: server.read_metric("pcqa_open_calls") == MAX_CALLS)
    with ThreadPoolExecutor() as pool:
        soak = pool.submit(run_calls, server, 16, calls)
        wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="busy"))
        for stream in streams:
            stream.call.cancel()
    soak.result()
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    assert server.read_metric("pcqa_memory_reserved_bytes") == 0
    assert all(server.read_metric("pcqa_requests_total", outcome=outcome) for outcome in OUTCOMES)
    assert server.read_metric("pcqa_requests_total", outcome="internal") == 0


@pytest.mark.slow
def test_full_soak(start_server):
    server = start_server("--memory-budget", "1GiB", "--stall-timeout", "3s", "--threads", 2)
    quarter = make_calls({3_000: 300, 20_000: 140, 150_000: 45, 800_000: 15})
    record_expected_results(server, quarter)

    # The two loads take turns, since a shared machine's speed drifts.
    light, heavy, resting = [], [], []
    for _ in range(4):
        light.append(run_calls(server, 2, [call for call in quarter if call[0] is score_pair]))
        heavy.append(run_calls(server, 64, quarter))
        resting.append(measure_idle_memory(server) / MIB)
    per_second, per_cpu_second = (
        harmonic_mean(r[i] for r in heavy) / harmonic_mean(r[i] for r in light) for i in (0, 1)
    )
    peak = server.read_memory_bytes("VmHWM") / MIB
    print(f"\npeak {peak:.0f} MiB; at rest {[round(size, 1) for size in resting]} MiB")
    print(f"against two clients: {per_second:.0%} a second, {per_cpu_second:.0%} a CPU second")
    print({o: server.read_metric("pcqa_requests_total", outcome=o) for o in OUTCOMES})
    assert peak < 1024
    wait_until(lambda: server.read_memory_bytes() / MIB < resting[0] + 8)
    assert per_cpu_second >= 0.85
    assert per_second >= 0.85
    assert server.read_metric("pcqa_requests_total", outcome="internal") == 0
