import csv

import numpy as np
import pytest
from pcqa_train.cli import main
from pcqa_train.metrics import METRICS


@pytest.fixture
def run_train(capsys):
    """`run_train("fit", ...)` gives the exit status, standard output and standard error."""

    def run(*args):
        return main([str(arg) for arg in args]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A made-up viewing test of 6 contents, whose opinions follow the colour predictors alone."""
    directory = tmp_path_factory.mktemp("study")
    random = np.random.default_rng(0)
    perfect = METRICS["pointpca2"].perfect
    table = [["stimulus", "reference", "distorted", "metric", "score", "psnr", *perfect]]
    opinion_table = [["stimulus", "mos"]]
    for index in range(60):
        name = f"c{index // 10}_r{index % 10}.ply"
        distortion = {"t": random.uniform(0.1, 0.9), "g": random.uniform(0.1, 0.9)}
        values = [
            abs((value == 1) - distortion[key[0]] - random.normal(0, 0.02))
            for key, value in perfect.items()
        ]
        psnr = 60 - 30 * distortion["t"] if index else np.inf
        table.append([name, f"c{index // 10}.ply", f"out/{name}", "pointpca2", 3, psnr, *values])
        opinion_table.append([name, 5 - 4 * distortion["t"] if index else 4.9])
    for name, rows in (("table.csv", table), ("mos.csv", opinion_table)):
        with (directory / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return directory / "table.csv", "--scores", directory / "mos.csv"
