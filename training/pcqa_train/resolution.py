"""The resolvable difference: the score difference at which viewers agree on the order."""

import numpy as np
from sklearn.isotonic import IsotonicRegression

from .common import Array, Labels

AGREEMENT = 0.9
# At least this many pairs must have a larger difference than the estimate.
MIN_PAIRS = 50


def compare_pairs(scores: Array, opinions: Array, groups: Labels) -> tuple[Array, Array]:
    """The absolute score difference of each pair of stimuli in one group, and its agreement.

    The agreement is 1 if the opinions have the scores' order, 0 if the opposite, and 1/2 for a tie.
    """
    differences, agreements = [], []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        first, second = rows[np.array(np.triu_indices(len(rows), 1))]
        difference = scores[first] - scores[second]
        differences.append(np.abs(difference))
        agreements.append((1 + np.sign(difference * (opinions[first] - opinions[second]))) / 2)
    return np.concatenate(differences), np.concatenate(agreements)


def calibrate_resolvable_difference(
    held_out_scores: Array, opinions: Array, groups: Labels
) -> float | None:
    """The smallest difference whose agreement reaches AGREEMENT. None if too few pairs show one.

    `groups` identifies each stimulus's data set and content. The rate is that of the pairs at the
    difference, not the higher mean rate of all pairs beyond it.
    """
    differences, agreements = compare_pairs(held_out_scores, opinions, groups)
    if len(differences) < MIN_PAIRS:
        return None
    rates = IsotonicRegression().fit_transform(differences, agreements)
    resolved = differences[rates >= AGREEMENT]
    return float(resolved.min()) if len(resolved) >= MIN_PAIRS else None
