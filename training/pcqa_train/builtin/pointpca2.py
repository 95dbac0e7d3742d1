"""The built-in PointPCA2 models: networks, which are smooth, blended with trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from ..common import BEST, WORST, Array, Columns, Labels
from ..components import Regression, blend_regressions, export_forest
from ..csv_table import Row
from ..dataset import read_finite_columns
from ..inputs import Input, build_input_matrix, make_identity_input
from ..metrics import ERROR_LENGTHS, METRICS, RELIEF, RELIEF_SHAPE, filter_inputs_by_subset
from ..scorer import FADE_START, Curve, Scorer, compute_distortion
from .networks import OUTPUT_AMPLITUDE, SCALE_MIDPOINT, SyntheticConstraints, fit_ensemble

METRIC = METRICS["pointpca2"]
FOREST_WEIGHT = 0.35
# The three files together stay under 2 MB.
TREE_COUNTS = {"all": 52, "geometry": 20, "colour": 20}
# Smaller leaves follow single stimuli, and then a change of unit can move a score by 0.1.
MIN_LEAF_SAMPLES = 3
# A generated row's weight in the trees, against 1 for a rated one.
GENERATED_WEIGHT = 0.2
# Ratios that indicate the kind of a distortion, whatever its amount. Trees cannot form them.
RATIOS = (
    ("g_vAB2plA_z", "g_pB2pA"),
    ("g_cB2cA", "g_pB2pA"),
    ("g_cB2plA_z", "g_cB2cA"),
    ("g_pB2plA_z", "g_pA2plA_z"),
    ("g_var_z", "g_var_x"),
    ("t_var_y", "t_var_u"),
    ("t_var_y", "t_omnivariance"),
    ("t_cov_y", "t_cov_u"),
)
RATIO_REGULARISER = 0.02


def _make_log_loss_input(name: str, offset: float) -> Input:
    """Spreads out a similarity's last steps towards 1. `offset` is a loss too small to matter."""
    return Input(name, {name: -1.0}, constant=1.0, log_offset=offset)


def _make_log_length_input(name: str) -> Input:
    return Input(f"{name}_relative", {name: 1.0}, denominator=RELIEF, log_offset=0.05)


def _make_ratio_input(name: str, other: str) -> Input:
    """name / (name + other). A small third term keeps rounding noise from deciding 0 / 0."""
    is_length = name in (*ERROR_LENGTHS, "g_pB2plA_z")
    terms = {name: 1.0, other: 1.0}
    for predictor, weight in RELIEF.items() if is_length else ():
        terms[predictor] = terms.get(predictor, 0.0) + RATIO_REGULARISER * weight
    return Input(
        f"{name}_to_{other}",
        {name: 1.0},
        denominator=terms,
        denominator_constant=0.0 if is_length else RATIO_REGULARISER,
    )


def _make_fine_inputs() -> list[Input]:
    """Second copies of some predictors, on a scale that resolves the mildest distortions."""
    inputs = [
        *(
            _make_log_loss_input(name, 0.01)
            for name in ("t_var_y", "t_var_u", "g_var_x", "g_var_z", "g_asim_y")
        ),
        *(
            replace(make_identity_input(name), log_offset=0.02)
            for name in ("t_cov_y", "g_cov_x", "g_cov_z")
        ),
    ]
    return [replace(each, name=f"{each.name}_fine") for each in inputs]


def _make_inputs() -> list[Input]:
    similarities = (
        "t_var_y t_var_u t_var_v t_varsum t_omnivariance t_entropy g_var_x g_var_y g_var_z "
        "g_omnivariance g_linearity g_surfaceVariation g_sphericity"
    )
    untransformed = "t_cov_y t_cov_u t_cov_v g_cov_x g_cov_y g_cov_z g_asim_y g_parallelity_x"
    return [
        *(_make_log_loss_input(f"t_mu_{channel}", 0.001) for channel in "yuv"),
        *(_make_log_loss_input(name, 0.1) for name in similarities.split()),
        *(_make_log_loss_input(name, 0.01) for name in ("g_anisotropy", "g_planarity")),
        *map(make_identity_input, untransformed.split()),
        replace(make_identity_input("g_parallelity_z"), log_offset=0.003),
        # Not g_pB2cA: one far outlier that both clouds share would dominate it.
        *map(_make_log_length_input, (*ERROR_LENGTHS, "g_pB2plA_y", "g_pB2plA_z")),
        RELIEF_SHAPE,
        *(_make_ratio_input(*pair) for pair in RATIOS),
        *_make_fine_inputs(),
    ]


@dataclass(frozen=True)
class LadderTable:
    """The rows of ladders.csv."""

    columns: Columns
    # Content, ladder, level and pose.
    keys: Sequence[tuple[str, str, int, str]]
    invisible: Sequence[bool]

    @staticmethod
    def from_rows(rows: Sequence[Row]) -> "LadderTable":
        return LadderTable(
            read_finite_columns(rows, METRIC.perfect),
            [
                (
                    r.get_text("content"),
                    r.get_text("ladder"),
                    int(r.get_text("rung")),
                    r.get_text("pose"),
                )
                for r in rows
            ],
            [row.get_text("invisible") == "1" for row in rows],
        )

    def build_constraints(self, inputs: Sequence[Input], subset: str) -> SyntheticConstraints:
        kept = np.flatnonzero(compute_distortion(METRIC, subset, self.columns) > FADE_START)
        index = {self.keys[row]: position for position, row in enumerate(kept.tolist())}
        levels, poses = [], []
        for (content, ladder, level, pose), position in index.items():
            if (milder := index.get((content, ladder, level - 1, pose))) is not None:
                levels.append((milder, position))
            if (original := index.get((content, ladder, level, "original"), position)) != position:
                poses.append((original, position))
        return SyntheticConstraints(
            build_input_matrix(inputs, self.columns)[kept],
            np.transpose(levels),
            np.transpose(poses),
            np.flatnonzero(np.array(self.invisible)[kept]),
        )


def train_scorer(
    columns: Columns, opinions: Array, data_sets: Labels, ladders: LadderTable, subset: str
) -> Scorer:
    # What viewers held against a stimulus whose subset is perfect lies in the other subset.
    rows = compute_distortion(METRIC, subset, columns) > FADE_START
    inputs = filter_inputs_by_subset(_make_inputs(), subset)
    x = build_input_matrix(inputs, columns)[rows]
    constraints = ladders.build_constraints(inputs, subset)
    studies = np.unique(data_sets[rows], return_inverse=True)[1]

    ensemble = fit_ensemble(x, opinions[rows], studies, constraints)
    networks = ensemble.regression
    # Alone, trees rise and fall along a ladder. So they learn the networks' scores for those rows.
    trees = ExtraTreesRegressor(
        TREE_COUNTS[subset], max_features=0.3, min_samples_leaf=MIN_LEAF_SAMPLES, random_state=0
    )
    trees.fit(
        np.vstack([x, constraints.x]),
        np.concatenate([ensemble.common_opinions, networks.predict(constraints.x)]),
        sample_weight=np.repeat([1, GENERATED_WEIGHT], [len(x), len(constraints.x)]),
    )
    forest = Regression(trees.predict, 0.0, [export_forest(trees.estimators_)])
    regression = blend_regressions((1 - FOREST_WEIGHT, networks), (FOREST_WEIGHT, forest))
    stretch = _fit_stretch(regression.predict(x), opinions[rows])
    return Scorer(METRIC, subset, inputs, regression, METRIC.fade_end, stretch)


def _fit_stretch(predictions: Array, opinions: Array) -> Curve:
    """A regression shrinks towards the mean. This gives its scores the opinions' own spread."""
    tails = [0.05, 0.95]
    return Curve(
        [SCALE_MIDPOINT - OUTPUT_AMPLITUDE, *np.quantile(predictions, tails), BEST],
        [WORST, *np.quantile(opinions, tails), BEST],
    )
