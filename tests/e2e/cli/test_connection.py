"""Servers that are busy, lost, frozen, guarded or absent."""

import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from support import programs
from support.forwarder import run_service
from support.protocol import Stream, make_upload_messages, messages, services
from support.server import SHORT_TIMEOUT, find_free_address, wait_until

# Only for a connection that never succeeds.
SHORT_CONNECT_TIMEOUT = ["--connect-timeout", 0.5]


class ScriptedService(services.QualityServiceServicer):
    """Records its calls. Like version 0.1.0 it sends no heartbeats, unless `errors` says so.

    `errors` maps a cloud's name to the behaviour of each of its first attempts.
    """

    def __init__(self):
        self.address = None
        self.errors = {}
        self.calls = []

    def Score(self, requests, context):
        call = {"options": next(requests).options, "files": {}}
        self.calls.append(call)
        for request in requests:
            if request.HasField("begin"):
                name, data = request.begin.name, b""
            data += request.chunk
            if not request.HasField("end"):
                continue
            call["files"][name] = data
            error = self.errors[name].pop(0) if self.errors.get(name) else None
            if error == "no answer":
                wait_until(lambda: not context.is_active())
                return
            if error == "heartbeat, then lost":
                yield messages.ScoreResponse()
                error = grpc.StatusCode.UNAVAILABLE
            if error == "slow":
                time.sleep(17)
                error = None
            if isinstance(error, grpc.StatusCode):
                context.abort(error, "scripted")
            if len(call["files"]) > 1:
                yield messages.ScoreResponse(answer=messages.Answer(error=error))


@pytest.fixture
def scripted(tmp_path):
    for name in "rabc":
        (tmp_path / name).write_text(name)
    service = ScriptedService()
    with run_service(service) as service.address:
        yield service


@pytest.mark.parametrize(
    "error",
    [
        grpc.StatusCode.UNAVAILABLE,
        grpc.StatusCode.RESOURCE_EXHAUSTED,
        messages.Error(retryable=True, declare_points=77),
    ],
    ids=["lost", "busy", "retryable"],
)
def test_only_the_unanswered_are_sent_again(pcqa, scripted, tmp_path, error):
    scripted.errors = {"-": [error, error]}
    flags = ["--server", scripted.address, "--format", "json"]
    result = pcqa("score", "r", "a", "-", "c", *flags, cwd=tmp_path, input="piped" * 500_000)
    assert (result.returncode, result.stderr) == (0, "")
    assert [json.loads(line)["distorted"] for line in result.stdout.splitlines()] == ["a", "-", "c"]
    assert len(scripted.calls) == 3
    assert scripted.calls[2]["files"] == {"r": b"r", "-": b"piped" * 500_000, "c": b"c"}
    assert scripted.calls[2]["options"].max_distorted_points == getattr(error, "declare_points", 0)


@pytest.mark.parametrize(
    ("errors", "arguments"),
    [
        ([grpc.StatusCode.RESOURCE_EXHAUSTED] * 1000, "still busy"),
        ([grpc.StatusCode.INTERNAL], "scripted"),
        ([messages.Error(cause=messages.Error.CAUSE_INTERNAL, message="a\x1b[2J")], r"a\x1b[2J"),
    ],
)
def test_a_failing_server_is_status_3(
    pcqa, scripted, tmp_path, assert_cli_error, errors, arguments
):
    scripted.errors = {"a": errors}
    result = pcqa(
        "score", "r", "a", "--server", scripted.address, "--timeout", SHORT_TIMEOUT, cwd=tmp_path
    )
    assert_cli_error(result, arguments, status=3)
    # With the least jitter, the back-off fits 17 attempts into the timeout.
    assert len(scripted.calls) <= 17


@pytest.mark.slow
def test_cloud_that_causes_device_errors_is_not_retried_indefinitely(
    pcqa, scripted, tmp_path, assert_cli_error
):
    error = messages.Error(cause=messages.Error.CAUSE_DEVICE, retryable=True, message="scripted")
    scripted.errors = {"a": [error] * 13}
    result = pcqa("score", "r", "a", "--server", scripted.address, cwd=tmp_path)
    assert_cli_error(result, "12 times: scripted", status=3)


@pytest.mark.slow
def test_slow_server_without_heartbeats_may_replace_one_with_them(pcqa, scripted, tmp_path):
    scripted.errors = {"a": ["heartbeat, then lost", "slow", "slow"]}
    result = pcqa("score", "r", "a", "--server", scripted.address, "--format", "json", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(scripted.calls) == 3


@pytest.mark.parametrize(
    "flags",
    [
        ["--metric", "psnr", "--normals", "b"],
        ["--viewing-resolution", 1024],
        ["--colour-bits", 10],
        ["--error-map", "map.html"],
        ["--error-map", "map.png", "--up-axis", "z"],
    ],
    ids=lambda flags: str(flags[-1]),
)
def test_option_that_an_old_server_ignores_is_an_error(
    pcqa, scripted, tmp_path, assert_cli_error, flags
):
    result = pcqa("score", "r", "a", *flags, "--server", scripted.address, cwd=tmp_path)
    assert_cli_error(result, "does not support", status=3)


def test_timeout_fails_one_cloud_and_the_rest_continue(pcqa, scripted, tmp_path):
    scripted.errors = {"b": ["no answer"] * 2}
    flags = ["--server", scripted.address, "--format", "json", "--timeout", SHORT_TIMEOUT]
    result = pcqa("score", "r", "a", "b", "c", *flags, cwd=tmp_path)
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert ["error" in answer for answer in answers] == [False, True, False]
    assert result.returncode == 3 and "b: the server gave no answer within 5 s" in result.stderr
    # The first timeout may be due to another cloud of the group, so "b" is retried without a count.
    assert [call["options"].distorted_count for call in scripted.calls] == [3, 0, 0]
    assert [list(call["files"]) for call in scripted.calls[1:]] == [["r", "b"], ["r", "c"]]


def test_pipe_without_a_temporary_copy_is_never_truncated(
    pcqa, scripted, tmp_path, assert_cli_error
):
    def score():
        options = {"cwd": tmp_path, "input": "piped", "env": {"TMPDIR": tmp_path / "gone"}}
        return pcqa("score", "r", "-", "--server", scripted.address, **options)

    assert score().returncode == 0
    scripted.errors = {"-": [grpc.StatusCode.UNAVAILABLE]}
    assert_cli_error(score(), "TMPDIR", status=3)


def test_compression_sends_less(pcqa, scripted, tmp_path):
    pcqa(
        "score",
        "r",
        "-",
        "--server",
        scripted.address,
        "--compress",
        cwd=tmp_path,
        input="x" * 9999,
    )
    assert len(scripted.calls[0]["files"]["-"]) < 999


@pytest.mark.parametrize("failure_mode", ["death", "stall timeout"])
def test_pipe_is_resent_after_a_server_failure(run_with_server, start_server, pair, failure_mode):
    server = start_server("--stall-timeout", "30s" if failure_mode == "death" else "500ms")
    data = pair[0].read_bytes()
    command = [programs.BIN / "pcqa", "score", "-", pair[1], "--server", server.address]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=programs.make_environment(), **pipes) as client:
        client.stdin.write(data[:20_000])
        if failure_mode == "death":
            wait_until(lambda: server.read_metric("pcqa_open_calls"))
            server.stop(signal.SIGKILL)
            server.start()
        else:
            wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="timeout") >= 2)
        output, _ = client.communicate(data[20_000:])
    assert output == run_with_server("score", "-", pair[1], input=data, text=False).stdout != b""


def test_client_retries_until_a_full_server_answers(pcqa, run_with_server, start_server, pair):
    server = start_server("--max-calls", 2, "--stall-timeout", "1h")
    # Unlike an idle stream, an unfinished upload is never preempted.
    unfinished_upload = make_upload_messages(pair[0].read_bytes())[:-1]
    streams = [Stream(server.make_stub(), *unfinished_upload) for _ in range(2)]
    wait_until(lambda: server.read_metric("pcqa_running_requests") == 2)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(pcqa, "score", *pair, "--server", server.address)
        wait_until(lambda: server.read_metric("pcqa_requests_total", outcome="busy") >= 2)
        for stream in streams:
            stream.call.cancel()
    assert (run.result().stdout, run.result().stderr) == (
        run_with_server("score", *pair).stdout,
        "",
    )


def test_short_runs_spread_over_the_replicas(pcqa, server, start_server):
    target = f"ipv4:{server.address},{start_server().address},{find_free_address()}"
    runs = [pcqa("models", "--format", "json", "--server", target) for _ in range(30)]
    assert len({json.loads(result.stdout)["instance"] for result in runs}) == 2


def test_an_absent_server(pcqa, pair, assert_cli_error):
    address = find_free_address()
    assert_cli_error(
        pcqa("score", *pair, "--server", address, *SHORT_CONNECT_TIMEOUT),
        address,
        "refused",
        status=3,
    )


def test_a_frozen_server(pcqa, start_server, pair, assert_cli_error):
    server = start_server()
    with server.suspend():
        result = pcqa("score", *pair, "--server", server.address, *SHORT_CONNECT_TIMEOUT)
    assert_cli_error(result, server.address, status=3)


@pytest.mark.parametrize(
    "flag",
    [f"--timeout={SHORT_TIMEOUT}", pytest.param("--reconnect-timeout=1", marks=pytest.mark.slow)],
)
def test_a_server_that_freezes_during_a_call(start_server, pair, flag):
    server = start_server()
    command = [programs.BIN / "pcqa", "score", pair[0], "-", "--server", server.address, flag]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=programs.make_environment()
    ) as client:
        wait_until(lambda: server.read_metric("pcqa_open_calls"))
        with server.suspend():
            client.communicate(pair[1].read_bytes(), timeout=120)
    assert client.returncode == 3


def test_proxies_are_ignored(pcqa, server):
    proxies = dict.fromkeys(
        ["grpc_proxy", "https_proxy", "http_proxy"], f"http://{find_free_address()}"
    )
    env = proxies | {"no_proxy": "", "no_grpc_proxy": ""}
    assert pcqa("models", "--server", server.address, env=env).returncode == 0


def test_tls_and_client_certificates(
    pcqa, start_server, authority, other_authority, assert_cli_error
):
    server = start_server(*authority.server_flags, "--tls-client-ca", authority.ca)
    ca_flags = ["--tls-ca", authority.ca]
    cert_flags = ["--tls-cert", authority.client_cert, "--tls-key", authority.client_key]

    def list_models(*flags):
        return pcqa("models", "--server", server.address, *flags)

    assert list_models(*ca_flags, *cert_flags).returncode == 0
    assert list_models(*ca_flags, *cert_flags, "--tls-server-name", "localhost").returncode == 0
    rejected_flags = {
        "TLS": [],
        "client certificate": ca_flags,
        "--tls-ca": ["--tls-ca", other_authority.ca, *cert_flags],
        "name": [*ca_flags, *cert_flags, "--tls-server-name", "other"],
    }
    # Each client retries for the whole default --connect-timeout.
    with ThreadPoolExecutor(len(rejected_flags)) as pool:
        results = pool.map(lambda flags: list_models(*flags), rejected_flags.values())
    for message, result in zip(rejected_flags, results, strict=True):
        assert_cli_error(result, message, status=3)
    assert_cli_error(list_models(*ca_flags, *cert_flags[:2]), "--tls-key")
    assert_cli_error(list_models("--tls-ca", __file__), "PEM")


def test_ssl_cert_file_names_the_trusted_authorities(
    pcqa, start_server, authority, other_authority
):
    server = start_server(*authority.server_flags)
    for address in (server.address, server.address.replace("127.0.0.1", "dns:///localhost")):
        command = ["models", "--tls", "--server", address]
        assert pcqa(*command, env={"SSL_CERT_FILE": authority.ca}).returncode == 0
        assert (
            pcqa(
                *command, *SHORT_CONNECT_TIMEOUT, env={"SSL_CERT_FILE": other_authority.ca}
            ).returncode
            == 3
        )


@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_client_reconnects_promptly_to_a_late_server(start_server, tmp_path, transport):
    address = find_free_address() if transport == "tcp" else f"unix:{tmp_path}/socket"
    command = [programs.BIN / "pcqa", "models", "--server", address, "--connect-timeout", "600"]
    # A client that relies on gRPC's backup poller reconnects only every 5 s, and without it never.
    variables = {"GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS": 0, "GRPC_VERBOSITY": "info"}
    log_path = tmp_path / "client.log"

    def read_backoff_milliseconds():
        return [int(n) for n in re.findall(r"backing off for (-?\d+) ms", log_path.read_text())]

    with (
        log_path.open("w") as log,
        subprocess.Popen(
            command, env=programs.make_environment(variables), stdout=log, stderr=log
        ) as client,
    ):
        try:
            wait_until(lambda: len(read_backoff_milliseconds()) >= 5)
            assert max(read_backoff_milliseconds()) <= 120
            start_server(address=address)
            client.wait(120)
        finally:
            client.kill()
    assert client.returncode == 0


def test_frozen_replica_is_skipped(pcqa, server, start_server):
    frozen = start_server()
    with frozen.suspend():
        target = f"ipv4:{frozen.address},{server.address}"
        for _ in range(6):
            assert pcqa("models", "--server", target).returncode == 0


def test_tokens(pcqa, start_server, tmp_path, assert_cli_error):
    token = tmp_path / "token"
    token.write_text("open-sesame\n")
    server = start_server("--token-file", token)

    def list_models(contents, address=server.address):
        (tmp_path / "mine").write_bytes(contents)
        return pcqa("models", "--server", address, env={"PCQA_TOKEN_FILE": tmp_path / "mine"})

    assert list_models(b"\xef\xbb\xbfopen-sesame\r\n").returncode == 0
    assert_cli_error(list_models(b"wrong"), "refused the token", status=3)
    assert_cli_error(list_models(b"two\nlines"), "one line")
    assert_cli_error(pcqa("models", "--server", server.address), "--token-file", status=3)
    # This reaches the test's own server too, but is not written as a loopback address.
    assert_cli_error(
        list_models(b"open-sesame", server.address.replace("127.0.0.1", "0.0.0.0")), "unencrypted"
    )
