"""The part of a model that turns predictors into scores, as the server does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .common import BEST, WORST, Array, Columns, Message
from .components import Regression
from .inputs import Input, build_input_matrix
from .metrics import Metric, filter_inputs_by_subset

# Well above the rounding noise in a perfect copy's predictors.
FADE_START = 1e-4


@dataclass(frozen=True)
class Curve:
    x: Sequence[float]
    y: Sequence[float]

    def __call__(self, values: Array) -> Array:
        return np.asarray(np.interp(values, self.x, self.y))

    def to_message(self) -> Message:
        return {"x": list(self.x), "y": list(self.y)}


@dataclass(frozen=True)
class Scorer:
    metric: Metric
    subset: str
    inputs: Sequence[Input]
    regression: Regression
    fade_end: float
    stretch: Curve | None = None

    @property
    def predictors(self) -> list[str]:
        """The predictors that the model reads, in the metric's order."""
        return list_used_predictors(self.metric, self.subset, self.inputs)

    def compute_scores(self, columns: Columns) -> Array:
        opinion = self.regression.predict(build_input_matrix(self.inputs, columns)).astype(
            np.float64
        )
        opinion = np.clip(self.stretch(opinion) if self.stretch else opinion, WORST, BEST)
        fade = np.interp(
            compute_distortion(self.metric, self.subset, columns),
            [FADE_START, self.fade_end],
            [0, 1],
        )
        return np.asarray(BEST - fade * (BEST - opinion))


def list_used_predictors(metric: Metric, subset: str, inputs: Sequence[Input]) -> list[str]:
    readers = [*inputs, *filter_inputs_by_subset(metric.fade_inputs, subset)]
    return [name for name in metric.perfect if any(name in each.predictors for each in readers)]


def compute_distortion(metric: Metric, subset: str, columns: Columns) -> Array:
    """How far each stimulus is from a perfect copy, as the fade measures it."""
    inputs = filter_inputs_by_subset(metric.fade_inputs, subset)
    perfect = build_input_matrix(inputs, metric.get_perfect_columns(columns))
    return np.asarray(np.abs(build_input_matrix(inputs, columns) - perfect).max(axis=1))


def compute_fade_end(metric: Metric, subset: str, columns: Columns) -> float:
    """The fade ends before the least damaged stimulus that people rated."""
    rated = compute_distortion(metric, subset, columns)
    return float(rated[rated > 2 * FADE_START].min(initial=metric.fade_end))
