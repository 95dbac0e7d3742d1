"""Joins tables of predictors with opinion scores."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .common import BEST, WORST, InputError, escape_non_utf8
from .csv_table import CsvTable, Row, normalise_column_name, read_csv_table
from .metrics import METRICS, Metric
from .predictor_table import (
    STIMULUS_COLUMNS,
    StimulusMatcher,
    detect_table_metric,
    read_predictor_table,
    split_path,
)

log = logging.getLogger(__name__)

OpinionScale = tuple[float, float]  # The worst and the best opinion.


@dataclass(frozen=True)
class ColumnNames:
    """What an opinion table may call each column, the preferred name first."""

    stimulus: Sequence[str] = STIMULUS_COLUMNS
    opinion: Sequence[str] = ("mos", "dmos", "mean_opinion_score", "opinion", "rating", "score")
    content: Sequence[str] = ("content", "reference", "source")


@dataclass(frozen=True)
class Stimulus:
    name: str
    content: str
    data_set: str
    opinion: float  # From 1 to 5.
    scale: OpinionScale
    row: Row  # Its predictors, and every other cell that its table or its opinion table has for it.


def read_stimuli(
    tables: Sequence[Path],
    opinion_tables: Sequence[Path] = (),
    scales: Sequence[OpinionScale] = (),
    metric_name: str | None = None,
    names: ColumnNames | None = None,
) -> tuple[Metric, list[Stimulus]]:
    """Without `opinion_tables`, the tables hold the opinion scores too."""
    names = names or ColumnNames()
    predictor_tables = [
        read_predictor_table(path, STIMULUS_COLUMNS if opinion_tables else names.stimulus)
        for path in tables
    ]
    metric = METRICS[metric_name] if metric_name else detect_table_metric(predictor_tables)
    if len(scales) not in (0, 1, len(opinion_tables or tables)):
        raise InputError("give --scale once, or once for each file of opinion scores")

    matcher = (
        StimulusMatcher([row for table in predictor_tables for row in table.rows])
        if opinion_tables
        else None
    )
    ratings = _RatingReader(names, matcher)
    stimuli = []
    for index, opinion_table in enumerate(
        [read_csv_table(path, names.stimulus) for path in opinion_tables] or predictor_tables
    ):
        scale = scales[index % len(scales)] if scales else None
        stimuli += ratings.read_ratings(
            opinion_table, _get_data_set_name(opinion_table.path, opinion_tables or tables), scale
        )
    if matcher:
        _warn_skipped_rows(
            "have no opinion score", [row.source_location for row in matcher.list_unmatched_rows()]
        )

    usable = [each for each in stimuli if any(each.row.get_text(name) for name in metric.perfect)]
    kept = set(map(id, usable))
    _warn_skipped_rows(
        "have no predictors", [each.name for each in stimuli if id(each) not in kept]
    )
    if not usable:
        raise InputError(f"no stimulus has both an opinion score and {metric.name}'s predictors")
    return metric, usable


def _get_data_set_name(path: Path, all_paths: Sequence[Path]) -> str:
    """For rows that name none. Each test's directory may hold an opinion table of the same name."""
    shared = any(other != path and other.stem == path.stem for other in all_paths)
    return escape_non_utf8(str(path) if shared else path.stem)


class _RatingReader:
    """Turns rows with an opinion into stimuli. Without `matcher`, rows hold predictors too."""

    def __init__(self, names: ColumnNames, matcher: StimulusMatcher | None) -> None:
        self._names = names
        self._matcher = matcher
        self._first_ratings: dict[tuple[str, int], Row] = {}

    def read_ratings(
        self, opinion_table: CsvTable, data_set: str, scale: OpinionScale | None
    ) -> list[Stimulus]:
        opinion_column = _find_opinion_column(
            opinion_table, self._names, is_table=self._matcher is None
        )
        name_column = opinion_table.find_column(self._names.stimulus) or ""
        content_column = opinion_table.find_column(self._names.content) or ""
        stimuli, unrated, unmatched = [], [], []
        for rating in opinion_table.rows:
            name, content = rating.get_text(name_column), rating.get_text(content_column)
            opinion = rating.get_number(opinion_column, is_below_thousand=True)
            if opinion is None or not name:
                unrated.append(name or rating.source_location)
                continue
            predictor_row = (
                self._matcher.find_row(rating, name, content) if self._matcher else rating
            )
            if predictor_row is None:
                unmatched.append(name)
                continue
            row = Row(predictor_row.source_location, rating.cells | predictor_row.cells)
            row_scale = scale or _get_declared_scale(rating, opinion_column)
            stimulus = Stimulus(
                name=name,
                content=self._normalise_content(
                    content or row.get_first_text(self._names.content), rating
                ),
                data_set=row.get_first_text(("dataset", "data_set")) or data_set,
                opinion=_rescale_opinion(
                    opinion, row_scale, f"{rating.source_location}: {opinion_column}"
                ),
                scale=row_scale,
                row=row,
            )
            self._check_duplicate_rating(rating, stimulus, predictor_row)
            stimuli.append(stimulus)
        _warn_skipped_rows(f"have no name or no {opinion_column} in {opinion_table.path}", unrated)
        _warn_skipped_rows(f"are in {opinion_table.path} but in no table of predictors", unmatched)
        return stimuli

    def _normalise_content(self, name: str, rating: Row) -> str:
        if not name:
            raise InputError(
                f"{rating.source_location}: the content of this stimulus is unknown; "
                f"give it in a column named {self._names.content[0]}"
            )
        # One object under two spellings would be on both sides of a split.
        return "/".join(reversed(split_path(name)))

    def _check_duplicate_rating(self, rating: Row, stimulus: Stimulus, predictor_row: Row) -> None:
        """Another viewing test may rate the same cloud."""
        first = self._first_ratings.setdefault((stimulus.data_set, id(predictor_row)), rating)
        if first is not rating:
            raise InputError(
                f"{rating.source_location}: {stimulus.name!r} is already rated at "
                f"{first.source_location}; give one mean score for each stimulus"
            )


def _rescale_opinion(opinion: float, scale: OpinionScale, cell: str) -> float:
    worst, best = scale
    if not (0 < abs(best - worst) < math.inf and min(scale) <= opinion <= max(scale)):
        raise InputError(
            f"{cell} is {opinion:g}, which does not fit the scale {worst:g} to {best:g}; "
            "give the scale as --scale WORST BEST"
        )
    return WORST + (BEST - WORST) * (opinion - worst) / (best - worst)


def _find_opinion_column(opinion_table: CsvTable, names: ColumnNames, is_table: bool) -> str:
    # In a table of predictors, `score` is pcqa's own.
    choices = [name for name in names.opinion if not (is_table and name == "score")]
    if column := opinion_table.find_column(choices):
        return column
    raise InputError(
        f"{opinion_table.path}: no column of opinion scores "
        f"({', '.join(choices or names.opinion)}); "
        + ("give an opinion table with --scores" if is_table else "name it with --mos-column")
    )


def _get_declared_scale(rating: Row, opinion_column: str) -> OpinionScale:
    if normalise_column_name(opinion_column) == "dmos":
        raise InputError(f"{rating.source_location}: DMOS runs either way; give --scale WORST BEST")
    worst, best = rating.get_number("mos_min"), rating.get_number("mos_max")
    return (WORST, BEST) if worst is None or best is None else (worst, best)


def _warn_skipped_rows(reason: str, names: Sequence[str]) -> None:
    if names:
        listed = "; ".join(map(repr, names[:3])) + ("; ..." if len(names) > 3 else "")
        log.warning("skipped %d row(s) that %s: %s", len(names), reason, listed)
