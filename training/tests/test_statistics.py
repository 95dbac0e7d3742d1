import numpy as np
import pytest
from pcqa_train import interval, resolution
from pcqa_train.builtin import networks
from pcqa_train.correlation import CorrelationMetrics, compute_fitted_correlation_metrics
from pcqa_train.validation import (
    SplitResult,
    Trial,
    ValidationResult,
    enumerate_splits,
    run_t_tests,
)
from scipy import stats


@pytest.mark.parametrize(("contents", "count", "size"), [(8, 28, 2), (9, 36, 2), (20, 4845, 4)])
def test_the_splits_are_the_papers(contents, count, size):
    names = [f"{index:02}" for index in range(contents)]
    assert len(set(enumerate_splits(names, 5000, seed=0))) == count
    capped = enumerate_splits(names, 20, seed=0)
    assert len(set(capped)) == 20
    assert {len(set(each)) for each in capped} == {size}


@pytest.mark.parametrize("scale", [1, -1e-6, 1e6])
def test_the_logistic_fit_recovers_a_logistic_in_any_unit_and_direction(scale):
    x = np.linspace(20, 50, 30)
    metrics = compute_fitted_correlation_metrics(x * scale, 1 + 4 / (1 + np.exp((31 - x) / 2)))
    assert (metrics.plcc, metrics.srocc, metrics.rmse) == pytest.approx((1, 1, 0), abs=1e-6)


def test_a_constant_prediction_has_zero_correlation():
    assert compute_fitted_correlation_metrics(
        np.ones(2), np.array([1.0, 3.0])
    ) == CorrelationMetrics(0, 0, 1)


def test_the_t_test_is_students():
    samples = {"a": [0.9, 0.8, 0.85, 0.95], "b": [0.7, 0.8, 0.75, 0.6]}
    split_results = {
        Trial("set", "set", name, "all"): [
            SplitResult((), CorrelationMetrics(0, v, 0)) for v in values
        ]
        for name, values in samples.items()
    }
    [(_, _, t, p)] = run_t_tests(ValidationResult(split_results, {}))
    assert (t, p) == pytest.approx(tuple(stats.ttest_ind(*samples.values())))


def test_the_interval_holds_nine_in_ten_new_opinions_and_follows_their_spread():
    random = np.random.default_rng(0)
    scores = random.uniform(1, 5, (2, 4000))
    opinions = np.clip(random.normal(scores, 0.1 * scores), 1, 5)
    calibrated = interval.calibrate_interval(
        scores[0], opinions[0], (np.arange(4000) % 5).astype(str)
    )
    assert calibrated.contains(scores[1], opinions[1]).mean() == pytest.approx(0.9, abs=0.02)
    assert calibrated.high(2.0) - calibrated.low(2.0) == pytest.approx(2 * 1.645 * 0.2, abs=0.08)


def test_the_resolvable_difference_is_where_nine_in_ten_pairs_agree():
    """Two opinions with errors of deviation s have the scores' order at 1.28 sqrt(2) s."""
    random = np.random.default_rng(0)
    scores, contents = random.uniform(1, 5, 3000), np.arange(3000) // 30
    # An offset of a whole content does not change the order within it.
    opinions = random.normal(scores, 0.3) + random.normal(0, 1, 100)[contents]
    groups = contents.astype(str)
    difference = resolution.calibrate_resolvable_difference(scores, opinions, groups)
    assert difference == pytest.approx(stats.norm.ppf(0.9) * 2**0.5 * 0.3, abs=0.05)
    assert resolution.calibrate_resolvable_difference(scores, -opinions, groups) is None


def test_the_ensemble_separates_the_studies_scales_and_satisfies_its_constraints():
    """Opinions fall with the first input. Only the ladders say that the second does harm."""
    random = np.random.default_rng(0)
    x, studies = random.uniform(0, 1, (200, 2)), np.arange(200) % 2
    quality = 4 - 2 * x[:, 0]
    ladder = np.column_stack([np.full(5, 0.5), np.arange(1.0, 6.0)])
    constraints = networks.SyntheticConstraints(
        ladder, np.array([range(4), range(1, 5)]), np.zeros((2, 1), int), np.zeros(0, int)
    )
    ensemble = networks.fit_ensemble(x, quality + studies - 0.5, studies, constraints)
    assert ensemble.common_opinions == pytest.approx(quality, abs=0.05)
    assert ensemble.regression.predict(x) == pytest.approx(quality, abs=0.15)
    assert np.diff(ensemble.regression.predict(ladder)).max() < -0.03
