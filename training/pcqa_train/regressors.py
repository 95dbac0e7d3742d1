"""The six regressors of the PointPCA paper, at its settings."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from . import components
from .common import Array, Message
from .components import Regression

# The fewest stimuli that all six can be fitted to: k nearest neighbours takes five.
MIN_STIMULI = 5


@dataclass(frozen=True)
class Regressor:
    name: str
    # From a seed to an estimator with scikit-learn's interface.
    create: Callable[[int], Any]
    # From the fitted estimator and its training data to an intercept and a component.
    export: Callable[[Any, Array, Array], tuple[float, Message]]

    def fit_estimator(self, x: Array, y: Array, seed: int) -> Any:
        with warnings.catch_warnings():
            # The paper stops its network after a fixed number of iterations.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return self.create(seed).fit(x, y)

    def fit(self, x: Array, y: Array, seed: int) -> Regression:
        estimator = self.fit_estimator(x, y, seed)
        intercept, component = self.export(estimator, x, y)
        return Regression(estimator.predict, intercept, [component])


def _export_forest(forest: Any, _x: Array, _y: Array) -> tuple[float, Message]:
    return 0.0, components.export_forest(forest.estimators_)


def _export_linear(linear: Any, _x: Array, _y: Array) -> tuple[float, Message]:
    return linear.intercept_, components.export_network(
        [linear.coef_[:, None]], [np.zeros(1)], ["NONE"]
    )


def _export_knn(knn: Any, x: Array, y: Array) -> tuple[float, Message]:
    neighbours = {"points": x.ravel().tolist(), "values": y.tolist(), "k": knn.n_neighbors}
    return 0.0, {"weight": 1.0, "neighbours": neighbours}


def _export_svr(svr: Any, x: Array, _y: Array) -> tuple[float, Message]:
    basis = {
        "points": svr.support_vectors_.ravel().tolist(),
        "weights": svr.dual_coef_.ravel().tolist(),
        "gamma": 1 / (x.shape[1] * x.var()) if x.var() else 1.0,  # What gamma="scale" means.
    }
    return svr.intercept_[0], {"weight": 1.0, "radial_basis": basis}


def _create_xgboost(seed: int) -> Any:
    from xgboost import XGBRegressor  # Slow to load, and most runs do not need it.

    return XGBRegressor(random_state=seed, n_jobs=1)


def _export_xgboost(boosted: Any, _x: Array, _y: Array) -> tuple[float, Message]:
    learner = json.loads(boosted.get_booster().save_raw("json"))["learner"]
    trees = []
    for nodes in learner["gradient_booster"]["model"]["trees"]:
        left, conditions = nodes["left_children"], nodes["split_conditions"]
        # It goes left when the input is strictly less. A leaf's condition is its output.
        values = np.where(np.less(left, 0), conditions, components.get_previous_float32(conditions))
        trees.append(
            components.export_tree(left, nodes["right_children"], nodes["split_indices"], values)
        )
    return float(boosted.intercept_[0]), {"weight": 1.0, "forest": {"trees": trees}}


def _create_mlp(seed: int) -> Any:
    return MLPRegressor(
        hidden_layer_sizes=(128, 128, 128),
        learning_rate_init=0.005,
        max_iter=1000,
        random_state=seed,
    )


def _export_mlp(mlp: Any, _x: Array, _y: Array) -> tuple[float, Message]:
    return 0.0, components.export_network(mlp.coefs_, mlp.intercepts_, ["RELU"] * 3 + ["NONE"])


REGRESSORS = {
    regressor.name: regressor
    for regressor in (
        Regressor(
            "random_forest", lambda seed: RandomForestRegressor(random_state=seed), _export_forest
        ),
        Regressor("linear", lambda _: LinearRegression(), _export_linear),
        Regressor("knn", lambda _: KNeighborsRegressor(), _export_knn),
        Regressor("svr", lambda _: SVR(), _export_svr),
        Regressor("xgboost", _create_xgboost, _export_xgboost),
        Regressor("mlp", _create_mlp, _export_mlp),
    )
}
