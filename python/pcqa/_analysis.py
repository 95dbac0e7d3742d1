"""Bjøntegaard deltas and temporal pooling, from the code behind `pcqa report`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pcqa import _native
from pcqa._errors import InputError


class PooledValues(NamedTuple):
    """The statistics of one measure over the frames of a sequence."""

    mean: float
    harmonic_mean: float
    minimum: float
    maximum: float
    percentile_5: float
    percentile_95: float
    worst_index: int
    lossless_count: int  # The number of infinite values, as the PSNR of a lossless frame is.


def bd_rate(
    anchor_rates: Iterable[float],
    anchor_qualities: Iterable[float],
    tested_rates: Iterable[float],
    tested_qualities: Iterable[float],
    *,
    lower_is_better: bool = False,
) -> float:
    """The mean change in rate at equal quality, in percent of the anchor. Negative is a saving."""
    anchor = _to_curve("anchor", anchor_rates, anchor_qualities)
    tested = _to_curve("tested", tested_rates, tested_qualities)
    delta = _native.compute_bd_rate(anchor, tested, lower_is_better)
    if delta is None:
        raise InputError("anchor_qualities and tested_qualities have no range in common")
    return delta


def bd_quality(
    anchor_rates: Iterable[float],
    anchor_qualities: Iterable[float],
    tested_rates: Iterable[float],
    tested_qualities: Iterable[float],
    *,
    lower_is_better: bool = False,
) -> float:
    """The mean change in quality from the anchor at equal rate, in the qualities' unit."""
    anchor = _to_curve("anchor", anchor_rates, anchor_qualities)
    tested = _to_curve("tested", tested_rates, tested_qualities)
    delta = _native.compute_bd_quality(anchor, tested, lower_is_better)
    if delta is None:
        raise InputError("anchor_rates and tested_rates have no range in common")
    return delta


def pool_frames(values: Iterable[float], *, lower_is_better: bool = False) -> PooledValues:
    """Pools one value for each frame, as the command's sequence summaries do."""
    return PooledValues(*_native.pool_frames(_to_floats("values", values), lower_is_better))


def _to_floats(argument: str, values: Iterable[float]) -> list[float]:
    if isinstance(values, str | bytes):
        raise InputError(f"{argument} must be a sequence of numbers, not {values!r}")
    try:
        floats = [float(value) for value in values]
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must be a sequence of numbers: {error}") from None
    if any(map(math.isnan, floats)):
        raise InputError(f"{argument} contains NaN")
    return floats


def _to_curve(
    prefix: str, rates: Iterable[float], qualities: Iterable[float]
) -> list[tuple[float, float]]:
    rates, qualities = (
        _to_floats(f"{prefix}_rates", rates),
        _to_floats(f"{prefix}_qualities", qualities),
    )
    if len(rates) != len(qualities):
        raise InputError(
            f"{prefix}_rates has {len(rates)} values, but {prefix}_qualities has {len(qualities)}"
        )
    return sorted(zip(rates, qualities, strict=True))
