"""pcqa.Client against a real server."""

import pcqa
import pytest


def test_a_session_and_score_many_equal_local_scores(reference, distorted, server):
    client = pcqa.Client(server.address)
    expected = [pcqa.score(reference, cloud).score for cloud in (distorted, reference)]
    pairs = [(reference, distorted), (reference, reference)]
    assert [assessment.score for assessment in client.score_many(pairs)] == expected
    with client.open_session(reference) as session:
        with pytest.raises(pcqa.InputError, match="geometry_only=True"):
            session.score(distorted[0])
        assert [session.score(cloud).score for cloud in (distorted, reference)] == expected
    with pytest.raises(pcqa.InputError, match="closed"):
        session.score(distorted)


def test_a_remote_error_map_equals_the_local_one(reference, distorted, server):
    remote = pcqa.Client(server.address).score(reference, distorted, error_map=True)
    assert remote.error_map == pcqa.score(reference, distorted, error_map=True).error_map


def test_tls_and_a_token(start_server, authority, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text("0123456789abcdef" * 2)
    secured = start_server(*authority.server_flags, "--token-file", token_file)
    client = pcqa.Client(secured.address, tls_ca_file=authority.ca, token_file=token_file)
    assert client.describe()["server_version"] == pcqa.__version__
    with pytest.raises(pcqa.ServerError, match="token"):
        pcqa.Client(secured.address, tls_ca_file=authority.ca).describe()


def test_an_absent_server_is_a_server_error(tmp_path):
    with pytest.raises(pcqa.ServerError):
        pcqa.Client(f"unix:{tmp_path}/absent.sock", connect_timeout=0.2).describe()
