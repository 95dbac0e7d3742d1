"""The tables that `pcqa-train validate` prints and saves. The first row of each is its header."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from .csv_table import FORMULA_STARTS
from .validation import PredictorCorrelation, ValidationResult, run_t_tests

Table = list[Sequence[str | int | float]]
METRIC_NAMES = ("plcc", "srocc", "rmse")
TRIAL_COLUMNS = ("train", "test", "method", "subset")
SIGNIFICANCE = 0.05


def build_accuracy_table(validation: ValidationResult) -> Table:
    table: Table = [
        [*TRIAL_COLUMNS, "splits", *(name + end for name in METRIC_NAMES for end in ("", "_std"))]
    ]
    for trial, split_results in validation.split_results.items():
        samples = [validation.get_metric_values(trial, name) for name in METRIC_NAMES]
        summary = [float(value) for each in samples for value in (each.mean(), each.std())]
        table.append([*astuple(trial), len(split_results), *summary])
    return table


def build_splits_table(validation: ValidationResult) -> Table:
    table: Table = [[*TRIAL_COLUMNS, "held_out", *METRIC_NAMES]]
    for trial, split_results in validation.split_results.items():
        table += [
            [*astuple(trial), "; ".join(o.held_out), *astuple(o.metrics)] for o in split_results
        ]
    return table


def build_t_test_table(validation: ValidationResult) -> Table:
    table: Table = [["train", "test", "first", "second", "t", "p", "better"]]
    for first, second, t, p in run_t_tests(validation):
        better = "neither" if p >= SIGNIFICANCE else (first if t > 0 else second).label
        table.append([first.train, first.test, first.label, second.label, t, p, better])
    return table


def build_predictors_table(ranking: Mapping[str, Sequence[PredictorCorrelation]]) -> Table:
    table: Table = [["data_set", "rank", "predictor", "better_when", *METRIC_NAMES]]
    for data_set, predictors in ranking.items():
        for rank, predictor in enumerate(predictors, start=1):
            direction = "higher" if predictor.rises_with_quality else "lower"
            table.append([data_set, rank, predictor.name, direction, *astuple(predictor.metrics)])
    return table


def format_table(table: Table) -> str:
    cells = [
        [f"{v:.3f}" if isinstance(v, float) else _replace_unprintable(v) for v in row]
        for row in table
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def save_table(table: Table, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_format_csv_cell, row) for row in table)


def _replace_unprintable(value: str | int) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))


def _format_csv_cell(value: str | int | float) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return f"{value:.7g}"
