"""Agreement with people's opinion scores. These train many models, so they are slow."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from pcqa_train import cli, model_file
from pcqa_train.builtin import rebuild
from pcqa_train.correlation import compute_srocc
from pcqa_train.dataset import select_rows

pytestmark = pytest.mark.slow

# pointpca2-v1, by the same five folds.
BASELINE = {"M-PCCD": 0.938, "SJTU-PCQA": 0.871, "BASICS": 0.885}


def test_validate_reproduces_the_pointpca_paper(real_data, tmp_path):
    table = real_data("mos/pointpca.csv")
    assert cli.main(["validate", str(table), "--raw-inputs", "-o", str(tmp_path)]) == 0
    [row] = csv.DictReader((tmp_path / "accuracy.csv").read_text().splitlines())
    assert (row["method"], row["splits"]) == ("random_forest", "28")
    assert float(row["srocc"]) == pytest.approx(0.942, abs=0.01)


def predict_with_server(pcqa, model, columns, directory):
    """The scores that `pcqa predict` gives the rows of `columns`, from the file of `model`."""
    directory.mkdir()
    model_file.save_model(model, directory / f"{model.name}{model_file.EXTENSION}")
    table = directory / "predictors.csv"
    rows = np.column_stack(list(columns.values()))
    np.savetxt(table, rows, "%.17g", ",", header=",".join(columns), comments="")
    process = pcqa("predict", table, "--models", directory, "--model", model.name)
    assert process.returncode == 0, process.stderr
    return [float(row["score"]) for row in csv.DictReader(process.stdout.splitlines())]


def test_the_default_model_beats_the_baseline_and_its_interval_holds(pcqa, real_data, tmp_path):
    plan = rebuild.make_pointpca2_plan(real_data("mos"), "all")
    scorers = {}

    def train_and_record(rows):
        scorers[rows.tobytes()] = plan.train(rows)
        return scorers[rows.tobytes()]

    model, coverage = rebuild.build_model("test", replace(plan, train=train_and_record))
    assert 0.85 <= coverage["pooled"] <= 0.95

    data = plan.data
    columns = data.read_columns(data.metric.perfect)
    folds = np.array([each.row.get_text("fold") for each in data.stimuli])
    scores = np.zeros(len(folds))
    for fold in np.unique(folds):
        rows = folds == fold
        fold_model = replace(model, scorer=scorers[(~rows).tobytes()])
        scores[rows] = predict_with_server(
            pcqa, fold_model, select_rows(columns, rows), tmp_path / fold
        )
    srocc = {
        name: compute_srocc(scores[rows], data.opinions[rows])
        for name, rows in data.get_data_set_masks().items()
    }
    print("SROCC:", srocc, "coverage:", coverage, "resolvable:", model.resolvable_difference)
    assert len(srocc) == 6
    assert np.mean(list(srocc.values())) >= 0.885
    assert all(srocc[name] >= baseline - 0.01 for name, baseline in BASELINE.items())
    reported = {each.data_set: each.srocc for each in model.accuracy if "folds" in each.method}
    assert srocc == pytest.approx(reported, abs=1e-3)
