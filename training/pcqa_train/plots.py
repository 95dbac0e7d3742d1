"""The plots that `pcqa-train validate` saves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .metrics import is_in_subset
from .validation import PredictorCorrelation, ValidationResult

BLUE, ORANGE = "#0072b2", "#e69f00"
MAX_PANEL_COLUMNS = 4


def save_plots(
    validation: ValidationResult,
    ranking: Mapping[str, Sequence[PredictorCorrelation]],
    directory: Path,
) -> None:
    # Names come from users' files, where a dollar sign is not the start of a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        _plot_accuracy(validation).savefig(directory / "accuracy.png")
        _plot_scatter(validation).savefig(directory / "scatter.png")
        _plot_predictors(ranking).savefig(directory / "predictors.png")


def _create_panels(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    column_count = min(count, MAX_PANEL_COLUMNS)
    row_count = -(-count // column_count)
    figure = Figure((column_count * width, row_count * height), layout="constrained")
    return figure, [
        figure.add_subplot(row_count, column_count, index + 1) for index in range(count)
    ]


def _plot_accuracy(validation: ValidationResult) -> Figure:
    pairs = list(dict.fromkeys((trial.train, trial.test) for trial in validation.split_results))
    groups = [[t for t in validation.split_results if (t.train, t.test) == pair] for pair in pairs]
    figure, panels = _create_panels(len(pairs), 6, 1.4 + 0.3 * len(groups[0]))
    for axes, (train, test), trials in zip(panels, pairs, groups, strict=True):
        axes.boxplot(
            [validation.get_metric_values(trial, "srocc") for trial in trials],
            orientation="horizontal",
            tick_labels=[trial.label for trial in trials],
        )
        axes.invert_yaxis()
        axes.set(title=train if train == test else f"{train} to {test}", xlabel="SROCC by split")
    return figure


def _plot_scatter(validation: ValidationResult) -> Figure:
    figure, panels = _create_panels(len(validation.scatter), 3.8, 3.6)
    for axes, (trial, points) in zip(panels, validation.scatter.items(), strict=True):
        axes.scatter(*points, s=8, alpha=0.6, color=BLUE, linewidths=0)
        axes.set(
            title=f"{trial.test}: {trial.label}",
            xlabel="Prediction, when held out",
            ylabel="Opinion score, 1 to 5",
        )
    return figure


def _plot_predictors(ranking: Mapping[str, Sequence[PredictorCorrelation]]) -> Figure:
    figure, panels = _create_panels(len(ranking), 6, 1.2 + 0.18 * max(map(len, ranking.values())))
    for axes, (data_set, predictors) in zip(panels, ranking.items(), strict=True):
        axes.barh(
            [predictor.name for predictor in predictors],
            [predictor.metrics.srocc for predictor in predictors],
            color=[
                ORANGE if is_in_subset(predictor.name, "colour") else BLUE
                for predictor in predictors
            ],
        )
        axes.set(
            title=data_set,
            xlabel="SROCC alone (geometry blue, colour orange)",
            xlim=(0, 1),
            ylim=(len(predictors), -1),
        )
    return figure
