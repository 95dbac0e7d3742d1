"""Tables of predictors, from `pcqa score` or `pcqa batch`, with a row for each stimulus."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pcqa

from .common import InputError
from .csv_table import CsvTable, Row, normalise_column_name, read_csv_table
from .metrics import METRICS, Metric, detect_metric

STIMULUS_COLUMNS = ("stimulus", "distorted", "file", "filename", "file_name", "name")
CLOUD_EXTENSION = re.compile(r"(\.(ply|pcd|drc|las|laz|xyz|pts|npy|bin|txt|csv|gz|zst))+$")
PREDICTOR_BY_COLUMN = {
    normalise_column_name(name): name for each in METRICS.values() for name in each.perfect
}


def read_predictor_table(path: Path, key_columns: Sequence[str]) -> CsvTable:
    table = read_csv_table(path, key_columns)
    if not table.find_column(["metric"]):
        return table
    return replace(table, rows=list(_pool_frames(_merge_metrics(table.rows))))


def detect_table_metric(tables: Sequence[CsvTable]) -> Metric:
    filled = {column for table in tables for row in table.rows for column in row.cells}
    return detect_metric([name for column, name in PREDICTOR_BY_COLUMN.items() if column in filled])


def _merge_metrics(rows: Iterable[Row]) -> Iterator[Row]:
    """pcqa writes a row for each pair and metric. This yields one for each pair."""
    pairs: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        key = tuple(row.get_text(name) for name in ("dataset", "reference", *STIMULUS_COLUMNS))
        first = pairs[key].setdefault(row.get_text("metric"), row)
        if first.cells != row.cells:
            raise InputError(
                f"{row.source_location}: duplicates the pair of {first.source_location} "
                "with other values"
            )
    return map(_merge_rows, pairs.values())


def _merge_rows(rows_by_metric: dict[str, Row]) -> Row:
    """Each cell becomes METRIC.COLUMN. It also stays COLUMN, unless the metrics differ in it."""
    cells: dict[str, str] = {}
    conflicts = set()
    for metric, row in rows_by_metric.items():
        prefix = normalise_column_name(metric)
        for column, value in row.cells.items():
            cells[f"{prefix}.{column}"] = value
            if cells.setdefault(column, value) != value:
                conflicts.add(column)
    first, *_ = rows_by_metric.values()
    return Row(
        first.source_location, {name: cells[name] for name in cells if name not in conflicts}
    )


def _pool_frames(rows: Iterable[Row]) -> Iterator[Row]:
    """A sequence that a batch names as one stimulus is rated once, so it gets its frames' mean."""
    groups: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        key = tuple(map(row.get_text, ("dataset", "content", "stimulus")))
        groups[key if row.get_text("frame") else id(row)].append(row)
    for group in groups.values():
        # A frame that comes twice belongs to two encodes whose files have the same names.
        if len({row.get_text("frame") for row in group}) < len(group):
            yield from group
        else:
            common = [name for name in group[0].cells if all(name in row.cells for row in group)]
            if _lacks_frames(group):  # It loses its predictors, as it does to a failed frame.
                common = [name for name in common if name not in PREDICTOR_BY_COLUMN]
            yield Row(
                group[0].source_location, {name: _average_cells(group, name) for name in common}
            )


def _lacks_frames(group: Sequence[Row]) -> bool:
    """As after a batch that was stopped. A frame named after its file is a stimulus of its own."""
    first = group[0]
    is_named = (
        split_path(first.get_text("stimulus"))[0] != split_path(first.get_text("distorted"))[0]
    )
    return is_named and len(group) < (first.get_number("frame_count") or 0)


def _average_cells(rows: Sequence[Row], column: str) -> str:
    """The first row's cell, unless they are numbers that differ."""
    if len({row.cells[column] for row in rows}) > 1:
        with suppress(InputError):
            numbers = [row.get_number(column) for row in rows]
            values = [each for each in numbers if each is not None and not math.isnan(each)]
            # As in the command's summaries, the mean leaves out lossless frames.
            return repr(pcqa.pool_frames(values).mean if len(values) == len(rows) else math.nan)
    return rows[0].cells[column]


def split_path(name: str) -> list[str]:
    """The file's name first, without its extension, then the directories above it."""
    parts = re.split(r"[/\\]+", CLOUD_EXTENSION.sub("", name.casefold()))
    return [part for part in reversed(parts) if part not in ("", ".")] or [""]


class StimulusMatcher:
    """Finds the one table row that an opinion table means, however much of its path that gives."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._found: set[int] = set()
        self._by_name: dict[str, list[tuple[Row, list[str]]]] = defaultdict(list)
        for row in rows:
            parts = split_path(_get_cloud_path(row))
            for name in {parts[0], split_path(row.get_text("stimulus"))[0]} - {""}:
                self._by_name[name].append((row, parts[1:]))

    def find_row(self, rating: Row, name: str, content: str) -> Row | None:
        file, *directories = split_path(name)
        found = [
            row
            for row, parents in self._by_name[file]
            if all(
                table_part == rated_part
                for table_part, rated_part in zip(parents, directories, strict=False)
            )
        ]
        if len(found) > 1 and content:
            found = [row for row in found if _matches_content(row, content)] or found
        if len(found) > 1:
            raise InputError(
                f"{rating.source_location}: {name!r} could be {found[0].source_location} or "
                f"{found[1].source_location}; "
                "give its directory, or its reference in a column named content"
            )
        self._found.update(map(id, found))
        return found[0] if found else None

    def list_unmatched_rows(self) -> list[Row]:
        return [row for row in self._rows if id(row) not in self._found]


def _get_cloud_path(row: Row) -> str:
    return row.get_first_text(("distorted", *STIMULUS_COLUMNS))


def _matches_content(row: Row, content: str) -> bool:
    known = [*split_path(row.get_text("reference")), *split_path(_get_cloud_path(row))[1:]]
    return split_path(content)[0] in (*known, row.get_text("content").casefold())
