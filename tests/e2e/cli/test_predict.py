"""`pcqa predict` scores stored predictors."""

import csv
import io

import numpy as np
import pytest
from support import clouds


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def table(run_with_server, pair):
    return run_with_server("score", *pair, "--format", "csv").stdout


@pytest.mark.parametrize(
    "flags", [[], ["--geometry-only"], ["--colour-only"], ["--metric=pointpca"]]
)
def test_it_repeats_the_score_of_the_clouds(run_with_server, pair, flags):
    stored = run_with_server("score", *pair, pair[0], "--format", "csv", *flags).stdout
    expected = [{key: row[key] for key in ("stimulus", "score")} for row in parse_csv(stored)]
    assert parse_csv(run_with_server("predict", "-", input=stored).stdout) == expected != []


def test_other_metrics_are_skipped_and_failed_rows_get_no_score(run_with_server, pair):
    metrics = "--metric=psnr,pointpca,pointpca2"
    stored = run_with_server(
        "score", pair[0], "gone.ply", pair[1], metrics, "--format", "csv"
    ).stdout
    *_, pointpca, pointpca2 = parse_csv(stored)
    for flags, source in [([], pointpca2), (["--model", pointpca["model"]], pointpca)]:
        process = run_with_server("predict", "-", *flags, input=stored)
        assert process.stdout == f"stimulus,score\ngone.ply,\ndistorted.ply,{source['score']}\n"
        assert process.returncode == 0 and "no score" in process.stderr


def test_a_table_as_a_spreadsheet_saves_it(run_with_server, table):
    header, row = (line.split(",") for line in table.splitlines())
    numbers = [cell.replace(".", ",") for cell in row[10:]]
    lines = ["\ufeffResults", "", ";".join(header).upper(), ";".join(row[:10] + numbers), ";;"]
    process = run_with_server("predict", "-", input="\r\n".join(lines))
    assert process.stdout == f"stimulus,score\ndistorted.ply,{parse_csv(table)[0]['score']}\n"


def test_invalid_tables_are_rejected(run_with_server, table, assert_cli_error):
    value = parse_csv(table)[0]["t_mu_y"]
    assert_cli_error(
        run_with_server("predict", "-", input=table.replace("t_mu_y", "other")), "t_mu_y"
    )
    for cell in ["", "many", "Infinity"]:
        assert_cli_error(
            run_with_server("predict", "-", input=table.replace(value, cell)), "line 2", "t_mu_y"
        )
    assert_cli_error(run_with_server("predict", "-", "--model", "absent", input=table), "absent")
    assert_cli_error(run_with_server("predict", "gone.csv"), "gone.csv")


@pytest.mark.parametrize("name", ["pointpca2.csv", "pointpca.csv"])
def test_published_predictors_follow_their_opinion_scores(run_with_server, real_data, name):
    path = real_data(f"mos/{name}")
    stored, scored = parse_csv(path.read_text()), parse_csv(run_with_server("predict", path).stdout)
    assert [row["stimulus"] for row in scored] == [row["stimulus"] for row in stored]
    pairs = [
        (float(row["mos"]), float(answer["score"]))
        for row, answer in zip(stored, scored, strict=True)
        if row["dataset"] == "M-PCCD"
    ]
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.9


def test_rows_made_with_other_parameters_are_refused(run_with_server, pair, assert_cli_error):
    stored = run_with_server("score", *pair, "--k", 25, "--format", "csv").stdout
    assert_cli_error(run_with_server("predict", "-", input=stored), "line 2", "k = 25")
    without_parameters = "".join(line.rsplit(",", 1)[0] + "\n" for line in stored.splitlines())
    assert_cli_error(
        run_with_server("predict", "-", input=without_parameters), "line 2", "parameters"
    )


def test_a_total_row_is_left_out(run_with_server, table):
    cells = table.splitlines()[1].split(",")
    process = run_with_server(
        "predict", "-", input=table + ",".join(["Total"] + [""] * 9 + cells[10:])
    )
    assert [row["stimulus"] for row in parse_csv(process.stdout)] == ["distorted.ply"]
    assert "line 3" in process.stderr


def test_a_row_with_a_penalty_gets_no_score(run_with_server, tmp_path):
    cloud = clouds.make_sphere(4000)
    reference = clouds.write_ply(tmp_path / "complete.ply", cloud)
    half = clouds.write_ply(tmp_path / "half.ply", cloud[cloud["z"] < 0])
    stored = run_with_server("score", reference, half, reference, "--format", "csv").stdout
    process = run_with_server("predict", "-", input=stored)
    assert [row["score"] for row in parse_csv(process.stdout)] == ["", "5"]
    assert "line 2" in process.stderr and "missing_region" in process.stderr


def test_a_row_whose_clouds_got_no_score_gets_none(run_with_server, tmp_path):
    cloud = clouds.make_sphere(150)
    reference = clouds.write_ply(tmp_path / "small.ply", cloud)
    distorted = clouds.write_ply(tmp_path / "noisy.ply", clouds.add_noise(cloud, 0.4))
    stored = run_with_server("score", reference, distorted, "--format", "csv").stdout
    assert [(row["score"], row["findings"]) for row in parse_csv(stored)] == [("", "")]
    process = run_with_server("predict", "-", input=stored)
    assert process.stdout == "stimulus,score\nnoisy.ply,\n" and "line 2" in process.stderr
