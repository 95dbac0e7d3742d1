"""Fitted regressions, in the form in which model.proto stores them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .common import Array, Message


@dataclass(frozen=True)
class Regression:
    """`predict` is the fitting library's own; `intercept` and `components` say the same as data."""

    predict: Callable[[Array], Array]
    intercept: float
    components: Sequence[Message]


def blend_regressions(*parts: tuple[float, Regression]) -> Regression:
    """The weighted sum of regressions."""
    return Regression(
        lambda x: np.asarray(sum(fraction * part.predict(x) for fraction, part in parts)),
        sum(fraction * part.intercept for fraction, part in parts),
        [
            {**component, "weight": fraction * component["weight"]}
            for fraction, part in parts
            for component in part.components
        ],
    )


def export_network(
    weights: Sequence[Array], biases: Sequence[Array], activations: Sequence[str]
) -> Message:
    """Each matrix has a row for each input."""
    layers = [
        {
            "weights": matrix.T.ravel().tolist(),
            "biases": bias.tolist(),
            "activation": f"ACTIVATION_{name}",
        }
        for matrix, bias, name in zip(weights, biases, activations, strict=True)
    ]
    return {"weight": 1.0, "network": {"layers": layers}}


def export_tree(
    left: Sequence[int], right: Sequence[int], inputs: ArrayLike, values: ArrayLike
) -> Message:
    """From nodes in any order, the root first. A leaf's children are -1."""
    order, stack = [], [0]
    while stack:
        node = stack.pop()
        order.append(node)
        if left[node] >= 0:
            stack += [right[node], left[node]]
    position = {node: index for index, node in enumerate(order)}
    offsets = [position[right[node]] - position[node] if left[node] >= 0 else 0 for node in order]
    return {
        "right_offsets": offsets,
        "inputs": np.where(offsets, np.asarray(inputs)[order], 0).tolist(),
        "values": np.asarray(values)[order].tolist(),
    }


def export_forest(estimators: Iterable[Any]) -> Message:
    """From scikit-learn's trees."""
    trees = []
    for nodes in (estimator.tree_ for estimator in estimators):
        # Its inputs are floats and its thresholds doubles: rounding down keeps every comparison.
        nearest = nodes.threshold.astype(np.float32)
        thresholds = np.where(nearest > nodes.threshold, get_previous_float32(nearest), nearest)
        values = np.where(nodes.children_left < 0, nodes.value.ravel(), thresholds)
        left, right = nodes.children_left.tolist(), nodes.children_right.tolist()
        trees.append(export_tree(left, right, nodes.feature, values))
    return {"weight": 1 / len(trees), "forest": {"trees": trees}}


def get_previous_float32(values: ArrayLike) -> Array:
    return np.nextafter(np.asarray(values, np.float32), np.float32(-np.inf)).astype(np.float64)
