"""The range around a score that holds the viewers' mean opinion."""

from dataclasses import dataclass

import numpy as np

from .common import BEST, WORST, Array, Labels, Mask, Message
from .scorer import Curve

COVERAGE = 0.9
# Each end of the range then rests on at least two stimuli beyond it.
MIN_STIMULI = 40
# The fraction of the stimuli, nearest in score, that sets the range at one score.
WINDOW = 0.25
MAX_WIDENING = 2.0


@dataclass(frozen=True)
class Interval:
    low: Curve
    high: Curve

    def contains(self, scores: Array, opinions: Array) -> Mask:
        return (self.low(scores) <= opinions) & (opinions <= self.high(scores))

    def to_message(self) -> Message:
        return {"low": self.low.to_message(), "high": self.high.to_message(), "coverage": COVERAGE}


def calibrate_interval(held_out_scores: Array, opinions: Array, folds: Labels) -> Interval:
    """`folds` names the group of contents that each stimulus was held out with.

    A content's stimuli share much of their error, so a few contents understate the next one's. The
    range is widened until ranges from the other folds hold enough of each fold's opinions.
    """
    for widening in np.linspace(1, MAX_WIDENING, 21):
        inside = [
            _fit_error_quantiles(held_out_scores[~fold], opinions[~fold], widening).contains(
                held_out_scores[fold], opinions[fold]
            )
            for fold in np.unique(folds)[:, None] == folds
        ]
        if np.concatenate(inside).mean() >= COVERAGE:
            break
    return _fit_error_quantiles(held_out_scores, opinions, widening)


def _fit_error_quantiles(scores: Array, opinions: Array, widening: float) -> Interval:
    """From the errors near each score: they are smaller, and one-sided, at the scale's ends."""
    errors = opinions - scores
    count = max(MIN_STIMULI, round(WINDOW * len(errors)))
    knots = np.linspace(WORST, BEST, 9)
    nearest = np.argsort(np.abs(scores - knots[:, None]), kind="stable")[:, :count]
    tail = (1 - COVERAGE) / 2
    # This method's quantiles are those that a new error falls within at the stated rate.
    below, above = np.quantile(errors[nearest], [tail, 1 - tail], axis=1, method="weibull")
    # The server cuts the range off at 1 and 5 after interpolating.
    low = np.maximum.accumulate(knots + widening * np.minimum(below, 0))
    high = np.maximum.accumulate(knots + widening * np.maximum(above, 0))
    return Interval(Curve(knots.tolist(), low.tolist()), Curve(knots.tolist(), high.tolist()))
