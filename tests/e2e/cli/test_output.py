"""What `score`, `info` and `models` print, and their exit statuses."""

import csv
import io
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from support import clouds, programs

FIXED_COLUMNS = "stimulus,reference,distorted,metric,model,score,low,high,findings,error"


def parse_json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def parse_csv(process):
    return list(csv.DictReader(io.StringIO(process.stdout)))


@pytest.fixture(scope="module")
def result(run_with_server, pair):
    return parse_json_lines(run_with_server("score", *pair, "--format", "json"))[0]["results"][0]


def test_json_has_a_line_for_each_cloud_in_order(run_with_server, pair):
    reference, distorted = pair
    process = run_with_server(
        "score", reference, distorted, "gone.ply", reference, "--format", "json"
    )
    noisy, gone, copy = parse_json_lines(process)
    assert process.returncode == 2
    assert [noisy["reference"], noisy["distorted"]] == [str(reference), str(distorted)]
    assert noisy["distorted_counts"] == {"points": 2000, "dropped": 0, "duplicates": 0}
    assert "error" not in noisy
    assert "results" not in gone and "gone.ply" in gone["error"]["message"]
    perfect = copy["results"][0]
    assert (perfect["score"], perfect["findings"], perfect["adjustments"]) == (5, [], [])
    assert [predictor["contribution"] for predictor in perfect["predictors"]] == [0] * 40


def test_equal_results_are_equal_json(run_with_server, pair):
    command = ["score", *pair, "--metric", "pointpca", "--format", "json"]
    outputs = {run_with_server(*command).stdout for _ in range(4)}
    assert len(outputs) == 1 and len(json.loads(outputs.pop())["results"][0]["parameters"]) > 2


def test_a_lossless_psnr_is_infinite_and_has_no_score(run_with_server, pair):
    process = run_with_server(
        "score", pair[0], pair[0], "--metric", "psnr", "--peak", 63, "--format", "json"
    )
    psnr = parse_json_lines(process)[0]["results"][0]
    assert "score" not in psnr and float(psnr["parameters"]["peak"]) == 63
    assert "Infinity" in [predictor["value"] for predictor in psnr["predictors"]]


def test_csv_has_a_row_for_each_cloud_and_metric(run_with_server, pair, result):
    metrics = ["--metric", "pointpca2", "--metric", "psnr"]
    table = parse_csv(
        run_with_server("score", *metrics, pair[0], "gone.ply", pair[1], "--format", "csv")
    )
    assert [(row["stimulus"], row["metric"], bool(row["error"])) for row in table] == [
        ("gone.ply", "pointpca2", True),
        ("gone.ply", "psnr", True),
        ("distorted.ply", "pointpca2", False),
        ("distorted.ply", "psnr", False),
    ]
    values = {predictor["name"]: predictor["value"] for predictor in result["predictors"]}
    header = list(table[0])
    assert header[:50] == [*FIXED_COLUMNS.split(","), *values]
    assert {name: float(table[2][name]) for name in values} == values
    assert float(table[2]["score"]) == result["score"]
    assert [name for name in header[10:] if table[3][name]] == header[50:] != []


def test_a_bad_reference_fails_every_cloud_with_one_message(
    run_with_server, pair, assert_cli_error
):
    process = run_with_server("score", "gone.ply", *pair, "--format", "json")
    assert_cli_error(process, "gone.ply")
    assert ["gone.ply" in record["error"]["message"] for record in parse_json_lines(process)] == [
        True,
        True,
    ]


def test_text_leads_with_the_score_and_the_largest_cost(run_with_server, pair, result):
    text = run_with_server("score", *pair).stdout
    assert text.startswith(f"{result['score']:.2f} out of 5, ")
    costliest = min(result["predictors"], key=lambda predictor: predictor["contribution"])
    assert costliest["name"] in text.split("What cost most\n")[1].splitlines()[0]
    assert all(f" {predictor['name']} " in text for predictor in result["predictors"])


def test_the_breakdown_leads_with_the_totals(run_with_server, pair, result):
    lines = run_with_server("score", *pair).stdout.split("Effect on the score\n")[1].splitlines()
    for line, name, prefix in zip(lines, ["geometry", "colour"], ["g_", "t_"], strict=False):
        total = sum(p["contribution"] for p in result["predictors"] if p["name"].startswith(prefix))
        assert line.split()[1] == name and float(line.split()[0]) == pytest.approx(total, abs=0.006)


def test_text_without_a_score_leads_with_the_primary_values(run_with_server, pair):
    summary = run_with_server("score", *pair, "--metric", "psnr").stdout.split("\n\n")[0]
    assert summary.splitlines()[1].split()[::2] == ["d1_psnr", "dB"]
    assert "y_psnr" in summary and "inferred" in summary and "hausdorff" not in summary


def test_a_metric_fails_alone_in_every_format(run_with_server, pair, tmp_path, assert_cli_error):
    few = clouds.write_ply(tmp_path / "few.ply", clouds.make_sphere()[:30])
    command = ["score", pair[0], few, pair[1], "--metric", "pointpca2,psnr", "--format"]
    outputs = {name: run_with_server(*command, name) for name in ("text", "json", "csv")}
    for process in outputs.values():
        assert_cli_error(process, "few.ply: pointpca2 failed")
    assert "failed:" in outputs["text"].stdout
    failed, psnr = parse_json_lines(outputs["json"])[0]["results"]
    assert failed["error"] and psnr["predictors"]
    table = parse_csv(outputs["csv"])
    assert [bool(row["error"]) for row in table] == [True, False, False, False]
    assert table[1]["d1_psnr"] and table[2]["t_mu_y"]


def test_csv_in_a_file_gets_a_byte_order_mark_for_a_name_outside_ascii(server, pair, tmp_path):
    for name, start in [("a.ply", b"stimulus"), ("é.ply", b"\xef\xbb\xbfstimulus")]:
        shutil.copy(pair[1], tmp_path / name)
        command = [programs.BIN / "pcqa", "score", pair[0], name, "--format", "csv"]
        with (tmp_path / "out.csv").open("wb") as file:
            subprocess.run([*command, "--server", server.address], stdout=file, cwd=tmp_path)
        assert (tmp_path / "out.csv").read_bytes().startswith(start)


def test_text_claims_no_interval_after_a_gross_failure(run_with_server, tmp_path):
    complete = clouds.make_sphere(4000)
    reference = clouds.write_ply(tmp_path / "complete.ply", complete)
    half = clouds.write_ply(tmp_path / "half.ply", complete[complete["z"] < 0])
    assert "9 times in 10" in run_with_server("score", reference, reference).stdout
    text = run_with_server("score", reference, half).stdout
    assert "is missing" in text and "9 times in 10" not in text
    lines = run_with_server("score", reference, reference, half).stdout.splitlines()
    assert [" to " in line for line in lines[1:] if line.endswith(".ply")] == [True, False]


def test_text_of_a_ladder_has_a_line_and_a_column_for_each_cloud(run_with_server, pair, result):
    lines = run_with_server("score", pair[0], *[pair[1]] * 6, pair[0]).stdout.splitlines()
    scores = [line.split()[1] for line in lines[1:] if line.endswith(".ply")]
    assert scores == [f"{result['score']:.2f}"] * 6 + ["5.00"]
    assert [len(line.split()) - 1 for line in lines if line.startswith("  t_mu_y")] == [6, 1]


@pytest.mark.parametrize("name", ['=a,"b".ply', "a\x1b[2J\n\x9b.ply", '"points":"1".ply'])
def test_odd_names_stay_text(run_with_server, pair, tmp_path, name):
    shutil.copy(pair[1], tmp_path / name)

    def score(*flags):
        return run_with_server("score", pair[0], name, *flags, cwd=tmp_path)

    assert parse_json_lines(score("--format", "json"))[0]["distorted"] == name
    assert parse_csv(score("--format", "csv"))[0]["stimulus"] == name.replace("=", "'=")
    for process in [score(), score(name + "gone"), run_with_server("info", name, cwd=tmp_path)]:
        assert process.stdout and not set("\x1b\x9b") & set(process.stdout + process.stderr)


def test_a_name_that_is_not_utf8_is_escaped(run_with_server, pair, tmp_path):
    name = os.fsdecode(b"caf\xe9.ply")
    shutil.copy(pair[1], tmp_path / name)
    record = parse_json_lines(
        run_with_server("score", pair[0], name, "--format", "json", cwd=tmp_path)
    )[0]
    assert record["distorted"] == r"caf\xe9.ply" and record["results"]


def test_fail_below_gives_1_and_yields_to_bad_input(
    run_with_server, pair, result, assert_cli_error
):
    assert run_with_server("score", *pair, "--fail-below", result["score"]).returncode == 0
    above = result["score"] + 0.01
    assert_cli_error(
        run_with_server("score", *pair, pair[0], "--fail-below", above), "distorted.ply", status=1
    )
    assert run_with_server("score", *pair, "gone.ply", "--fail-below", above).returncode == 2


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--metric", "psnr", "--fail-below", 3], "--fail-below"),
        (["--k", 20, "--fail-below", 3], "--fail-below"),
        (["--fail-below", ""], "--fail-below"),
        (["--fail-below", "nan"], "--fail-below"),
        (["--metric", "vmaf"], "vmaf"),
        (["--model", "absent"], "absent"),
        (["--param", "k"], "NAME=VALUE"),
        (["--param", "colour=red"], "colour"),
        (["--param", "k=20", "--k", 30], "two values"),
        (["--sample", "many"], "sample"),
        (["--geometry-only", "--colour-only"], "nothing"),
        (["--format", "xml"], "--format"),
        (["--threads", 0], "--threads"),
        (["--timeout", 0], "--timeout"),
        (["--models", "."], "private server"),
        (["--device", "cuda"], "private server"),
        (["--frame-offset", 1], "--frames"),
        (["--colour-bits", 17], "--colour-bits"),
        (["--viewing-resolution", 0], "--viewing-resolution"),
        (["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_bad_usage(run_with_server, pair, assert_cli_error, flags, word):
    assert_cli_error(run_with_server("score", *pair, *flags), word)


def test_a_model_selects_its_metric(run_with_server, pair):
    command = ["score", pair[0], "--model", "pointpca-v1", "--format", "csv"]
    for distorted in [pair[1], "gone.ply"]:
        [row] = parse_csv(run_with_server(*command, distorted))
        assert row["metric"] == "pointpca" and bool(row["score"]) == (distorted == pair[1])


def test_flags_reach_the_server(run_with_server, pair):
    def get_result(*flags):
        return parse_json_lines(run_with_server("score", *pair, "--format", "json", *flags))[0][
            "results"
        ][0]

    assert get_result("--sample", 500)["parameters"]["sample"] == "500"
    assert get_result("--param", "pointpca2.k=20")["parameters"]["k"] == "20"
    assert {p["name"][0] for p in get_result("--geometry-only")["predictors"]} == {"g"}
    assert {p["name"][0] for p in get_result("--colour-only")["predictors"]} == {"t"}
    flags = ["--metric", "pointpca", "--k", 5, "--radius-ratio", 0.1, "--colour-space", "ycbcr"]
    used = get_result(*flags)["parameters"]
    assert [used[name] for name in ("k", "radius_ratio", "colour_space")] == ["5", "0.1", "ycbcr"]


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_is_an_error(server, pair, assert_cli_error, redirection):
    command = [programs.BIN / "pcqa", "score", *pair, "--server", server.address]
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", *command]
    assert_cli_error(subprocess.run(shell, capture_output=True, text=True), "standard output")


def test_info(run_with_server, pair, tmp_path):
    cloud = clouds.make_sphere()
    info = json.loads(run_with_server("info", pair[0], "--format", "json").stdout)
    assert info["points"] == 2000
    assert info["min"] == [cloud[axis].min() for axis in "xyz"]
    assert info["mean_rgb"] == pytest.approx([cloud[name].mean() for name, _ in clouds.COLOUR])
    bare = clouds.write_ply(tmp_path / "bare.ply", clouds.make_sphere(colour=False))
    assert all(fact in run_with_server("info", bare).stdout for fact in ["2,000", "no colour"])


def test_colour_bits_reach_the_reader(run_with_server, tmp_path):
    cloud = clouds.make_sphere().astype(
        clouds.POSITION + [(name, "<u2") for name, _ in clouds.COLOUR]
    )
    path = tmp_path / "wide.npy"
    np.save(path, cloud)
    assert "0 to 1023" in run_with_server("info", path, "--colour-bits", 10).stdout
    process = run_with_server("score", path, path, "--colour-bits", 10, "--format", "json")
    used = parse_json_lines(process)[0]["results"][0]["parameters"]
    assert used["reference_colour_range"] == used["distorted_colour_range"] == "1023"


def test_the_viewing_resolution_changes_the_score_but_not_psnr(run_with_server, pair):
    command = ["score", *pair, "--metric", "pointpca2,psnr", "--format", "json"]
    full, reduced = (
        parse_json_lines(run_with_server(*command, *flags))[0]["results"]
        for flags in ([], ["--viewing-resolution", 17])
    )
    assert full[0]["score"] != reduced[0]["score"]
    assert full[1]["predictors"] == reduced[1]["predictors"]


def test_models_lists_the_one_that_scores(run_with_server, result):
    assert f"{result['model']} (default)" in run_with_server("models").stdout
    listed = json.loads(run_with_server("models", "--format", "json").stdout)
    assert result["model"] in [model["name"] for model in listed["models"]]


def test_help_and_version(pcqa, result, assert_cli_error):
    assert pcqa("--version").stdout == f"pcqa {result['server_version']}\n"
    assert "no visible difference" in pcqa("score", "--help").stdout
    assert_cli_error(pcqa(), "--help")
