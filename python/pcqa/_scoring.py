"""Scoring in the caller's process. Every call releases the GIL and stops on Ctrl-C."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, overload

import numpy as np

from pcqa import _native
from pcqa._arguments import to_integer, to_path, to_string
from pcqa._errors import InputError
from pcqa._options import LocalOptions, check_option_names, to_message_fields
from pcqa._point_cloud import CloudLike, PointCloud, to_input
from pcqa._results import Assessment, to_assessment

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Pairs = Iterable[tuple[CloudLike, CloudLike]]
InputPair = tuple[_native.CloudInput, _native.CloudInput]
_Input = TypeVar("_Input")
_Result = TypeVar("_Result")

_MAX_THREADS = 1024


class Scorer:
    """Keeps one reference and what is derived from it, for any number of distorted clouds.

    Calls from several threads are safe, and run one after the other.

    Args:
        cache_bytes: The most memory to spend on the reference's neighbourhoods, which makes later
            calls faster. Results do not depend on it.
    """

    def __init__(
        self, reference: CloudLike, *, cache_bytes: float = 1 << 30, **options: Unpack[LocalOptions]
    ) -> None:
        if not isinstance(cache_bytes, int | float | np.number) or not cache_bytes >= 0:
            raise InputError(f"cache_bytes must be a number of 0 or more, not {cache_bytes!r}")
        settings = _make_settings(**options)
        self._scorer = _native.Scorer(
            settings, to_input(reference, "reference"), int(min(cache_bytes, sys.maxsize))
        )

    def score(self, distorted: CloudLike) -> Assessment:
        return to_assessment(self._scorer.score_clouds([to_input(distorted, "distorted")])[0])

    @overload
    def score_many(
        self, clouds: Iterable[CloudLike], *, return_errors: Literal[False] = False
    ) -> list[Assessment]: ...
    @overload
    def score_many(
        self, clouds: Iterable[CloudLike], *, return_errors: bool
    ) -> list[Assessment | InputError]: ...
    def score_many(self, clouds: Iterable[CloudLike], *, return_errors: bool = False) -> Any:
        """Like `score` for each cloud, but up to 8 share one pass over the reference.

        Args:
            return_errors: Puts an invalid cloud's InputError in the list, instead of raising it.
        """
        if isinstance(clouds, str | os.PathLike | PointCloud):
            raise InputError("clouds must be a list of clouds; Scorer.score takes a single one")
        inputs = [
            capture_input_error(partial(to_input, cloud, f"clouds[{index}]"), return_errors)
            for index, cloud in enumerate(clouds)
        ]
        return _score_valid_inputs(self._scorer.score_clouds, inputs, return_errors)


def score(
    reference: CloudLike, distorted: CloudLike, **options: Unpack[LocalOptions]
) -> Assessment:
    """Compares `distorted` with `reference`. Raises InputError for an invalid cloud or argument."""
    inputs = (to_input(reference, "reference"), to_input(distorted, "distorted"))
    return to_assessment(_native.score_pairs(_make_settings(**options), [inputs])[0])


@overload
def score_many(
    pairs: Pairs, *, return_errors: Literal[False] = False, **options: Unpack[LocalOptions]
) -> list[Assessment]: ...
@overload
def score_many(
    pairs: Pairs, *, return_errors: bool, **options: Unpack[LocalOptions]
) -> list[Assessment | InputError]: ...
def score_many(
    pairs: Pairs, *, return_errors: bool = False, **options: Unpack[LocalOptions]
) -> Any:
    """Scores (reference, distorted) pairs. Small pairs run side by side, one on each thread.

    Consecutive large pairs with the same reference, as an object or a path, share its preparation.

    Args:
        return_errors: Puts an invalid pair's InputError in the list, instead of raising it.
    """
    inputs = to_pair_inputs(pairs, return_errors)
    score_inputs = partial(_native.score_pairs, _make_settings(**options))
    return _score_valid_inputs(score_inputs, inputs, return_errors)


def compute_pointpca2(
    points_reference: ArrayLike,
    colors_reference: ArrayLike,
    points_test: ArrayLike,
    colors_test: ArrayLike,
    search_size: int = 81,
    max_workers: int = 0,
    verbose: bool = False,
) -> NDArray[np.float64]:
    """PointPCA2's 40 predictors, with the signature and order of the `pointpca2` package."""
    assessment = score(
        _to_peer_cloud("reference", points_reference, colors_reference),
        _to_peer_cloud("test", points_test, colors_test),
        metrics="pointpca2",
        parameters={"k": search_size},
        threads=to_integer("max_workers", max_workers, 0, _MAX_THREADS) or None,
    )
    if verbose:
        print(assessment)
    return np.array(list(assessment["pointpca2"].predictors.values()))


def describe_metrics() -> dict[str, dict[str, Any]]:
    """Each metric's summary, predictors and parameters, by name. The first is the default."""
    return {metric["name"]: metric for metric in _native.describe_metrics()}


def capture_input_error(call: Callable[[], _Result], return_errors: bool) -> _Result | InputError:
    """The result of `call`, or the InputError that it raised if `return_errors` is set."""
    try:
        return call()
    except InputError as error:
        if return_errors:
            return error
        raise


def to_pair_inputs(
    pairs: Pairs, return_errors: bool, *, is_remote: bool = False
) -> list[InputPair | InputError]:
    def convert_pair(label: str, pair: object) -> InputPair:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{label} must be a (reference, distorted) tuple")
        reference = to_input(pair[0], f"{label}[0]", is_remote=is_remote)
        return reference, to_input(pair[1], f"{label}[1]", is_remote=is_remote)

    return [
        capture_input_error(partial(convert_pair, f"pairs[{index}]", pair), return_errors)
        for index, pair in enumerate(pairs)
    ]


def _score_valid_inputs(
    score_inputs: Callable[[list[_Input]], list[dict[str, Any]]],
    inputs: list[_Input | InputError],
    return_errors: bool,
) -> list[Assessment | InputError]:
    """Each InputError among `inputs` keeps its index."""
    answers = iter(score_inputs([item for item in inputs if not isinstance(item, InputError)]))
    return [
        item
        if isinstance(item, InputError)
        else capture_input_error(lambda: to_assessment(next(answers)), return_errors)
        for item in inputs
    ]


def _to_peer_cloud(side: str, points: ArrayLike, colors: ArrayLike | None) -> PointCloud:
    """As in the `pointpca2` package, each cloud's colour range is independent of the other's."""
    if colors is None:
        raise InputError(f"colors_{side} is required; pcqa.score takes clouds without colour")
    cloud = PointCloud(points, colors, name=f"points_{side}")
    values = np.asarray(cloud.colours)
    if values.dtype.kind == "f" and ((values >= 0) & (values <= 1)).all():
        values = np.floor(values.astype(np.float64) * 255 + 0.5).astype(np.uint8)
    return PointCloud(cloud.positions, values, name=cloud.name)


def _make_settings(
    *,
    threads: int | None = None,
    device: str = "cpu",
    model_directory: str | os.PathLike[str] | None = None,
    point_values: bool = False,
    **options: Any,
) -> _native.Settings:
    check_option_names(options, LocalOptions)
    return _native.Settings(
        _native.ScoreOptions(**to_message_fields(**options)),
        0 if threads is None else to_integer("threads", threads, 1, _MAX_THREADS),
        to_string("device", device),
        to_path("model_directory", model_directory or ""),
        bool(point_values),
    )
