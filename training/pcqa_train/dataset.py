"""Rated stimuli as arrays."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .common import Array, Columns, InputError, Labels, Mask
from .csv_table import Row, normalise_column_name
from .metrics import SUBSETS, Metric, is_in_subset
from .model_file import TrainingSet
from .stimuli import Stimulus


@dataclass(frozen=True)
class Dataset:
    metric: Metric
    stimuli: Sequence[Stimulus]

    @property
    def opinions(self) -> Array:
        return np.array([each.opinion for each in self.stimuli])

    @property
    def contents(self) -> Labels:
        return np.array([each.content for each in self.stimuli])

    @property
    def data_set_names(self) -> Labels:
        return np.array([each.data_set for each in self.stimuli])

    @property
    def comparison_groups(self) -> Labels:
        """Equal for stimuli of one content in one data set, whose opinions are comparable."""
        return np.array([repr((each.data_set, each.content)) for each in self.stimuli])

    def get_data_set_masks(self) -> dict[str, Mask]:
        """In the order in which they first appear."""
        names = self.data_set_names
        return {name: names == name for name in dict.fromkeys(names.tolist())}

    def list_present_predictors(self) -> list[str]:
        rows = [each.row for each in self.stimuli]
        return [name for name in self.metric.perfect if any(row.get_text(name) for row in rows)]

    def detect_subset(self) -> str:
        present = self.list_present_predictors()
        fitting = (
            each for each in SUBSETS[1:] if all(is_in_subset(name, each) for name in present)
        )
        return next(fitting, "all")

    def read_columns(self, predictors: Iterable[str]) -> Columns:
        return read_finite_columns([each.row for each in self.stimuli], predictors)

    def get_metric_column(self, column: str) -> Array:
        """A lossless pair's infinite PSNR becomes a little more than the best finite one."""
        values = np.array([_require_number(each.row, column) for each in self.stimuli])
        finite = values[np.isfinite(values)]
        if not finite.size:
            raise InputError(f"column {column} holds no finite number")
        step = 0.01 * np.ptp(finite)
        return np.asarray(np.clip(values, finite.min() - step, finite.max() + step))

    def summarise_training_sets(self) -> list[TrainingSet]:
        return [
            TrainingSet(
                name,
                int(rows.sum()),
                len(set(self.contents[rows])),
                *self.stimuli[int(rows.argmax())].scale,
            )
            for name, rows in self.get_data_set_masks().items()
        ]


def read_finite_columns(rows: Sequence[Row], predictors: Iterable[str]) -> Columns:
    columns = {name: np.array([_require_number(row, name) for row in rows]) for name in predictors}
    for name, values in columns.items():
        if not np.isfinite(values).all():
            raise InputError(
                f"{rows[np.isfinite(values).argmin()].source_location}: {name} is not finite"
            )
    return columns


def select_rows(columns: Columns, rows: Mask) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _require_number(row: Row, column: str) -> float:
    value = row.get_number(column)
    if value is None or math.isnan(value):
        suffix = f".{normalise_column_name(column)}"
        qualified = [name for name in row.cells if name.endswith(suffix)]
        advice = f"; choose {' or '.join(qualified)}" if len(qualified) > 1 else ""
        raise InputError(f"{row.source_location}: no value for {column}{advice}")
    return value
