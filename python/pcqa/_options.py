"""The keyword arguments of the scoring functions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from pcqa._arguments import to_integer, to_names, to_string
from pcqa._errors import InputError

_ERROR_MAP_FORMATS = ("ply", "png", "html")
_UP_AXES = ("auto", "x", "y", "z", "-x", "-y", "-z")  # In the order of the protocol's UpAxis.


class Options(TypedDict, total=False):
    """For both in-process and remote scoring. docs/python.md describes each."""

    metrics: str | Sequence[str] | None
    models: str | Sequence[str] | None
    parameters: Mapping[str, str | float] | None
    sample: int | None
    peak: float | None
    geometry_only: bool
    colour_only: bool
    align: bool
    viewing_resolution: int | None
    error_map: bool | Literal["ply", "png", "html"]
    error_map_predictor: str
    up_axis: str


class LocalOptions(Options, total=False):
    """In-process scoring has these too."""

    threads: int | None
    device: str
    model_directory: str | os.PathLike[str] | None
    point_values: bool


def check_option_names(options: Mapping[str, object], declared: Any) -> None:
    """Raises TypeError for a name that the TypedDict `declared` lacks."""
    for name in options.keys() - declared.__annotations__.keys():
        raise TypeError(
            f"there is no option {name!r}; choose from {', '.join(declared.__annotations__)}"
        )


def to_message_fields(
    *,
    metrics: str | Sequence[str] | None = None,
    models: str | Sequence[str] | None = None,
    parameters: Mapping[str, str | float] | None = None,
    sample: int | None = None,
    peak: float | None = None,
    geometry_only: bool = False,
    colour_only: bool = False,
    align: bool = False,
    viewing_resolution: int | None = None,
    error_map: bool | str = False,
    error_map_predictor: str = "",
    up_axis: str = "auto",
) -> dict[str, Any]:
    """Validates Options, and returns the arguments of _native.ScoreOptions."""
    if geometry_only and colour_only:
        raise InputError("geometry_only and colour_only exclude each other")
    if viewing_resolution is not None:
        viewing_resolution = to_integer("viewing_resolution", viewing_resolution, 1, 2**32 - 1)
    if not isinstance(parameters, Mapping | None):
        raise InputError(f"parameters must be a dict, such as {{'k': 25}}, not {parameters!r}")
    if not error_map and (error_map_predictor or up_axis != "auto"):
        raise InputError("error_map_predictor and up_axis need the argument error_map")
    shortcuts = {"sample": sample, "peak": peak}
    values = {**(parameters or {}), **{k: v for k, v in shortcuts.items() if v is not None}}
    map_format = "ply" if error_map is True else error_map
    return {
        "metrics": to_names("metrics", metrics),
        "models": to_names("models", models),
        "parameters": {
            to_string("each key of parameters", name): _format_parameter(value)
            for name, value in values.items()
        },
        "channels": 1 if geometry_only else 2 if colour_only else 0,
        "align": bool(align),
        "viewing_resolution": viewing_resolution or 0,
        "error_map_format": (
            _find_choice("error_map", map_format, _ERROR_MAP_FORMATS) if map_format else None
        ),
        "error_map_predictor": to_string("error_map_predictor", error_map_predictor or ""),
        "up_axis": _find_choice("up_axis", up_axis, _UP_AXES),
    }


def _format_parameter(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return to_string("each value of parameters", text)


def _find_choice(argument: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise InputError(f"{argument} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)
