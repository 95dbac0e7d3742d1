import csv
import os
import shutil
import subprocess
import zlib
from importlib import resources
from pathlib import Path

import pytest
from pcqa_train.model_file import get_message_class


def read_model(path):
    return get_message_class().FromString(path.read_bytes())


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_fit_writes_a_model_that_describes_itself(run_train, study, tmp_path):
    path = tmp_path / "new" / "studio-v1.pcqa-model"
    options = ["--regressor", "svr", "--subset", "colour", "--parameter", "k=25.0"]
    status, printed, _ = run_train("fit", *study, "-o", path, *options)
    model = read_model(path)
    assert status == 0
    assert model.checksum == zlib.crc32(path.read_bytes()[:-4])
    assert (model.name, model.metric, model.regressor) == ("studio-v1", "pointpca2", "svr")
    assert model.parameters == {"k": "25"}
    assert {each.name[0] for each in model.predictors} == {"t"}
    assert (model.training_sets[0].stimuli, model.training_sets[0].contents) == (60, 6)
    assert model.accuracy[0].srocc > 0.95
    assert f"{model.accuracy[0].srocc:.3f}" in printed
    assert model.interval.coverage == 0.9


def test_stated_accuracy_is_for_held_out_contents(run_train, study, tmp_path):
    path = tmp_path / "m.pcqa-model"
    run_train("fit", *study, "-o", path, "--regressor", "xgboost", "--subset", "geometry")
    assert read_model(path).accuracy[0].srocc < 0.5  # Geometry says nothing in this study.


def test_names_need_not_be_utf8(run_train, study, tmp_path):
    path, name = tmp_path / "m.pcqa-model", os.fsdecode(b"caf\xe9")
    opinion_table = shutil.copy(study[2], tmp_path / f"{name}.csv")
    options = ["--scores", opinion_table, "--regressor", "linear", "--description", name]
    assert run_train("fit", study[0], *options, "-o", path)[0] == 0
    assert read_model(path).description.startswith(r"caf\xe9 Trained on 60 stimuli of caf\xe9.")


def test_fit_keeps_an_existing_file(run_train, study, tmp_path):
    path = tmp_path / "m.pcqa-model"
    path.write_text("precious")
    status, _, errors = run_train("fit", *study, "-o", path)
    assert (status, path.read_text()) == (2, "precious")
    assert "--force" in errors
    assert run_train("fit", *study, "-o", path, "--regressor", "linear", "--force")[0] == 0


def test_predictors_from_other_parameters_must_say_which(run_train, study, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text(study[0].read_text().replace(",pointpca2,3,", ",pointpca2,,"))
    status, _, errors = run_train("fit", table, *study[1:], "-o", tmp_path / "m.pcqa-model")
    assert status == 2
    assert "--parameter" in errors


@pytest.mark.parametrize(
    ("score", "cells", "options", "expected"),
    [
        ("", ["k: 25 | sample: 500"], [], "25"),
        ("3", ["k: 25"], [], "25"),  # Scored by a user's model.
        ("", ["k: 81"], [], "81"),  # Without a score for another reason, as with Gaussian splats.
        ("", ["k: 25"], ["--parameter", "k=25.0"], "25"),
        ("3", ["k: 81"], ["--parameter", "k=25"], None),
        ("", ["k: 25", "k: 81"], [], None),
    ],
)
def test_a_model_records_the_parameters_in_its_table(
    run_train, study, tmp_path, score, cells, options, expected
):
    header, *rows = study[0].read_text().replace("pointpca2,3,", f"pointpca2,{score},").splitlines()
    table, path = tmp_path / "table.csv", tmp_path / "m.pcqa-model"
    rows = [f"{row},{cells[index % len(cells)]}" for index, row in enumerate(rows)]
    table.write_text("\n".join([f"{header},parameters", *rows]))
    status, _, errors = run_train(
        "fit", table, *study[1:], "--regressor", "linear", *options, "-o", path
    )
    if expected:
        assert read_model(path).parameters == {"k": expected}
    else:
        assert (status, path.exists()) == (2, False)
        assert "k = 25" in errors and "k = 81" in errors


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["fit", "-o", "m.pkl"], "must end in"),
        (["fit", "-o", "my model.pcqa-model"], "--name"),
        (["fit", "-o", "m.pcqa-model", "--parameter", "radius=2"], "pointpca2 has k"),
        (["fit", "-o", "m.pcqa-model", "--parameter", "k=many"], "like 81"),
        (["validate", "--compare", "pcqm"], "no value for pcqm"),
        (["validate", "--data-set", "other"], "there are mos"),
        (["validate", "--scores", "absent.csv"], "absent.csv: No such file"),
    ],
)
def test_bad_usage_gets_one_line(
    run_train, study, tmp_path, monkeypatch, options, expected_message
):
    monkeypatch.chdir(tmp_path)
    status, printed, errors = run_train(options[0], *study, *options[1:])
    assert (status, printed, list(tmp_path.iterdir())) == (2, "", [])
    assert expected_message in errors.splitlines()[-1]


def test_validate_finds_what_the_opinions_follow(run_train, study, tmp_path):
    options = ["--regressor", "knn", "--subset", "colour", "--subset", "geometry"]
    assert run_train("validate", *study, *options, "--compare", "psnr", "-o", tmp_path)[0] == 0
    colour, geometry, psnr = read_csv(tmp_path / "accuracy.csv")
    assert colour["splits"] == psnr["splits"] == "6"
    assert float(geometry["srocc"]) < 0.6 < 0.9 < float(colour["srocc"])
    assert float(psnr["srocc"]) == pytest.approx(1)
    assert read_csv(tmp_path / "t_tests.csv")[0]["better"] == "knn, colour"
    assert len(read_csv(tmp_path / "splits.csv")) == 18
    best = read_csv(tmp_path / "predictors.csv")[:12]
    assert {row["predictor"][0] for row in best} == {"t"}
    assert {row["better_when"] for row in best if "cov" in row["predictor"]} == {"lower"}
    for plot in ("accuracy", "scatter", "predictors"):
        assert (tmp_path / f"{plot}.png").read_bytes().startswith(b"\x89PNG")


def test_validate_crosses_data_sets_and_keeps_their_names_as_text(run_train, study, tmp_path):
    header, *lines = study[2].read_text().splitlines()
    opinion_tables = []
    for name, part in (("=first", lines[:30]), (r"$\second$", lines[30:])):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *part]))
        opinion_tables += ["--scores", tmp_path / f"{name}.csv"]
    run_train(
        "validate",
        study[0],
        *opinion_tables,
        "--regressor",
        "svr",
        "--max-splits",
        2,
        "-o",
        tmp_path,
    )
    rows = read_csv(tmp_path / "accuracy.csv")
    assert [(row["train"], row["test"], row["splits"]) for row in rows[2:]] == [
        ("'=first", r"$\second$", "2"),
        (r"$\second$", "'=first", "2"),
    ]
    assert all(float(row["srocc"]) > 0.8 for row in rows)


@pytest.mark.skipif(not shutil.which("protoc"), reason="protoc is not installed")
def test_the_compiled_schema_is_current(tmp_path):
    command = ["protoc", f"--descriptor_set_out={tmp_path}/model.desc", "pcqa/v1/model.proto"]
    subprocess.run(command, cwd=Path(__file__).parents[2] / "proto", check=True)
    packaged = resources.files("pcqa_train") / "model.desc"
    assert packaged.read_bytes() == (tmp_path / "model.desc").read_bytes()
