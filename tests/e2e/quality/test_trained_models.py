"""A user's round trip: score, fit, serve."""

import csv
import io
import json

import numpy as np
import pytest
from pcqa_train import cli
from pcqa_train.builtin import distortions
from pcqa_train.builtin.distortions import Cloud
from pcqa_train.csv_table import read_csv_table
from pcqa_train.dataset import Dataset, read_finite_columns
from pcqa_train.fitting import TrainingConfig
from pcqa_train.regressors import REGRESSORS
from pcqa_train.stimuli import read_stimuli


@pytest.fixture(scope="module")
def study(pcqa, server, synthetic_cloud, tmp_path_factory):
    """30 stimuli of one small content, scored by pcqa. The first 20 have made-up opinions."""
    directory = tmp_path_factory.mktemp("study")
    top = np.argsort(synthetic_cloud.positions[:, 1])[-1500:]
    reference = Cloud(synthetic_cloud.positions[top], synthetic_cloud.colours[top])
    random = np.random.default_rng(0)
    paths, opinion_table = [reference.write(directory / "reference.ply")], ["File;MOS"]
    for index, (geometry_level, colour) in enumerate(random.uniform(0, 1, (30, 2))):
        noisy = distortions.add_geometry_noise(reference, geometry_level, random)
        paths.append(
            distortions.add_colour_noise(noisy, 30 * colour, random).write(
                directory / f"={index}.ply"
            )
        )
        opinion_table.append(
            f"={index};{4.8 - 2 * geometry_level - 1.5 * colour:.2f}".replace(".", ",")
        )
    table = pcqa("score", *paths, "--server", server.address, "--format", "csv").stdout
    # `predict` refuses a row whose findings name a penalty, and these tests compare models alone.
    (directory / "table.csv").write_text(table.replace("stray_points", ""))
    (directory / "mos.csv").write_text("\n".join(opinion_table[:21]))
    for name in REGRESSORS:
        output = directory / "models" / f"{name}.pcqa-model"
        options = ["--scores", directory / "mos.csv", "--regressor", name, "-o", output]
        assert cli.main(["fit", *map(str, [directory / "table.csv", *options])]) == 0
    return directory


@pytest.mark.parametrize("name", REGRESSORS)
def test_the_server_agrees_with_the_trainer(pcqa, study, name):
    data = Dataset(*read_stimuli([study / "table.csv"], [study / "mos.csv"]))
    config = TrainingConfig(REGRESSORS[name], "all")
    scorer = config.train(data.metric, config.read_columns(data), data.opinions)
    rows = read_csv_table(study / "table.csv", ["stimulus"]).rows
    expected = scorer.compute_scores(read_finite_columns(rows, scorer.predictors))
    assert np.ptp(expected) > 0.5

    flags = ["--models", study / "models", "--model", name]
    predicted = csv.DictReader(io.StringIO(pcqa("predict", study / "table.csv", *flags).stdout))
    assert [float(row["score"]) for row in predicted] == pytest.approx(expected, abs=1e-4)

    pair = study / "reference.ply", study / "=29.ply"
    [result] = json.loads(pcqa("score", *pair, *flags, "--format", "json").stdout)["results"]
    contributions = [each["contribution"] for each in result["predictors"]]
    assert (result["model"], 5 + sum(contributions)) == (
        name,
        pytest.approx(expected[29], abs=1e-4),
    )


def test_models_are_listed_and_a_damaged_one_is_refused_by_name(pcqa, study, tmp_path):
    assert "20 stimuli" in pcqa("models", "--models", study / "models").stdout
    (tmp_path / "cut.pcqa-model").write_bytes((study / "models/svr.pcqa-model").read_bytes()[:-9])
    process = pcqa("models", "--models", tmp_path)
    assert process.returncode == 2
    assert "cut.pcqa-model: damaged" in process.stderr


@pytest.mark.slow
def test_ladders_are_generated_in_every_pose(study, tmp_path):
    options = [study / "reference.ply", "-o", tmp_path / "ladders.csv"]
    assert cli.main(["ladders", *map(str, options)]) == 0
    rows = list(csv.DictReader((tmp_path / "ladders.csv").read_text().splitlines()))
    assert {row["dataset"] for row in rows} == {"generated"}
    noisy = [row for row in rows if row["ladder"] == "colour_noise"]
    for pose in ("original", "rotated", "scaled"):
        losses = [float(row["t_cov_y"]) for row in noisy if row["pose"] == pose]
        assert len(losses) == 9
        assert losses == sorted(losses)
