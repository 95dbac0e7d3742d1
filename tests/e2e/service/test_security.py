"""Tokens, certificates, and the refusal to be exposed by accident."""

import shutil

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from support import programs
from support.protocol import make_upload_messages, messages, score, services
from support.server import find_free_address, wait_until

TOKEN = "c2VjcmV0LXRva2Vu"


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text(TOKEN + "\n")
    return path


@pytest.fixture(scope="module")
def collect_status_codes(stub, reference, distorted):
    """The status codes that a stub gets from valid calls of every method."""
    predictors = score(stub, reference, distorted)[0].results[0].predictors
    requests = {
        "Score": lambda: iter(make_upload_messages(reference) + make_upload_messages(distorted)),
        "Inspect": lambda: iter(make_upload_messages(reference)),
        "Predict": lambda: messages.PredictRequest(columns=[p.name for p in predictors]),
        "Describe": messages.DescribeRequest,
    }
    assert set(requests) == set(
        messages.DESCRIPTOR.services_by_name["QualityService"].methods_by_name
    )

    def get_status_code(stub, method, authorization):
        metadata = [("authorization", authorization)] if authorization else None
        try:
            response = getattr(stub, method)(requests[method](), metadata=metadata, timeout=60)
            assert method != "Score" or next(response).answer.results
        except grpc.RpcError as error:
            return error.code()
        return StatusCode.OK

    return lambda stub, authorization=None: {
        get_status_code(stub, name, authorization) for name in requests
    }


def test_every_method_needs_the_token(start_server, authority, token_file, collect_status_codes):
    flags = [*authority.server_flags, "--token-file", token_file, "--log-level", "debug"]
    server = start_server(*flags)
    stub = server.make_stub(authority.make_credentials())
    for wrong in [None, TOKEN, "Bearer ", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Basic a"]:
        assert collect_status_codes(stub, wrong) == {StatusCode.UNAUTHENTICATED}
    assert (
        collect_status_codes(stub, f"Bearer {TOKEN}")
        == collect_status_codes(stub, f"bearer {TOKEN}")
        == {StatusCode.OK}
    )
    assert collect_status_codes(server.make_stub(), f"Bearer {TOKEN}") == {StatusCode.UNAVAILABLE}
    assert server.read_metric("pcqa_requests_total", outcome="unauthenticated") == 24
    assert TOKEN[:-1] not in server.log_path.read_text()


def test_every_method_needs_the_certificate(
    start_server, authority, other_authority, collect_status_codes
):
    server = start_server(*authority.server_flags, "--tls-client-ca", authority.ca)
    for wrong in [None, authority.make_credentials(), authority.make_credentials(other_authority)]:
        assert collect_status_codes(server.make_stub(wrong)) == {StatusCode.UNAVAILABLE}
    assert server.read_metric("pcqa_requests_total") == 0
    assert collect_status_codes(server.make_stub(authority.make_credentials(authority))) == {
        StatusCode.OK
    }


def test_the_health_port_offers_nothing_else(
    start_server, authority, token_file, collect_status_codes
):
    address = find_free_address()
    start_server(*authority.server_flags, "--token-file", token_file, "--health-listen", address)
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
    stub = services.QualityServiceStub(channel)
    assert collect_status_codes(stub, f"Bearer {TOKEN}") == {StatusCode.UNIMPLEMENTED}


def test_certificates_rotate_without_a_restart(
    start_server, authority, other_authority, tmp_path, collect_status_codes
):
    files = {"--tls-cert": "server_cert", "--tls-key": "server_key", "--tls-client-ca": "ca"}

    def install(source):
        for name in files.values():
            shutil.copy(getattr(source, name), tmp_path / name)

    install(authority)
    server = start_server(*(f"{flag}={tmp_path / name}" for flag, name in files.items()))
    new = other_authority.make_credentials(other_authority)
    assert collect_status_codes(server.make_stub(new)) == {StatusCode.UNAVAILABLE}
    install(other_authority)
    wait_until(lambda: collect_status_codes(server.make_stub(new)) == {StatusCode.OK})
    assert collect_status_codes(server.make_stub(other_authority.make_credentials(authority))) == {
        StatusCode.UNAVAILABLE
    }


def test_tokens_rotate_and_an_invalid_file_grants_no_access(
    start_server, token_file, collect_status_codes
):
    server = start_server("--token-file", token_file)
    stub = server.make_stub()
    token_file.write_text("")
    wait_until(lambda: any(line["level"] == "warning" for line in server.read_log()))
    assert collect_status_codes(stub) == {StatusCode.UNAUTHENTICATED}
    assert collect_status_codes(stub, f"Bearer {TOKEN}") == {StatusCode.OK}

    token_file.write_bytes(b"\xef\xbb\xbffirst \r\n\r\n\tsecond")
    wait_until(
        lambda: collect_status_codes(stub, f"Bearer {TOKEN}") == {StatusCode.UNAUTHENTICATED}
    )
    assert (
        collect_status_codes(stub, "Bearer first")
        == collect_status_codes(stub, "Bearer second")
        == {StatusCode.OK}
    )


def get_startup_error(*flags, env=None):
    quiet = ["--metrics-listen", "off", "--log-level", "off"]
    result = programs.run("pcqa-server", *quiet, *flags, env=env)
    assert result.returncode == 2
    return result.stderr


def test_a_public_address_needs_tls_and_authentication(server, authority, token_file):
    # The port is taken, so a server that passes the check fails to bind it and exposes nothing.
    public = ["--listen", server.address.replace("127.0.0.1", "0.0.0.0")]
    tls, token = authority.server_flags, ["--token-file", token_file]
    for unsafe in [[], tls, token]:
        assert "--allow-insecure" in get_startup_error(*public, *unsafe)
    assert "--allow-insecure" in get_startup_error(
        *public, env={"PCQA_SERVER_ALLOW_INSECURE": "false"}
    )
    for safe in [[*tls, *token], [*tls, "--tls-client-ca", authority.ca], ["--allow-insecure"]]:
        assert "cannot listen" in get_startup_error(*public, *safe)


def test_invalid_credential_files_fail_startup(authority, other_authority, token_file):
    listen = ["--listen", find_free_address()]
    cert, key = authority.server_cert, other_authority.server_key
    assert f"{key}: " in get_startup_error(*listen, "--tls-cert", cert, "--tls-key", key)
    assert f"{key}: " in get_startup_error(*listen, "--tls-cert", key, "--tls-key", key)
    assert f"{key}: " in get_startup_error(*listen, *authority.server_flags, "--tls-client-ca", key)
    assert "--tls-cert" in get_startup_error(*listen, "--tls-client-ca", authority.ca)
    for flag in ["--token-file", "--tls-client-ca"]:  # As from an unset shell variable.
        assert flag in get_startup_error(*listen, *authority.server_flags, flag, "")
    for content in [b"\n", b"# the token\nabc\n", TOKEN.encode("utf-16")]:
        token_file.write_bytes(content)
        assert f"{token_file}: " in get_startup_error(*listen, "--token-file", token_file)
