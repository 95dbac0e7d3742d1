"""Determines the metric's parameters behind a table's predictors, which a model file records."""

from collections.abc import Iterator, Sequence

from .common import InputError
from .dataset import Dataset
from .metrics import Metric

# A parameter's name and value, and the option or table row that gives them.
Setting = tuple[str, str, str]


def resolve_parameters(data: Dataset, assignments: Sequence[str]) -> dict[str, str]:
    """The defaults, overridden by `assignments` and the `parameters` cells, which must agree."""
    if not assignments:
        _check_unscored_rows(data)
    given: dict[str, tuple[str, str]] = {}
    stated = [_parse_assignment(data.metric, assignment) for assignment in assignments]
    for name, value, source in (*stated, *_read_recorded_settings(data)):
        first_value, first_source = given.setdefault(name, (value, source))
        if value != first_value:
            raise InputError(
                f"{source} has {name} = {value}, but {first_source} has {name} = {first_value}; "
                "a model is valid for only one value"
            )
    return {**data.metric.parameters, **{name: value for name, (value, _) in given.items()}}


def _check_unscored_rows(data: Dataset) -> None:
    """pcqa gives no score to predictors that it computed with non-default parameters."""
    for row in (stimulus.row for stimulus in data.stimuli):
        metric, score, parameters = (
            row.get_text(f"{data.metric.name}.{name}") for name in ("metric", "score", "parameters")
        )
        if metric and not score and not parameters:
            raise InputError(
                f"{row.source_location} has no score, so its parameters were not the defaults; "
                "state them as --parameter NAME=VALUE"
            )


def _read_recorded_settings(data: Dataset) -> Iterator[Setting]:
    """A cell is like "k: 9 | radius: 8". It includes derived values, which bind no model."""
    for row in (stimulus.row for stimulus in data.stimuli):
        for item in row.get_text(f"{data.metric.name}.parameters").split(" | "):
            name, _, value = item.partition(": ")
            if name in data.metric.parameters:
                yield name, _canonicalise_value(value), row.source_location


def _parse_assignment(metric: Metric, assignment: str) -> Setting:
    source = f"--parameter {assignment}"
    name, _, value = (part.strip() for part in assignment.partition("="))
    name = name.removeprefix(f"{metric.name}.").replace("-", "_")
    if name not in metric.parameters or not value:
        raise InputError(
            f"{source}: give NAME=VALUE, where {metric.name} has {', '.join(metric.parameters)}"
        )
    value = _canonicalise_value(value)
    if value[0].isdigit() != metric.parameters[name][0].isdigit():
        raise InputError(f"{source}: give one like {metric.parameters[name]}")
    return name, value, source


def _canonicalise_value(value: str) -> str:
    """The server compares parameters as text: 0.0080 must become 0.008."""
    try:
        return repr(float(value)).removesuffix(".0")
    except ValueError:
        return value.lower()
