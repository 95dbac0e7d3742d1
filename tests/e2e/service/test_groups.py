"""A stream that declares its distorted clouds has them measured together, with equal answers."""

import itertools
import json

import pytest
from support import clouds
from support.forwarder import Forwarder, run_service
from support.protocol import Stream, make_options, make_upload_messages, score
from support.server import SHORT_TIMEOUT


@pytest.fixture(scope="module")
def sphere():
    return clouds.make_sphere(30_000)


@pytest.fixture(scope="module")
def encodes(sphere):
    return [clouds.encode_ply(clouds.add_noise(sphere, seed=seed)) for seed in range(11)]


def list_outcomes(answers):
    return [(answer.distorted, answer.error.message, list(answer.results)) for answer in answers]


@pytest.mark.parametrize("declared_count", [3, 14, 100])
def test_answers_do_not_depend_on_the_declared_count(start_server, sphere, encodes, declared_count):
    reference = clouds.encode_ply(sphere)
    too_small = clouds.encode_ply(sphere[:20])
    distorted = [encodes[0], too_small, b"ply\n", reference, *encodes[1:]]
    stub = start_server().make_stub()
    expected = list_outcomes(score(stub, reference, *distorted))
    assert [index for index, (_, error, _) in enumerate(expected) if error] == [1, 2]
    actual = score(stub, reference, *distorted, distorted_count=declared_count)
    assert list_outcomes(actual) == expected


def test_a_caller_may_wait_for_each_answer(start_server, sphere, encodes):
    upload = make_upload_messages(clouds.encode_ply(sphere))
    stream = Stream(start_server().make_stub(), make_options(distorted_count=3), *upload)
    for encode in encodes[:3]:
        stream.send(*make_upload_messages(encode))
        assert stream.read_answer().results
    assert not stream.close()


def make_slanted_plane(point_count, shift=0):
    plane = clouds.make_sphere(point_count)
    plane["z"] = shift - plane["x"] - plane["y"]
    plane["x"] += shift
    plane["y"] += shift
    return clouds.encode_ply(plane)


def test_a_compute_timeout_fails_only_the_slow_cloud_of_a_group(start_server):
    timeout = 2
    flags = ["--threads", 1, "--instruction-set", "EMU128", "--compute-timeout", f"{timeout}s"]
    server = start_server(*flags)
    reference, ordinary = make_slanted_plane(3000), make_slanted_plane(2000)
    # It takes minutes to measure. It comes first, so that the small cloud is decoded while it is
    # indexed, and joins its group under any machine load.
    distant = make_slanted_plane(2_000_000, shift=1e7)
    stub = server.make_stub()
    slow, last = score(stub, reference, distant, ordinary, distorted_count=2)
    assert slow.error.message.startswith("0.ply: ") and "--compute-timeout" in slow.error.message
    assert last.results and last.results == score(stub, reference, ordinary)[0].results
    # Both the group's pass and that of the slow cloud alone have run until the timeout.
    assert server.read_cpu_seconds() > 2 * timeout


class GroupBlocker(Forwarder):
    """Like a server that measures the declared clouds together, it answers none of them if one is
    in `blocked_names`."""

    def Score(self, requests, context):
        options = next(requests)
        if options.options.distorted_count > 1:
            requests = list(self._forward_requests(requests, context))
        return super().Score(itertools.chain([options], requests), context)


def test_a_client_timeout_fails_only_the_slow_cloud_of_a_group(pcqa, stub, pair, tmp_path):
    reference, distorted = pair
    (tmp_path / "slow.ply").symlink_to(distorted)
    files = [reference, distorted, "slow.ply", distorted]
    with run_service(GroupBlocker(stub, {"slow.ply"})) as address:
        flags = ["--format", "json", "--server", address, "--timeout", SHORT_TIMEOUT]
        result = pcqa("score", *files, *flags, cwd=tmp_path)
    first, slow, last = map(json.loads, result.stdout.splitlines())
    assert "--timeout" in str(slow["error"])
    assert first["results"] and first["results"] == last["results"]
