"""The numbers that a regression reads, derived from predictors: model.proto's ModelInput."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .common import Array, Columns, Message

# Far beyond any real input, and small enough that no regression overflows on it.
UNBOUNDED = 1e12


@dataclass(frozen=True)
class Input:
    name: str
    numerator: Mapping[str, float]
    constant: float = 0.0
    denominator: Mapping[str, float] = field(default_factory=dict)
    denominator_constant: float = 0.0
    log_offset: float = 0.0
    low: float = -UNBOUNDED
    high: float = UNBOUNDED

    @property
    def predictors(self) -> set[str]:
        return {*self.numerator, *self.denominator}

    def evaluate(self, columns: Columns) -> Array:
        values = self.constant + _compute_weighted_sum(self.numerator, columns)
        if self.denominator:
            divisor = self.denominator_constant + _compute_weighted_sum(self.denominator, columns)
            with np.errstate(divide="ignore", invalid="ignore"):
                values = np.where(values == 0, 0, values / divisor)
        if self.log_offset:
            values = np.log(np.maximum(values, 0) + self.log_offset)
        return np.clip(values, self.low, self.high)

    def to_message(self, predictors: Sequence[str]) -> Message:
        def make_terms(weights: Mapping[str, float]) -> Message:
            return {
                "predictors": [predictors.index(name) for name in weights],
                "weights": list(weights.values()),
            }

        return {
            "name": self.name,
            "numerator": {**make_terms(self.numerator), "constant": self.constant},
            "denominator": make_terms(self.denominator) | {"constant": self.denominator_constant}
            if self.denominator
            else None,
            "log_offset": self.log_offset,
            "low": self.low,
            "high": self.high,
        }


def make_identity_input(predictor: str) -> Input:
    return Input(predictor, {predictor: 1.0})


def build_input_matrix(inputs: Sequence[Input], columns: Columns) -> Array:
    """A row for each stimulus, a column for each input."""
    return np.column_stack([each.evaluate(columns) for each in inputs])


def _compute_weighted_sum(weights: Mapping[str, float], columns: Columns) -> Array:
    return np.asarray(sum(weight * columns[name] for name, weight in weights.items()))
