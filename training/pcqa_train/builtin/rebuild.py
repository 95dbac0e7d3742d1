"""`pcqa-train builtin`: trains each built-in model, and measures it on held-out contents."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from .. import interval, model_file, result_tables
from ..common import Array, InputError, Labels, Mask
from ..csv_table import read_csv_table
from ..dataset import Dataset, select_rows
from ..fitting import (
    Trainer,
    TrainingConfig,
    compute_accuracy_by_data_set,
    format_accuracy,
    predict_held_out,
)
from ..metrics import SUBSETS
from ..model_file import Model, TrainingSet
from ..regressors import REGRESSORS
from ..resolution import calibrate_resolvable_difference
from ..scorer import FADE_START, Scorer, compute_distortion
from ..stimuli import read_stimuli
from . import ladders, pointpca2

log = logging.getLogger(__name__)

# A released model never changes: raise its version with any change to its code or its tables.
VERSIONS = {"pointpca2": 2, "pointpca": 1}
CREDIT = {
    "M-PCCD": "Alexiou et al., 2019",
    "SJTU-PCQA": "Yang et al., 2020",
    "WPC": "Liu et al., 2022",
    "BASICS": "Ak et al., 2024",
    "WPC2": "Liu et al., 2021",
    "LS-PCQA": "Liu et al., 2023",
}
# Data sets with the same contents are left out of training together.
SHARED_CONTENTS = {"WPC2": "WPC"}
SCOPE = {"all": "geometry and colour", "geometry": "geometry alone", "colour": "colour alone"}


@dataclass(frozen=True)
class TrainingPlan:
    data: Dataset
    train: Trainer
    regressor: str
    summary: str
    generated: Sequence[TrainingSet] = ()


def rebuild_models(directory: Path, output: Path, only: Collection[str] | None) -> None:
    planners: dict[str, Callable[[Path, str], TrainingPlan]] = {
        "pointpca2": make_pointpca2_plan,
        "pointpca": make_pointpca_plan,
    }
    models = {
        f"{metric}{'' if subset == 'all' else '-' + subset}-v{VERSIONS[metric]}": (planner, subset)
        for metric, planner in planners.items()
        for subset in SUBSETS
    }
    if unknown := set(only or ()) - set(models):
        raise InputError(f"no built-in model {min(unknown)}; there are {', '.join(models)}")
    for name in only or models:
        log.info("training %s", name)
        planner, subset = models[name]
        model, coverage = build_model(name, planner(directory, subset))
        model_file.save_model(model, output / f"{name}{model_file.EXTENSION}")
        header = [name, "method", "srocc", "plcc", "rmse"]
        print(result_tables.format_table([header, *map(astuple, model.accuracy)]))
        fractions = ", ".join(
            f"{data_set} {fraction:.1%}" for data_set, fraction in coverage.items()
        )
        print(f"held-out opinions inside the interval: {fractions}")
        print(f"resolvable difference: {model.resolvable_difference}\n")


def make_pointpca2_plan(directory: Path, subset: str) -> TrainingPlan:
    # pointpca3.csv has the same predictors at sampled points. It supplies the other data sets.
    metric, exact = read_stimuli([directory / "pointpca2.csv"])
    _, sampled = read_stimuli([directory / "pointpca3.csv"])
    covered = {each.data_set for each in exact}
    data = Dataset(metric, [*exact, *(each for each in sampled if each.data_set not in covered)])
    columns, opinions = data.read_columns(metric.perfect), data.opinions
    names = data.data_set_names
    generated = read_csv_table(ladders.TABLE, ladders.HEADER).rows

    def train(rows: Mask) -> Scorer:
        held_out = set(data.contents) - set(data.contents[rows])
        unrated = pointpca2.LadderTable.from_rows(
            [r for r in generated if r.get_text("content") not in held_out]
        )
        return pointpca2.train_scorer(
            select_rows(columns, rows), opinions[rows], names[rows], unrated, subset
        )

    summary = (
        f"Networks and trees on PointPCA2's predictors of {SCOPE[subset]}. Trained on the opinion "
        f"scores of {_format_credits(data)}, and on generated ladders of damage, "
        "which nobody rated."
    )
    contents = {row.get_text("content") for row in generated}
    unrated_set = TrainingSet("generated ladders", len(generated), len(contents))
    return TrainingPlan(data, train, "networks_and_trees", summary, [unrated_set])


def make_pointpca_plan(directory: Path, subset: str) -> TrainingPlan:
    data = Dataset(*read_stimuli([directory / "pointpca.csv"]))
    config = TrainingConfig(REGRESSORS["random_forest"], subset)
    columns, opinions = config.read_columns(data), data.opinions

    def train(rows: Mask) -> Scorer:
        return config.train(data.metric, select_rows(columns, rows), opinions[rows])

    summary = (
        f"The PointPCA paper's random forest on its unit-free predictors of {SCOPE[subset]}. "
        f"Trained on the opinion scores of {_format_credits(data)}, so it saw only M-PCCD's "
        "compression distortions."
    )
    return TrainingPlan(data, train, config.regressor.name, summary)


def build_model(name: str, plan: TrainingPlan) -> tuple[Model, dict[str, float]]:
    """The model, and the fraction of each data set's held-out opinions inside its interval."""
    data = plan.data
    columns, opinions = data.read_columns(data.metric.perfect), data.opinions
    data_sets = data.get_data_set_masks()
    folds = np.array([each.row.get_text("fold") for each in data.stimuli])
    scores = predict_held_out(plan.train, columns, folds)
    by_content = compute_accuracy_by_data_set(
        scores, opinions, data_sets, f"{len(set(folds))} folds by content"
    )
    by_data_set = []
    if len(data_sets) > 1:
        studies = np.array([SHARED_CONTENTS.get(each, each) for each in data.data_set_names])
        unseen = predict_held_out(plan.train, columns, studies)
        by_data_set = compute_accuracy_by_data_set(
            unseen, opinions, data_sets, "whole data set left out"
        )

    scorer = plan.train(np.ones(len(opinions), bool))
    # Where the model's own attribute is undistorted, the opinion is about the other attribute.
    rows = compute_distortion(data.metric, scorer.subset, columns) > FADE_START
    scores, opinions, folds = scores[rows], opinions[rows], folds[rows]
    model = Model(
        name=name,
        description=f"{plan.summary} {format_accuracy(by_content)}",
        regressor=plan.regressor,
        parameters=data.metric.parameters,
        scorer=scorer,
        interval=interval.calibrate_interval(scores, opinions, folds),
        resolvable_difference=calibrate_resolvable_difference(
            scores, opinions, data.comparison_groups[rows]
        ),
        training_columns=columns,
        training_sets=[*data.summarise_training_sets(), *plan.generated],
        accuracy=[*by_content, *by_data_set],
    )
    inside = _measure_interval_coverage(scores, opinions, folds)
    coverage = {data_set: float(inside[mask[rows]].mean()) for data_set, mask in data_sets.items()}
    return model, coverage | {"pooled": float(inside.mean())}


def _measure_interval_coverage(scores: Array, opinions: Array, folds: Labels) -> Mask:
    """Each fold is tested against an interval that was calibrated on the other folds."""
    inside = np.zeros(len(scores), bool)
    for fold in np.unique(folds)[:, None] == folds:
        calibrated = interval.calibrate_interval(scores[~fold], opinions[~fold], folds[~fold])
        inside[fold] = calibrated.contains(scores[fold], opinions[fold])
    return inside


def _format_credits(data: Dataset) -> str:
    return ", ".join(f"{name} ({CREDIT[name]})" for name in data.get_data_set_masks())
