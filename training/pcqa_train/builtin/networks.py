"""An ensemble of small tanh networks, trained on opinion scores and on generated ladders.

scikit-learn has no loss on pairs of rows, so the gradients are written out here. Outputs and
opinions are measured from the middle of the scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import components
from ..common import BEST, WORST, Array
from ..components import Regression

Float32Array = NDArray[np.float32]
IndexArray = NDArray[np.intp]

SCALE_MIDPOINT = (WORST + BEST) / 2
# Outputs level off a little beyond the scale's ends.
OUTPUT_AMPLITUDE = 2.2
MEMBER_COUNT = 8
HIDDEN_UNIT_COUNT = 16
STEP_COUNT = 500
LEARNING_RATE = 0.02
WEIGHT_DECAY = 2e-4
# Added to the rated rows at each step, in standard deviations of each input. It regularises.
INPUT_NOISE = 0.1
# Errors beyond this count linearly: a content is often rated far from what its predictors say.
HUBER_DELTA = 0.7
# A row's weight is its study's size to this power: 0 counts each row once, -1 each study once.
STUDY_SIZE_EXPONENT = -0.25
# Each doubling of the damage should cost this much.
LEVEL_MARGIN = 0.05
# What invisible damage should score at least.
INVISIBLE_FLOOR = 4.85
# Against 1 for the opinion scores.
ORDER_WEIGHT, POSE_WEIGHT, FLOOR_WEIGHT = 3.0, 40.0, 0.3


@dataclass(frozen=True)
class SyntheticConstraints:
    """Generated rows and their constraints. Each pair is two rows of indexes into `x`."""

    x: Array
    ordered_pairs: IndexArray
    equivalent_pairs: IndexArray
    invisible: IndexArray


@dataclass(frozen=True)
class Ensemble:
    regression: Regression
    # The opinions on the scale that all studies share.
    common_opinions: Array


def fit_ensemble(
    x: Array, opinions: Array, studies: IndexArray, constraints: SyntheticConstraints
) -> Ensemble:
    """Fits the ensemble together with one quadratic map from score to opinion for each study."""
    mean_input, deviation = x.mean(axis=0), x.std(axis=0)
    objective = _Objective(
        (np.vstack([x, constraints.x]) - mean_input) / deviation, opinions, studies, constraints
    )
    parameters = _initialise_parameters(x.shape[1], studies.max() + 1)
    _run_adam(objective, parameters)
    w1, b1, w2, b2, *study_maps = (each.astype(np.float64) for each in parameters)

    # The members' mean is one wide network, which also takes over the standardising.
    w1 /= deviation[:, None]
    weights = [w1, w2.reshape(-1, 1) / MEMBER_COUNT]
    biases = [b1 - mean_input @ w1, b2.mean(keepdims=True)]

    def predict(rows: Array) -> Array:
        logits = np.tanh(rows @ weights[0] + biases[0]) @ weights[1] + biases[1]
        return np.asarray(SCALE_MIDPOINT + OUTPUT_AMPLITUDE * np.tanh(logits[:, 0]))

    component = components.export_network(weights, biases, ["TANH", "TANH"]) | {
        "weight": OUTPUT_AMPLITUDE
    }
    offset, slope, curvature = (each.mean(axis=1)[studies] for each in study_maps)
    bias = offset + curvature * ((predict(x) - SCALE_MIDPOINT) ** 2 - 1)
    common = SCALE_MIDPOINT + (opinions - SCALE_MIDPOINT - bias) / (1 + slope)
    return Ensemble(Regression(predict, SCALE_MIDPOINT, [component]), common)


def _initialise_parameters(inputs: int, studies: int) -> list[Float32Array]:
    normal = np.random.default_rng(0).normal
    parameters = (
        normal(0, 0.5 / inputs**0.5, (inputs, MEMBER_COUNT * HIDDEN_UNIT_COUNT)),
        normal(0, 0.5, MEMBER_COUNT * HIDDEN_UNIT_COUNT),
        normal(0, 0.05, (MEMBER_COUNT, HIDDEN_UNIT_COUNT)),
        np.zeros(MEMBER_COUNT),
        *np.zeros((3, studies, MEMBER_COUNT)),  # Each study's offset, slope and curvature.
    )
    return [each.astype(np.float32) for each in parameters]


class _Objective:
    """All members' losses at once. Outputs have a row for each stimulus and a column each."""

    def __init__(
        self, x: Array, opinions: Array, studies: IndexArray, constraints: SyntheticConstraints
    ) -> None:
        self._x = x.astype(np.float32)
        self._targets = (opinions - SCALE_MIDPOINT)[:, None]
        self._study_mask = np.eye(studies.max() + 1)[studies]
        weights = np.bincount(studies)[studies, None] ** STUDY_SIZE_EXPONENT
        self._weights = weights / weights.sum()
        self._constraints = constraints
        self._random = np.random.default_rng(1)
        self._member_mask = np.repeat(
            np.eye(MEMBER_COUNT, dtype=np.float32), HIDDEN_UNIT_COUNT, axis=0
        )

    def compute_gradients(self, parameters: Sequence[Float32Array]) -> list[Float32Array]:
        w1, b1, w2, b2, offsets, slopes, curvatures = parameters
        x = self._x.copy()
        noise = self._random.standard_normal((len(self._targets), x.shape[1]), np.float32)
        x[: len(noise)] += INPUT_NOISE * noise
        output_weights = self._member_mask * w2.reshape(-1, 1)
        hidden = np.tanh(x @ w1 + b1)
        activations = np.tanh(hidden @ output_weights + b2)
        rated, generated = np.split(OUTPUT_AMPLITUDE * activations, [len(self._targets)])

        slope, curvature = 1 + self._study_mask @ slopes, self._study_mask @ curvatures
        square = rated**2 - 1
        errors = self._study_mask @ offsets + rated * slope + square * curvature - self._targets
        loss_gradient = np.clip(errors, -HUBER_DELTA, HUBER_DELTA) * self._weights
        output_gradient = np.vstack(
            [
                loss_gradient * (slope + 2 * curvature * rated),
                self._compute_constraint_gradient(generated),
            ]
        )
        logit_gradient = (output_gradient * OUTPUT_AMPLITUDE * (1 - activations**2)).astype(
            np.float32
        )
        hidden_gradient = (logit_gradient @ output_weights.T) * (1 - hidden**2)
        output_weight_gradient = (
            (hidden.T @ logit_gradient * self._member_mask).sum(axis=1).reshape(w2.shape)
        )
        return [
            x.T @ hidden_gradient + WEIGHT_DECAY * w1,
            hidden_gradient.sum(axis=0),
            output_weight_gradient + WEIGHT_DECAY * OUTPUT_AMPLITUDE**2 * w2,
            logit_gradient.sum(axis=0),
            *(self._study_mask.T @ (loss_gradient * term) for term in (1, rated, square)),
        ]

    def _compute_constraint_gradient(self, outputs: Float32Array) -> Float32Array:
        gradient = np.zeros_like(outputs)

        def accumulate_pair_gradient(pairs: IndexArray, loss_gradient: Float32Array) -> None:
            np.add.at(gradient, pairs[1], loss_gradient / len(loss_gradient))
            np.add.at(gradient, pairs[0], -loss_gradient / len(loss_gradient))

        levels, poses = self._constraints.ordered_pairs, self._constraints.equivalent_pairs
        rise = outputs[levels[1]] - outputs[levels[0]]
        accumulate_pair_gradient(levels, ORDER_WEIGHT * np.maximum(rise + LEVEL_MARGIN, 0))
        accumulate_pair_gradient(poses, POSE_WEIGHT * (outputs[poses[1]] - outputs[poses[0]]))
        invisible = self._constraints.invisible
        shortfall = np.maximum(INVISIBLE_FLOOR - SCALE_MIDPOINT - outputs[invisible], 0)
        gradient[invisible] -= FLOOR_WEIGHT * shortfall / len(invisible)
        return gradient


def _run_adam(objective: _Objective, parameters: list[Float32Array]) -> None:
    """Adam on all rows at once, with a cosine schedule."""
    means = [np.zeros_like(each) for each in parameters]
    squares = [np.zeros_like(each) for each in parameters]
    for step in range(1, STEP_COUNT + 1):
        rate = LEARNING_RATE * (1 + np.cos(np.pi * step / STEP_COUNT)) / 2
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        gradients = objective.compute_gradients(parameters)
        for value, mean, square, gradient in zip(
            parameters, means, squares, gradients, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
        # The common scale is the mean of the studies' scales.
        for by_study in parameters[-3:]:
            by_study -= by_study.mean(axis=0)
