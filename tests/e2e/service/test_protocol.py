"""What a caller with only the .proto file can rely on."""

import gzip
import math
import re
import shlex
import shutil
import subprocess
import sys

import grpc
import pytest
from grpc import StatusCode
from support import clouds
from support.programs import ROOT
from support.protocol import (
    END,
    Stream,
    capture_rpc_error,
    make_options,
    make_upload_messages,
    messages,
    score,
)

Error = messages.Error


def test_the_documented_python_caller_scores_a_pair(server, stub, pair, tmp_path):
    page = (ROOT / "docs/protocol.md").read_text()
    generate, program = (re.search(f"```{k}\n(.*?)```", page, re.S)[1] for k in ("sh", "python"))
    shutil.copy(ROOT / "proto/pcqa/v1/service.proto", tmp_path)
    (tmp_path / "score.py").write_text(program)
    subprocess.run([sys.executable, *shlex.split(generate)[1:]], cwd=tmp_path, check=True)

    command = [sys.executable, "score.py", server.address, *pair, "score.py", pair[0]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    (expected,) = score(stub, *(path.read_bytes() for path in pair))
    assert result.stdout == f"{pair[1]} {expected.results[0].score:.3f}\n{pair[0]} 5.000\n"
    assert "score.py: " in result.stderr


def test_an_answer_explains_its_score(stub, reference, distorted):
    (answer,) = score(stub, reference, distorted)
    (result,) = answer.results
    described = stub.Describe(messages.DescribeRequest())
    assert (answer.reference, answer.distorted) == ("ref.ply", "0.ply")
    assert answer.reference_counts.points == answer.distorted_counts.points == 2000
    assert 1 <= result.low <= result.score <= result.high <= 5
    parts = [*result.predictors, *result.adjustments]
    assert 5 + sum(part.contribution for part in parts) == pytest.approx(result.score)
    assert [p.name for p in result.predictors] == [p.name for p in described.metrics[0].predictors]
    assert (result.model, result.model_digest) in [(m.name, m.digest) for m in described.models]
    assert result.server_version == described.server_version


def test_one_stream_scores_a_thousand_clouds_in_order(stub):
    small = clouds.make_sphere(100)
    copies = [clouds.encode_ply(clouds.add_noise(small, amount)) for amount in (0, 0.1, 0.3)]
    alone = [score(stub, copies[0], copy)[0].results for copy in copies]
    answers = score(stub, copies[0], *(copies[i % 3] for i in range(1000)), timeout=600)
    assert [answer.distorted for answer in answers] == [f"{i}.ply" for i in range(1000)]
    assert all(answer.results == alone[i % 3] for i, answer in enumerate(answers))
    assert len({answer.request_id for answer in answers}) == 1000


def test_a_bad_cloud_fails_alone(stub, reference, distorted):
    bad = {
        b"": Error.CAUSE_BAD_INPUT,
        b"ply\nformat \xff\xfe\x00\n" * 99_999: Error.CAUSE_BAD_INPUT,
        distorted[:-1]: Error.CAUSE_BAD_INPUT,
        clouds.encode_ply(clouds.make_sphere(5)): Error.CAUSE_BAD_INPUT,
        clouds.encode_ply(clouds.make_sphere(colour=False)): Error.CAUSE_BAD_INPUT,
        clouds.encode_ply(clouds.make_sphere(), declared_points=10**9): Error.CAUSE_OVER_LIMIT,
    }
    first, *failed, last = score(stub, reference, distorted, *bad, distorted)
    assert first.results and last.results == first.results
    assert [answer.error.cause for answer in failed] == list(bad.values())
    for answer in failed:
        assert answer.error.message.startswith(f"{answer.distorted}: ")
        assert not answer.results and not answer.error.retryable


def test_a_file_without_its_end_is_never_scored(stub, reference, distorted):
    whole = make_upload_messages(distorted)
    answers = Stream(
        stub, *make_upload_messages(reference), *whole[:-1], *whole, *whole[:-1]
    ).close()
    assert ["cut off" in answer.error.message for answer in answers] == [True, False, True]


def test_an_oversized_file_is_answered_before_it_is_sent(stub, reference, distorted):
    begin = messages.ScoreRequest(begin=messages.CloudBegin(name="huge.ply", size=9 << 30))
    stream = Stream(stub, *make_upload_messages(reference), begin)
    assert stream.read_answer().error.cause == Error.CAUSE_OVER_LIMIT
    stream.send(END, *make_upload_messages(distorted))
    assert stream.close()[0].results


@pytest.mark.parametrize(
    "bad", [b"not a cloud", clouds.encode_ply(clouds.make_sphere(5))], ids=["text", "few"]
)
def test_a_bad_reference_ends_the_call_without_waiting_for_more(stub, bad):
    code, message = capture_rpc_error(
        Stream(stub, *make_upload_messages(bad, "r\u00e9f.ply")).read_answer
    )
    assert code == StatusCode.INVALID_ARGUMENT
    assert message.startswith("r\u00e9f.ply: ")


@pytest.mark.parametrize(
    ("requests", "cause"),
    [
        ([], "without a reference"),
        ([make_options(metrics=["sharpness"])], "sharpness"),
        ([make_options(models=["nobody"])], "nobody"),
        ([make_options(channels=9)], "channels"),
        ([make_options(), make_options()], "first message"),
        ([messages.ScoreRequest(chunk=b"ply")], "begin"),
        ([messages.ScoreRequest()], "empty"),
        (make_upload_messages(b"x", "n" * 70_000), "64 KiB"),
        (make_upload_messages(b"x", "\u00e9" * 30_000), "point cloud"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_call_reports_its_cause(stub, requests, cause):
    code, message = capture_rpc_error(Stream(stub, *requests).close)
    assert code == StatusCode.INVALID_ARGUMENT
    assert cause in message


def test_clouds_before_a_protocol_error_are_answered(stub, reference, distorted):
    stream = Stream(
        stub,
        *make_upload_messages(reference),
        *make_upload_messages(distorted),
        messages.ScoreRequest(),
    )
    assert stream.read_answer().results
    assert capture_rpc_error(stream.read_answer)[0] == StatusCode.INVALID_ARGUMENT


def test_results_are_independent_of_chunking_and_compression(stub, reference, distorted):
    with_unknown_field = messages.ScoreRequest(chunk=distorted)
    with_unknown_field.MergeFromString(b"\x78\x01")
    begin = make_upload_messages(distorted)[0]
    answers = Stream(
        stub,
        *make_upload_messages(reference),
        *make_upload_messages(distorted),
        *make_upload_messages(distorted, chunk_bytes=97),
        *make_upload_messages(gzip.compress(distorted)),
        *[begin, messages.ScoreRequest(chunk=b""), with_unknown_field, END],
    ).close()
    assert answers[0].results
    assert [answer.results for answer in answers] == [answers[0].results] * 4


def test_a_message_over_the_limit_or_compressed_is_refused(stub):
    too_large = make_upload_messages(bytes(5 << 20), chunk_bytes=5 << 20)
    assert capture_rpc_error(Stream(stub, *too_large).close)[0] == StatusCode.RESOURCE_EXHAUSTED
    compressed = stub.Score(
        iter(make_upload_messages(bytes(9999))), compression=grpc.Compression.Gzip
    )
    assert capture_rpc_error(lambda: list(compressed))[0] == StatusCode.UNIMPLEMENTED


def test_each_error_map_comes_in_chunks_before_its_answer(stub):
    cloud = clouds.make_sphere(40_000)
    files = [clouds.encode_ply(cloud), b"bad", clouds.encode_ply(clouds.add_noise(cloud))]
    requests = [
        make_options(error_map={}),
        *(part for file in files for part in make_upload_messages(file)),
    ]
    failed, *chunks, scored = stub.Score(iter(requests))
    assert failed.answer.HasField("error") and scored.answer.results
    assert len(chunks) > 1
    header, body = b"".join(chunk.error_map_chunk for chunk in chunks).split(b"end_header\n", 1)
    points = int(re.search(rb"element vertex (\d+)", header)[1])
    assert points >= 40_000 and len(body) % points == 0


def test_format_without_a_point_count_scores_like_ply(start_server):
    """Without its size, the decoder revises its memory estimate as the text arrives."""
    server = start_server()
    reference = clouds.make_sphere(20_000)
    pair = [reference, clouds.add_noise(reference)]
    requests = []
    for cloud in pair:
        text = "x y z red green blue\n" + "".join(
            " ".join(map(repr, row)) + "\n" for row in cloud.tolist()
        )
        begin, *rest = make_upload_messages(text.encode(), chunk_bytes=10_000)
        begin.begin.size, begin.begin.format = 0, "text"
        requests += [begin, *rest]
    (answer,) = Stream(server.make_stub(), *requests).close()
    (expected,) = score(server.make_stub(), *map(clouds.encode_ply, pair))
    assert answer.results[0].score == pytest.approx(expected.results[0].score, abs=1e-4)


def test_results_do_not_depend_on_the_declared_count(stub, reference, distorted):
    (expected,) = score(stub, reference, distorted)
    for count in (0, 1, 3, 100):
        answers = score(stub, reference, *[distorted] * 3, distorted_count=count)
        assert [answer.results for answer in answers] == [expected.results] * 3


def test_inspect_reports_the_file_contents(stub):
    cloud = clouds.make_sphere(500)
    cloud["x"][0] = math.nan
    found = stub.Inspect(
        iter(make_upload_messages(clouds.encode_ply(cloud), "a.ply", messages.InspectRequest))
    )
    assert (found.name, found.points, found.dropped) == ("a.ply", 499, 1)
    assert found.max == [cloud[axis][1:].max() for axis in "xyz"]
    assert found.mean_rgb[0] == pytest.approx(cloud["red"][1:].mean())
    code, message = capture_rpc_error(
        lambda: stub.Inspect(iter(make_upload_messages(b"", "b.ply")))
    )
    assert (code, message[:7]) == (StatusCode.INVALID_ARGUMENT, "b.ply: ")


def test_predict_finds_columns_by_name(stub, reference, distorted):
    (result,) = score(stub, reference, distorted)[0].results
    columns = ["unused", *(predictor.name for predictor in reversed(result.predictors))]
    values = [math.nan, *(predictor.value for predictor in reversed(result.predictors))]

    def predict(*rows, columns=columns, model=""):
        rows = [messages.PredictorRow(values=row) for row in rows]
        return stub.Predict(messages.PredictRequest(model=model, columns=columns, rows=rows))

    predicted = predict(*[values] * 100)
    without_rules = 5 + sum(predictor.contribution for predictor in result.predictors)
    assert predicted.model == result.model
    assert predicted.scores == pytest.approx([without_rules] * 100)
    assert "row 2" in capture_rpc_error(lambda: predict(values, values[1:]))[1]
    assert "row 2" in capture_rpc_error(lambda: predict(values, [math.nan] * len(values)))[1]
    assert (
        "no column" in capture_rpc_error(lambda: predict([1], columns=["a"], model=result.model))[1]
    )
    assert "more than one" in capture_rpc_error(lambda: predict(values * 2, columns=columns * 2))[1]
