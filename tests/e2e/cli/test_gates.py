"""--require, --fail-on and --fail-below on pairs and ladders."""

import json

import pytest
from support import clouds

PSNR = ["--metric", "psnr", "--peak", 63]


@pytest.fixture(scope="module")
def d1_psnr(run_with_server, pair):
    [result] = json.loads(run_with_server("score", *pair, *PSNR, "--format", "json").stdout)[
        "results"
    ]
    return next(p["value"] for p in result["predictors"] if p["name"] == "d1_psnr")


@pytest.fixture(scope="module")
def half_missing(tmp_path_factory):
    directory = tmp_path_factory.mktemp("half")
    cloud = clouds.make_sphere(4000)
    return [
        clouds.write_ply(directory / "complete.ply", cloud),
        clouds.write_ply(directory / "half.ply", cloud[cloud["z"] < 0]),
    ]


@pytest.mark.parametrize(
    ("operator", "offset", "status"),
    [(">=", 0, 0), (">", 0, 1), ("<=", 0, 0), ("<", 0, 1), (" >= ", 1e-9, 1), ("<", 1, 0)],
)
def test_a_requirement_compares_exactly(run_with_server, pair, d1_psnr, operator, offset, status):
    process = run_with_server(
        "score", *pair, *PSNR, "--require", f"d1_psnr{operator}{d1_psnr + offset}"
    )
    assert process.returncode == status, process.stderr


def test_a_failure_names_the_cloud_and_both_values(
    run_with_server, pair, d1_psnr, assert_cli_error
):
    process = run_with_server("score", *pair, pair[0], *PSNR, "--require", "psnr.d1_psnr>=99")
    assert_cli_error(process, "distorted.ply", f"{d1_psnr:.6g}", ">=99", status=1)


@pytest.mark.parametrize("name", ["score", "pointpca2", "pointpca2.score"])
def test_a_score_can_be_required(run_with_server, pair, name):
    assert run_with_server("score", *pair, "--require", f"{name}>=1").returncode == 0
    assert run_with_server("score", *pair, "--require", f"{name}>=5").returncode == 1


@pytest.mark.parametrize("kind", ["missing_region", "any", "stray_points,missing_region"])
def test_a_finding_fails_the_run(run_with_server, half_missing, kind):
    process = run_with_server("score", *half_missing, "--fail-on", kind)
    assert process.returncode == 1 and "half.ply: missing_region: " in process.stderr
    assert (
        run_with_server("score", half_missing[0], half_missing[0], "--fail-on", kind).returncode
        == 0
    )


def test_other_findings_pass(run_with_server, half_missing):
    assert run_with_server("score", *half_missing, "--fail-on", "stray_points").returncode == 0
    assert (
        run_with_server(
            "score", half_missing[0], half_missing[0], "--fail-on", "wrong_colours"
        ).returncode
        == 0
    )


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--require", "d1_psnr>=70"], "--metric psnr"),
        (["--require", "d9_psnr>=70"], "d9_psnr"),
        (["--require", "d1_psnr"], "quotes"),
        (["--require", "score>=nan"], "NAME>=VALUE"),
        (["--require", "score=4"], "NAME>=VALUE"),
        (["--metric", "psnr", "--require", "score>=4"], "nothing to test"),
        (["--metric", "psnr", "--geometry-only", "--require", "y_psnr>=1"], "nothing to test"),
        (["--k", 20, "--require", "score>=1"], "nothing to test"),
        (["--fail-on", "missing_regoin"], "missing_region"),
        (["--fail-on", "flicker"], "nothing to test"),
        (["--geometry-only", "--fail-on", "wrong_colours"], "nothing to test"),
    ],
)
def test_a_gate_with_nothing_to_test_is_an_error(
    run_with_server, pair, assert_cli_error, flags, word
):
    assert_cli_error(run_with_server("score", *pair, *flags), word)
