"""Each perceptual metric's model inputs, and what its descriptor in the engine says of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pcqa

from .common import Columns, InputError
from .inputs import Input, make_identity_input

SUBSETS = ("all", "geometry", "colour")
DESCRIPTORS = {name: each for name, each in pcqa.describe_metrics().items() if each["perceptual"]}
COLOUR_PREDICTORS = {
    predictor["name"]
    for descriptor in DESCRIPTORS.values()
    for predictor in descriptor["predictors"]
    if predictor["attribute"] == "ATTRIBUTE_COLOUR"
}
# For a perfect copy these equal another predictor. The others that have no perfect value describe
# the reference, or only give context, and stay as they are.
PERFECT_EQUIVALENTS = {"g_pB2plA_y": "g_pA2plA_y", "g_pB2plA_z": "g_pA2plA_z"}


@dataclass(frozen=True)
class Metric:
    name: str
    # The defaults, spelt as results spell them.
    parameters: Mapping[str, str]
    # Every predictor, with its value for a perfect copy: a number, or the predictor that it equals.
    perfect: Mapping[str, float | str]
    unit_free_inputs: Sequence[Input]
    # These detect any distortion, so they must be perfect for a copy of any cloud.
    fade_inputs: Sequence[Input]
    # Less damage than any stimulus of the public viewing tests has.
    fade_end: float

    def get_perfect_columns(self, columns: Columns) -> Columns:
        """The predictors of a perfect copy of each stimulus's reference."""
        return {
            name: columns[value] if isinstance(value, str) else np.full_like(columns[name], value)
            for name, value in self.perfect.items()
            if name in columns
        }


def is_in_subset(predictor: str, subset: str) -> bool:
    return subset == "all" or (predictor in COLOUR_PREDICTORS) == (subset == "colour")


def filter_inputs_by_subset(inputs: Iterable[Input], subset: str) -> list[Input]:
    return [each for each in inputs if all(is_in_subset(name, subset) for name in each.predictors)]


# The reference's own local relief, as a length. Its last term is small, and keeps it above zero on
# a straight line, where the others vanish. Were it larger, one far outlier could dominate the sum.
RELIEF = {"g_pA2plA_y": 1.0, "g_pA2plA_z": 1.0, "g_pB2cA": 1e-5}
# Low where the reference is evenly sampled, high where it is smooth and unevenly sampled.
RELIEF_SHAPE = Input("g_pA2plA_y_relative", {"g_pA2plA_y": 1.0}, denominator=RELIEF)
# Detects a perfect copy. Its larger last term lets rounding noise pass, even on a line.
POINT_ERROR = Input(
    "point_error", {"g_pB2pA": 1.0}, denominator=RELIEF | {"g_pB2pA": 1.0, "g_pB2cA": 0.01}
)
ERROR_LENGTHS = (
    "g_pB2pA",
    *(f"g_vAB2plA_{axis}" for axis in "xyz"),
    "g_cB2cA",
    *(f"g_cB2plA_{axis}" for axis in "yz"),
)


def make_relative_length_input(name: str) -> Input:
    """From 0 to 1 like the other predictors, and one half where the length equals the relief."""
    return Input(f"{name}_relative", {name: 1.0}, denominator={**RELIEF, name: 1.0})


def _get_default_parameters(metric: str) -> dict[str, str]:
    parameters = DESCRIPTORS[metric]["parameters"]
    return {each["name"]: each["default_value"] for each in parameters if each["binds_model"]}


def _get_perfect_values(metric: str) -> dict[str, float | str]:
    return {
        each["name"]: each.get("perfect_value", PERFECT_EQUIVALENTS.get(each["name"], each["name"]))
        for each in DESCRIPTORS[metric]["predictors"]
    }


def _describe_pointpca2() -> Metric:
    perfect = _get_perfect_values("pointpca2")
    unit_free = [
        name
        for name, value in perfect.items()
        if not isinstance(value, str) and name not in (*ERROR_LENGTHS, "g_entropy")
    ]
    lengths = (*ERROR_LENGTHS, "g_pB2plA_y", "g_pB2plA_z")
    # Not the angles: where eigenvalues are equal, even a copy's axes are arbitrary.
    fade_predictors = [name for name in perfect if name[2:].startswith(("mu_", "var_", "cov_"))]
    return Metric(
        name="pointpca2",
        parameters=_get_default_parameters("pointpca2"),
        perfect=perfect,
        unit_free_inputs=[
            *map(make_identity_input, unit_free),
            *map(make_relative_length_input, lengths),
            RELIEF_SHAPE,
        ],
        fade_inputs=[*map(make_identity_input, fade_predictors), POINT_ERROR],
        fade_end=0.09,
    )


def _describe_pointpca() -> Metric:
    perfect = _get_perfect_values("pointpca")
    unit_free = [
        make_identity_input(name) for name in perfect if not name.endswith("g_eigenentropy")
    ]
    return Metric(
        name="pointpca",
        parameters=_get_default_parameters("pointpca"),
        perfect=perfect,
        unit_free_inputs=unit_free,
        fade_inputs=unit_free,
        fade_end=0.25,
    )


METRICS = {metric.name: metric for metric in (_describe_pointpca2(), _describe_pointpca())}


def detect_metric(predictors: Collection[str]) -> Metric:
    """The one metric that has predictors among these."""
    found = [each for each in METRICS.values() if any(name in each.perfect for name in predictors)]
    if not found:
        raise InputError(
            "no column holds a predictor of PointPCA2 or PointPCA; "
            "`pcqa score --format csv` writes such a table"
        )
    if len(found) > 1:
        raise InputError("the table holds the predictors of two metrics; choose one with --metric")
    return found[0]
