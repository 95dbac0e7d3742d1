"""A metric that only the server knows appears in every output of the command."""

import contextlib
import csv
import json

import pytest
from support import clouds
from support.server import Server

# The points that each of four rates keeps, of 2,000.
POINT_COUNTS = [500, 1000, 1500, 1900]


@pytest.fixture(scope="module")
def run_with_toy_metric(tmp_path_factory, pcqa):
    directory = tmp_path_factory.mktemp("toy")
    reference = clouds.make_sphere()
    for frame, count in enumerate(POINT_COUNTS):
        clouds.write_ply(directory / f"reference/{frame}.ply", reference)
        clouds.write_ply(directory / f"decoded/{frame}.ply", reference[:count])

    with contextlib.closing(Server(directory, program="pcqa-test-server")) as server:

        def run(*arguments):
            process = pcqa(*arguments, "--metric", "toy", "--server", server.address, cwd=directory)
            assert process.returncode == 0, process.stderr
            return process.stdout

        yield directory, run


def test_it_appears_in_score(run_with_toy_metric):
    _, run = run_with_toy_metric
    assert "toy_error" in run("score", "reference/0.ply", "decoded/0.ply")
    (result,) = json.loads(run("score", "reference/0.ply", "decoded/0.ply", "--format", "json"))[
        "results"
    ]
    assert [(p["name"], p["value"]) for p in result["predictors"]] == [("toy_error", 0.75)]


def test_it_appears_in_the_sequence_summary(run_with_toy_metric):
    _, run = run_with_toy_metric
    summary = run("score", "reference", "decoded", "--format", "json").splitlines()[-1]
    print(summary)
    assert "toy_error" in summary


def test_it_gets_a_bd_rate_in_its_own_direction(run_with_toy_metric, pcqa):
    directory, run = run_with_toy_metric
    rows = [
        f"sphere,{codec},r{rate},reference/{rate}.ply,decoded/{rate}.ply,{count * bits_per_point}"
        for codec, bits_per_point in (("anchor", 8), ("halved", 4))
        for rate, count in enumerate(POINT_COUNTS)
    ]
    (directory / "jobs.csv").write_text(
        "\n".join(["content,codec,rate,reference,distorted,bits", *rows])
    )
    run("batch", "jobs.csv", "--output", "results.csv")
    with (directory / "results.csv").open(encoding="utf-8-sig") as results:
        errors = [float(row["toy_error"]) for row in csv.DictReader(results)]
    assert sorted(errors) == pytest.approx(sorted([1 - count / 2000 for count in POINT_COUNTS] * 2))

    process = pcqa(
        "report", "results.csv", "--anchor", "anchor", "--output", "bd.csv", cwd=directory
    )
    assert process.returncode == 0, process.stderr
    with (directory / "bd.csv").open(encoding="utf-8-sig") as table:
        (row,) = (row for row in csv.DictReader(table) if row["content"] == "sphere")
    assert (row["measure"], float(row["bd_rate"])) == ("toy_error", pytest.approx(-50))
