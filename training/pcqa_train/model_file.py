"""Writes model files. `model.desc` is proto/pcqa/v1/model.proto, compiled."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from .common import Columns, InputError, Message
from .inputs import build_input_matrix
from .interval import Interval
from .metrics import filter_inputs_by_subset
from .scorer import FADE_START, Scorer

EXTENSION = ".pcqa-model"
FORMAT_VERSION = 1
MAX_BYTES = 64 << 20
CHANNELS = {
    "all": "MODEL_CHANNELS_ALL",
    "geometry": "MODEL_CHANNELS_GEOMETRY_ONLY",
    "colour": "MODEL_CHANNELS_COLOUR_ONLY",
}
# An input counts as outside training when it is this fraction of its range beyond either end.
RANGE_MARGIN = 0.1
EXAMPLES = 8


@dataclass(frozen=True)
class TrainingSet:
    name: str
    stimuli: int
    contents: int
    worst: float = 0.0
    best: float = 0.0


@dataclass(frozen=True)
class Accuracy:
    data_set: str
    method: str
    srocc: float
    plcc: float
    rmse: float


@dataclass(frozen=True)
class Model:
    name: str
    description: str
    regressor: str
    parameters: Mapping[str, str]
    scorer: Scorer
    interval: Interval | None
    resolvable_difference: float | None
    training_columns: Columns
    training_sets: Sequence[TrainingSet]
    accuracy: Sequence[Accuracy]


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,100}", name):
        raise InputError(
            f"{name!r} cannot name a model: give --name 1 to 100 letters, digits, '.', '_' and '-'"
        )


def get_message_class() -> Any:
    schema = resources.files("pcqa_train").joinpath("model.desc").read_bytes()
    files = descriptor_pb2.FileDescriptorSet.FromString(schema).file
    return message_factory.GetMessages(files)["pcqa.v1.ModelFile"]


def serialise_model(model: Model) -> bytes:
    # Fields are written in the order of their numbers, so the checksum's four bytes come last.
    payload: bytes = get_message_class()(
        **_make_model_message(model), checksum=0
    ).SerializeToString(deterministic=True)[:-4]
    if len(payload) + 4 > MAX_BYTES:
        raise InputError("the model would exceed the server's 64 MiB; choose another --regressor")
    return payload + zlib.crc32(payload).to_bytes(4, "little")


def save_model(model: Model, path: Path) -> None:
    """A server that starts meanwhile sees the old file or the new one, never half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    temporary_path.write_bytes(serialise_model(model))
    temporary_path.replace(path)


def _make_model_message(model: Model) -> Message:
    scorer = model.scorer
    fade_inputs = filter_inputs_by_subset(scorer.metric.fade_inputs, scorer.subset)
    return {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "metric": scorer.metric.name,
        "parameters": model.parameters,
        "channels": CHANNELS[scorer.subset],
        "description": model.description,
        "regressor": model.regressor,
        "predictors": [_make_predictor_message(scorer, name) for name in scorer.predictors],
        "inputs": _make_input_messages(scorer, model.training_columns),
        "intercept": scorer.regression.intercept,
        "components": scorer.regression.components,
        "stretch": scorer.stretch and scorer.stretch.to_message(),
        "fade": {
            "inputs": [each.to_message(scorer.predictors) for each in fade_inputs],
            "start": FADE_START,
            "end": scorer.fade_end,
        },
        "interval": model.interval and model.interval.to_message(),
        "resolvable_difference": model.resolvable_difference,
        "training_sets": [asdict(each) for each in model.training_sets],
        "accuracy": [asdict(each) for each in model.accuracy],
        "examples": _make_example_messages(scorer, model.training_columns),
    }


def _make_predictor_message(scorer: Scorer, name: str) -> Message:
    perfect = scorer.metric.perfect[name]
    if isinstance(perfect, str):
        return {"name": name, "perfect_predictor": scorer.predictors.index(perfect)}
    return {"name": name, "perfect_value": perfect}


def _make_input_messages(scorer: Scorer, training: Columns) -> list[Message]:
    perfect = scorer.metric.get_perfect_columns(training)
    observed = np.vstack(
        [build_input_matrix(scorer.inputs, columns) for columns in (training, perfect)]
    )
    margins = RANGE_MARGIN * np.ptp(observed, axis=0) + FADE_START
    lows, highs = observed.min(axis=0) - margins, observed.max(axis=0) + margins
    return [
        {**each.to_message(scorer.predictors), "trained_low": low, "trained_high": high}
        for each, low, high in zip(scorer.inputs, lows, highs, strict=True)
    ]


def _make_example_messages(scorer: Scorer, training: Columns) -> list[Message]:
    """Each lies between a training row and a perfect copy, so that no row is disclosed."""
    perfect = scorer.metric.get_perfect_columns(training)
    random = np.random.default_rng(0)
    rows = random.integers(len(training[scorer.predictors[0]]), size=EXAMPLES)
    fractions = np.geomspace(0.05, 0.9, EXAMPLES) * random.uniform(0.9, 1.1, EXAMPLES)
    columns = {
        name: fractions * training[name][rows] + (1 - fractions) * perfect[name][rows]
        for name in scorer.predictors
    }
    return [
        {"predictors": [values[row] for values in columns.values()], "score": score}
        for row, score in enumerate(scorer.compute_scores(columns))
    ]
