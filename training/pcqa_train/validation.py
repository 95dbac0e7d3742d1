"""`pcqa-train validate`: the protocol of the PointPCA paper."""

import itertools
import logging
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from tqdm import tqdm

from .common import Array, InputError, Mask
from .correlation import CorrelationMetrics, compute_fitted_correlation_metrics, compute_srocc
from .dataset import Dataset
from .fitting import TrainingConfig
from .inputs import build_input_matrix
from .regressors import MIN_STIMULI

log = logging.getLogger(__name__)

HELD_OUT_FRACTION = 0.2
# The subset of a candidate that is another metric's column.
NO_SUBSET = "column"


@dataclass(frozen=True)
class Trial:
    """One candidate, trained on one data set and tested on the same or another."""

    train: str
    test: str
    method: str
    subset: str

    @property
    def label(self) -> str:
        return self.method if self.subset in ("all", NO_SUBSET) else f"{self.method}, {self.subset}"


@dataclass(frozen=True)
class Candidate:
    """A regressor with its inputs, or a column that is its own prediction."""

    values: Array
    method: str
    config: TrainingConfig | None = None

    @property
    def subset(self) -> str:
        return self.config.subset if self.config else NO_SUBSET

    def predict_opinions(self, train: Mask, opinions: Array) -> Array:
        if self.config is None:
            return self.values
        regressor, seed = self.config.regressor, self.config.seed
        estimator = regressor.fit_estimator(self.values[train], opinions[train], seed)
        return np.asarray(estimator.predict(self.values), np.float64)


@dataclass(frozen=True)
class SplitResult:
    held_out: tuple[str, ...]  # The contents left out of training.
    metrics: CorrelationMetrics


@dataclass(frozen=True)
class ValidationResult:
    split_results: Mapping[Trial, Sequence[SplitResult]]
    # Within a data set: each stimulus's mean prediction when it was held out, and its opinion.
    scatter: Mapping[Trial, tuple[Array, Array]]

    def get_metric_values(self, trial: Trial, name: str) -> Array:
        return np.array(
            [getattr(split_result.metrics, name) for split_result in self.split_results[trial]]
        )


def build_candidates(
    data: Dataset, configs: Sequence[TrainingConfig], columns: Sequence[str]
) -> list[Candidate]:
    regressions = [
        Candidate(
            build_input_matrix(each.get_inputs(data.metric), each.read_columns(data)),
            each.regressor.name,
            each,
        )
        for each in configs
    ]
    return [*regressions, *(Candidate(data.get_metric_column(name), name) for name in columns)]


def enumerate_splits(contents: Sequence[str], limit: int, seed: int) -> list[tuple[str, ...]]:
    """Every choice of contents to hold out, or `limit` distinct ones at random."""
    size = max(1, round(HELD_OUT_FRACTION * len(contents)))
    total = math.comb(len(contents), size)
    if total <= limit:
        return list(itertools.combinations(contents, size))
    log.info("using %d of the %d ways to hold out %d contents", limit, total, size)
    generator = random.Random(seed)
    selected: set[tuple[str, ...]] = set()
    while len(selected) < limit:
        selected.add(tuple(sorted(generator.sample(contents, size))))
    return sorted(selected)


def cross_validate(
    data: Dataset, candidates: Sequence[Candidate], max_splits: int, seed: int, jobs: int
) -> ValidationResult:
    opinions, contents, data_sets = data.opinions, data.contents, data.get_data_set_masks()
    tasks = [
        (name, held_out, candidate)
        for name, rows in data_sets.items()
        for held_out in _enumerate_valid_splits(data, name, rows, max_splits, seed)
        for candidate in candidates
    ]
    results = Parallel(jobs, return_as="generator")(
        delayed(_evaluate_split)(candidate, name, np.isin(contents, held_out), data_sets, opinions)
        for name, held_out, candidate in tasks
    )
    split_results: dict[Trial, list[SplitResult]] = defaultdict(list)
    sums: dict[Trial, Array] = defaultdict(lambda: np.zeros((2, len(opinions))))
    progress = tqdm(results, total=len(tasks), unit="fit", leave=False, disable=None)
    for (metrics_by_data_set, predictions), (name, held_out, candidate) in zip(
        progress, tasks, strict=True
    ):
        for test, metrics in metrics_by_data_set.items():
            trial = Trial(name, test, candidate.method, candidate.subset)
            split_results[trial].append(SplitResult(held_out, metrics))
        tested = data_sets[name] & np.isin(contents, held_out)
        sums[Trial(name, name, candidate.method, candidate.subset)] += predictions * tested, tested

    order = list(data_sets)
    trials = sorted(split_results, key=lambda t: (t.train != t.test, order.index(t.train), t.test))
    return ValidationResult(
        {trial: split_results[trial] for trial in trials},
        {t: (total[n > 0] / n[n > 0], opinions[n > 0]) for t, (total, n) in sums.items()},
    )


def _enumerate_valid_splits(
    data: Dataset, name: str, rows: Mask, limit: int, seed: int
) -> list[tuple[str, ...]]:
    contents = data.contents[rows]
    selected = enumerate_splits(sorted(set(contents.tolist())), limit, seed)
    if any((~np.isin(contents, held_out)).sum() < MIN_STIMULI for held_out in selected):
        raise InputError(
            f"{name} has {len(contents)} stimuli of {len(set(contents))} content(s): holding "
            f"contents out must leave {MIN_STIMULI} stimuli to train on"
        )
    return selected


def _evaluate_split(
    candidate: Candidate, name: str, held_out: Mask, data_sets: Mapping[str, Mask], opinions: Array
) -> tuple[dict[str, CorrelationMetrics], Array]:
    predictions = candidate.predict_opinions(data_sets[name] & ~held_out, opinions)
    # A column learns nothing, so it has no result across data sets.
    tests = {**(data_sets if candidate.config else {}), name: data_sets[name] & held_out}
    metrics_by_data_set = {
        test: compute_fitted_correlation_metrics(predictions[rows], opinions[rows])
        for test, rows in tests.items()
    }
    return metrics_by_data_set, predictions


def run_t_tests(validation: ValidationResult) -> Iterator[tuple[Trial, Trial, float, float]]:
    """Two-sample and two-tailed, on the SROCC of each split: both candidates, t and p."""
    for first, second in itertools.combinations(validation.split_results, 2):
        if (first.train, first.test) != (second.train, second.test):
            continue
        a, b = (
            validation.get_metric_values(first, "srocc"),
            validation.get_metric_values(second, "srocc"),
        )
        if np.ptp(a) or np.ptp(b):
            test = stats.ttest_ind_from_stats(
                a.mean(), a.std(ddof=1), len(a), b.mean(), b.std(ddof=1), len(b)
            )
            yield first, second, float(test.statistic), float(test.pvalue)


@dataclass(frozen=True)
class PredictorCorrelation:
    name: str
    metrics: CorrelationMetrics
    rises_with_quality: bool


def rank_predictors(data: Dataset) -> dict[str, list[PredictorCorrelation]]:
    """Each predictor alone on each whole data set, the best by SROCC first."""
    columns, opinions = data.read_columns(data.list_present_predictors()), data.opinions
    ranking = {}
    for data_set, rows in data.get_data_set_masks().items():
        predictors = [
            PredictorCorrelation(
                name,
                compute_fitted_correlation_metrics(values[rows], opinions[rows]),
                compute_srocc(values[rows], opinions[rows]) > 0,
            )
            for name, values in columns.items()
        ]
        ranking[data_set] = sorted(predictors, key=lambda predictor: -predictor.metrics.srocc)
    return ranking
