"""`pcqa-train fit`: from rated stimuli to a model that states its own accuracy."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from . import interval
from .common import Array, Columns, InputError, Labels, Mask
from .correlation import compute_correlation_metrics
from .dataset import Dataset, select_rows
from .inputs import Input, build_input_matrix, make_identity_input
from .metrics import Metric, filter_inputs_by_subset
from .model_file import Accuracy, Model
from .regressors import MIN_STIMULI, Regressor
from .resolution import calibrate_resolvable_difference
from .scorer import Scorer, compute_fade_end, list_used_predictors

log = logging.getLogger(__name__)

FOLDS = 5
# Trains on the rows of the mask.
Trainer = Callable[[Mask], Scorer]


@dataclass(frozen=True)
class TrainingConfig:
    regressor: Regressor
    subset: str
    raw_inputs: bool = False
    seed: int = 0

    def get_inputs(self, metric: Metric) -> list[Input]:
        all_inputs = (
            map(make_identity_input, metric.perfect) if self.raw_inputs else metric.unit_free_inputs
        )
        return filter_inputs_by_subset(all_inputs, self.subset)

    def read_columns(self, data: Dataset) -> Columns:
        return data.read_columns(
            list_used_predictors(data.metric, self.subset, self.get_inputs(data.metric))
        )

    def train(self, metric: Metric, columns: Columns, opinions: Array) -> Scorer:
        inputs = self.get_inputs(metric)
        regression = self.regressor.fit(build_input_matrix(inputs, columns), opinions, self.seed)
        return Scorer(
            metric, self.subset, inputs, regression, compute_fade_end(metric, self.subset, columns)
        )


def fit_model(
    data: Dataset,
    config: TrainingConfig,
    name: str,
    description: str,
    parameters: Mapping[str, str],
) -> Model:
    columns, opinions = config.read_columns(data), data.opinions
    if len(opinions) < MIN_STIMULI or not np.ptp(opinions):
        raise InputError(f"fitting needs {MIN_STIMULI} stimuli or more, whose scores differ")

    def train(rows: Mask) -> Scorer:
        return config.train(data.metric, select_rows(columns, rows), opinions[rows])

    accuracy, calibrated, resolvable = [], None, None
    if (folds := assign_content_folds(data.contents)) is not None:
        scores = predict_held_out(train, columns, folds)
        method = f"{len(set(folds))} folds by content"
        accuracy = compute_accuracy_by_data_set(scores, opinions, data.get_data_set_masks(), method)
        if len(opinions) >= interval.MIN_STIMULI:
            calibrated = interval.calibrate_interval(scores, opinions, folds)
            resolvable = calibrate_resolvable_difference(scores, opinions, data.comparison_groups)
    if calibrated is None:
        log.warning(
            "the model has no interval, which needs %d stimuli of several contents",
            interval.MIN_STIMULI,
        )
    trained_on = f"Trained on {len(opinions)} stimuli of {', '.join(data.get_data_set_masks())}."
    return Model(
        name=name,
        description=" ".join(filter(None, [description, trained_on, format_accuracy(accuracy)])),
        regressor=config.regressor.name,
        parameters=parameters,
        scorer=train(np.ones(len(opinions), bool)),
        interval=calibrated,
        resolvable_difference=resolvable,
        training_columns=columns,
        training_sets=data.summarise_training_sets(),
        accuracy=accuracy,
    )


def assign_content_folds(contents: Labels) -> Labels | None:
    """Each stimulus's fold. None where holding one out would leave too few to train on."""
    count = min(FOLDS, len(set(contents)))
    if count < 2:
        return None
    folds = np.zeros(len(contents), int)
    for fold, (train, test) in enumerate(GroupKFold(count).split(contents, groups=contents)):
        if len(train) < MIN_STIMULI:
            return None
        folds[test] = fold
    return folds.astype(str)


def predict_held_out(train: Trainer, columns: Columns, folds: Labels) -> Array:
    """Each row's score by a model that was trained without its fold."""
    scores = np.zeros(len(folds))
    for fold in np.unique(folds)[:, None] == folds:
        scores[fold] = train(~fold).compute_scores(select_rows(columns, fold))
    return scores


def compute_accuracy_by_data_set(
    scores: Array, opinions: Array, data_sets: Mapping[str, Mask], method: str
) -> list[Accuracy]:
    return [
        Accuracy(name, method, **asdict(compute_correlation_metrics(scores[rows], opinions[rows])))
        for name, rows in data_sets.items()
    ]


def format_accuracy(accuracy: Sequence[Accuracy]) -> str:
    values = ", ".join(f"{each.srocc:.3f} on {each.data_set}" for each in accuracy)
    return f"SROCC for held-out contents: {values}." if values else ""
