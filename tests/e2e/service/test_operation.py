"""Flags, logs, metrics, health and shutdown."""

import os
import re
import resource
import signal
import socket

import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support import programs
from support.protocol import END, Stream, capture_rpc_error, make_upload_messages, messages, score
from support.server import find_free_address, is_listening, open_channel, wait_until

SERVICE = "pcqa.v1.QualityService"
PAGE = (programs.ROOT / "docs/server.md").read_text()


def describe_server(server):
    return server.make_stub().Describe(messages.DescribeRequest())


def test_help_has_its_headings_and_the_gpu_caveat():
    text = " ".join(programs.run("pcqa-server", "--help").stdout.split())
    assert " Operation: " in text and "never on a GPU" in text


def test_the_help_and_the_docs_list_the_same_flags(server):
    in_help = re.findall(r"^  (--[a-z-]+)", programs.run("pcqa-server", "--help").stdout, re.M)
    assert set(in_help) - {"--version"} == set(re.findall(r"`(--[a-z-]+)", PAGE))
    version = programs.run("pcqa-server", "--version").stdout
    assert version == f"pcqa-server {describe_server(server).server_version}\n"


def test_flags_override_environment_variables(start_server):
    env = {
        "PCQA_SERVER_THREADS": 3,
        "PCQA_SERVER_MEMORY_BUDGET": "1.5Gi",
        "PCQA_SERVER_SEARCH": "pcl",
    }
    described = describe_server(start_server("--threads", 1, env=env))
    assert (described.threads, described.search) == (1, "pcl")
    assert described.limits.memory_budget == 3 << 29


def test_threads_follow_the_cpu_affinity(start_server):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        server = start_server()
    finally:
        os.sched_setaffinity(0, allowed)
    assert describe_server(server).threads == 1


def test_the_soft_limit_on_open_files_is_raised(start_server):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 40, limits[1]))
    try:
        server = start_server()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (limits[1], limits[1])


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--threads", 0], {}, "--threads"),
        ([], {"PCQA_SERVER_THREADS": "many"}, "--threads"),
        (["--memory-budget", "8 gigs"], {}, "--memory-budget"),
        (["--memory-budget", 512], {}, "at least"),
        (["--stall-timeout", 0], {}, "--stall-timeout"),
        (["--instruction-set", "MMX"], {}, "MMX"),
        (["--models", "no/such/directory"], {}, "no/such/directory"),
        (["--listen", "50051"], {}, "HOST:PORT"),
        (["--listen", "unix:/no/such/directory/socket"], {}, "socket: No such file or directory"),
        (["--compute-timeout", "soon"], {}, "--compute-timeout"),
        (["--device", "tpu"], {}, "tpu"),
        (["--device", "cuda:99"], {}, "CUDA"),
        (["--colour"], {}, "--colour"),
    ],
)
def test_startup_error_is_one_line(flags, env, cause):
    usual = ["--listen", find_free_address(), "--metrics-listen", "off"]
    result = programs.run("pcqa-server", *usual, *flags, env=env)
    assert result.returncode == 2
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_a_damaged_model_is_refused_by_name(tmp_path):
    (tmp_path / "mine.pcqa-model").write_bytes(b"not a model")
    result = programs.run(
        "pcqa-server",
        "--listen",
        find_free_address(),
        "--metrics-listen",
        "off",
        "--models",
        tmp_path,
    )
    assert result.returncode == 2 and "mine.pcqa-model" in result.stderr


def test_a_running_servers_addresses_are_not_taken_over(start_server, server, tmp_path):
    on_socket = start_server(address=f"unix:{tmp_path}/s")
    for listen, metrics in [
        (server.address, "off"),
        (on_socket.address, "off"),
        (find_free_address(), server.metrics_address),
    ]:
        result = programs.run("pcqa-server", "--listen", listen, "--metrics-listen", metrics)
        assert result.returncode == 2 and result.stderr.count("\n") == 1
        assert ("already in use" if metrics == "off" else "free TCP port") in result.stderr
    assert describe_server(on_socket).instance != describe_server(server).instance
    on_socket.stop(signal.SIGKILL)
    on_socket.start()  # Over the socket file that the dead server left.


def test_a_taken_default_metrics_port_is_only_a_warning(start_server):
    try:
        holder = socket.create_server(("127.0.0.1", 9464))
    except OSError:
        pytest.skip("another program has port 9464")
    with holder:
        server = start_server(default_metrics=True)
    warning, listening = server.read_log()
    assert (warning["level"], warning["event"]) == ("warning", "running without metrics")
    assert listening["metrics"] == "off"
    assert describe_server(server).metrics


def test_private_server_removes_its_socket_when_its_parent_exits(start_server, tmp_path, reference):
    server = start_server(address=f"unix:{tmp_path}/s")
    unfinished = Stream(server.make_stub(), *make_upload_messages(reference)[:-1])
    wait_until(lambda: server.read_metric("pcqa_running_requests"))
    server.close()
    assert not tmp_path.exists()
    assert capture_rpc_error(unfinished.read_answer)[0] == StatusCode.UNAVAILABLE


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_each_request_is_one_log_line(start_server, reference, distorted, log_format):
    server = start_server("--log-format", log_format)
    name = 'a"\\\n\x1b\u00e9.ply'
    stream = Stream(
        server.make_stub(),
        *make_upload_messages(reference),
        *make_upload_messages(distorted, name),
        *make_upload_messages(b""),
    )
    scored, failed = stream.close()
    wait_until(lambda: "bad_input" in server.log_path.read_text())
    _, first, second = server.log_path.read_text().splitlines()
    assert scored.request_id in first and failed.request_id in second
    assert scored.request_id == dict(stream.call.initial_metadata())["x-request-id"] + "-1"
    if log_format == "json":
        _, first, second = server.read_log()
        assert (first["file"], first["outcome"]) == ('a"\\??\u00e9.ply', "ok")
        assert first["pointpca2_score"] == pytest.approx(scored.results[0].score, abs=1e-6)
        assert (second["error"], second["outcome"]) == (failed.error.message, "bad_input")


def test_metrics_count_requests(start_server, reference, distorted):
    server = start_server()
    scored, _ = score(server.make_stub(), reference, distorted, b"")
    for outcome in ["ok", "bad_input"]:
        assert server.read_metric("pcqa_requests_total", method="Score", outcome=outcome) == 1
    assert server.read_metric("pcqa_requests_total") == 2
    assert server.read_metric("pcqa_points_total") == 4000
    assert server.read_metric("pcqa_score_sum") == pytest.approx(scored.results[0].score)
    for stage in ["queue", "receive", "reference", "index", "pointpca2", "model"]:
        assert server.read_metric("pcqa_stage_duration_seconds_count", stage=stage) == 1
    # The server may trim its heap between the two readings.
    wait_until(
        lambda: (
            server.read_metric("process_resident_memory_bytes")
            == pytest.approx(server.read_memory_bytes(), rel=0.2)
        )
    )


def test_metrics_listen_on_ipv6(start_server):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 loopback")
    server = start_server("--metrics-listen", "[::1]:0", default_metrics=True)
    server.metrics_address = server.read_log()[0]["metrics"]
    assert (
        server.metrics_address.startswith("[::1]:") and server.read_metric("pcqa_build_info") == 1
    )


def test_reflection_describes_the_service(server):
    database = ProtoReflectionDescriptorDatabase(server.open_channel())
    assert SERVICE in database.get_services()
    assert database.FindFileContainingSymbol(SERVICE).name == "pcqa/v1/service.proto"


@pytest.mark.parametrize("service", ["", SERVICE])
def test_health_is_not_serving_during_the_drain_delay(start_server, reference, service):
    health_address = find_free_address()
    server = start_server("--drain-delay", "1h", "--health-listen", health_address)
    request = HealthCheckRequest(service=service)
    stubs = [HealthStub(open_channel(address)) for address in (server.address, health_address)]
    watches = [stub.Watch(request, timeout=120) for stub in stubs]
    assert [next(watch).status for watch in watches] == [HealthCheckResponse.SERVING] * 2
    server.process.terminate()
    for stub, watch in zip(stubs, watches, strict=True):
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        assert stub.Check(request).status == HealthCheckResponse.NOT_SERVING
    assert score(server.make_stub(), reference, reference)[0].results


def test_sigterm_finishes_admitted_work(start_server, reference, distorted):
    server = start_server("--drain-timeout", "1h")
    admitted = Stream(
        server.make_stub(), *make_upload_messages(reference), *make_upload_messages(distorted)[:-1]
    )
    idle = Stream(
        server.make_stub(), *make_upload_messages(reference), *make_upload_messages(distorted)
    )
    expected = idle.read_answer().results
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 2)

    server.process.terminate()
    assert capture_rpc_error(idle.read_answer) == (
        StatusCode.UNAVAILABLE,
        "the server is shutting down",
    )
    wait_until(lambda: not is_listening(server.address))
    admitted.send(END, *make_upload_messages(distorted))
    assert [answer.results for answer in admitted.close()] == [expected] * 2
    assert server.process.wait(120) == 0


def test_drain_has_a_timeout(start_server, reference):
    server = start_server("--drain-timeout", "200ms", "--health-listen", find_free_address())
    stuck = Stream(server.make_stub(), *make_upload_messages(reference)[:-1])
    wait_until(lambda: server.read_metric("pcqa_running_requests"))
    assert server.stop() == 0
    assert capture_rpc_error(stuck.read_answer)[0] == StatusCode.UNAVAILABLE


def test_max_connection_age_does_not_interrupt_calls(start_server, reference, distorted):
    server = start_server("--max-connection-age", "200ms")
    stub = server.make_stub()
    stream = Stream(stub, *make_upload_messages(reference))

    def count_connections():
        stub.Describe(messages.DescribeRequest())
        return len({line["peer"] for line in server.read_log() if "peer" in line})

    wait_until(lambda: count_connections() > 2)
    stream.send(*make_upload_messages(distorted))
    assert stream.close()[0].results


def test_start_up_skips_the_timer_calibration_of_highway():
    result = programs.run("pcqa-server", "--version", env={"LD_DEBUG": "bindings"})
    (library,) = re.findall(r"libhwy\S* \S+ to (\S+) .*TimerResolution", result.stderr)
    assert library.endswith("/pcqa-server")
