"""Reads tables as spreadsheets save them and as people type them."""

import csv
import functools
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from .common import InputError

DELIMITERS = ",;\t|"
# What pcqa, and spreadsheets, put an apostrophe before so that it stays text.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
# Rows above the header: a title, a date, notes.
MAX_TITLE_ROWS = 50
# Such as 1,234 or 1.234, whose mark may separate either decimals or thousands.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
DECIMAL_NUMBER = re.compile(r"[+-]?(?:\d+([.,])|\d{1,3}(?:[.,]\d{3})+([.,]))\d+(?:[eE][+-]?\d+)?")


class AmbiguousNumber(str):
    """A cell that matches AMBIGUOUS_NUMBER, with its table's decimal mark if that is known."""

    decimal_mark: str | None = None


@dataclass(frozen=True)
class Row:
    source_location: str  # File and line, for messages.
    cells: dict[str, str]  # By column key, without the empty ones.

    def get_text(self, column: str) -> str:
        return self.cells.get(normalise_column_name(column), "")

    def get_first_text(self, columns: Iterable[str]) -> str:
        return next(filter(None, map(self.get_text, columns)), "")

    def get_number(self, column: str, is_below_thousand: bool = False) -> float | None:
        """None for an empty cell. With `is_below_thousand`, 1,234 is always a decimal."""
        text = self.get_text(column)
        if text.casefold() in NO_VALUE:
            return None
        if isinstance(text, AmbiguousNumber) and not is_below_thousand:
            if text.decimal_mark is None:
                raise InputError(
                    f"{self.source_location}: {column} is {text!r}, and the table's other numbers "
                    "do not show whether its mark separates decimals or thousands"
                )
            if text.decimal_mark not in text:
                return float(re.sub("[.,]", "", text))
        digits = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", text.replace("\N{MINUS SIGN}", "-"))
        if grouped := re.fullmatch(r"([+-]?\d{1,3}([.,])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)", digits):
            digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
        try:
            return float(digits.replace(",", ".").replace("_", " "))
        except ValueError:
            raise InputError(
                f"{self.source_location}: {column} is {text!r}, not a number"
            ) from None


@dataclass(frozen=True)
class CsvTable:
    path: Path
    header: Sequence[str]  # Column keys.
    rows: Sequence[Row]

    def find_column(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column."""
        return next((name for name in names if normalise_column_name(name) in self.header), None)


@functools.lru_cache(maxsize=1024)
def normalise_column_name(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip(" _").casefold())


def read_csv_table(path: Path, key_columns: Collection[str]) -> CsvTable:
    """The header is the first row that has several cells and names one of `key_columns`."""
    keys = {normalise_column_name(name) for name in key_columns}
    try:
        for delimiter, records in _enumerate_parses(path):
            for _, (_, record) in zip(range(MAX_TITLE_ROWS), records, strict=False):
                header = [normalise_column_name(_clean_cell(cell)) for cell in record]
                if sum(map(bool, header)) > 1 and keys.intersection(header):
                    rows = list(_parse_rows(path, header, records))
                    _mark_ambiguous_numbers(rows, delimiter)
                    return CsvTable(path, header, rows)
    except csv.Error as error:
        raise InputError(f"{path}: not a readable table ({error})") from None
    raise InputError(f"{path}: no header with a column named {' or '.join(key_columns)}")


def _enumerate_parses(path: Path) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """Each delimiter with its numbered records. A worksheet has the delimiter ""."""
    if path.suffix.casefold() == ".xlsx":
        yield from (("", enumerate(rows, start=1)) for rows in _read_worksheets(path))
        return
    text = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"], threshold=1
    ).best()
    for delimiter in DELIMITERS:
        lines = io.StringIO(str(text or ""), newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        yield delimiter, ((reader.line_num, record) for record in reader)


def _read_worksheets(path: Path) -> list[list[list[str]]]:
    import openpyxl  # Slow to load, and most runs do not need it.

    with path.open("rb") as file:
        try:
            workbook = openpyxl.load_workbook(file, data_only=True)
        except Exception as error:  # It passes on whatever its zip and XML readers raise.
            raise InputError(f"{path}: not a readable workbook ({error})") from None
    return [
        [["" if cell is None else str(cell) for cell in row] for row in worksheet.values]
        for worksheet in workbook
    ]


def _parse_rows(
    path: Path, header: list[str], records: Iterable[tuple[int, list[str]]]
) -> Iterator[Row]:
    named_column_count = max(index for index, column in enumerate(header) if column) + 1
    for line, record in records:
        source_location = f"{path}, line {line}"
        values = [_clean_cell(cell) for cell in record]
        if not any(values) or _is_repeated_header(header, values):
            continue
        if any(values[named_column_count:]):
            raise InputError(
                f"{source_location}: more cells than the header names; is a comma unquoted?"
            )
        cells: dict[str, str] = {}
        for column, value in zip(header, values, strict=False):
            if column and value and cells.setdefault(column, value) != value:
                raise InputError(
                    f"{source_location}: two columns are named {column}, and they differ"
                )
        yield Row(source_location, cells)


def _mark_ambiguous_numbers(rows: Sequence[Row], delimiter: str) -> None:
    """The table's unambiguous numbers determine its decimal mark.

    If they do not, a point is a decimal mark, unless the delimiter is a semicolon.
    """
    marks = set()
    ambiguous = []
    for row in rows:
        for column, text in row.cells.items():
            if AMBIGUOUS_NUMBER.fullmatch(text):
                row.cells[column] = number = AmbiguousNumber(text)
                ambiguous.append(number)
            elif (match := DECIMAL_NUMBER.fullmatch(text)) and text.count(
                match[1] or match[2]
            ) == 1:
                marks.add(match[1] or match[2])
    for number in ambiguous:
        if len(marks) == 1 and delimiter:
            [number.decimal_mark] = marks
        elif "." in number and delimiter != ";":
            number.decimal_mark = "."


def _is_repeated_header(header: list[str], values: list[str]) -> bool:
    """Tables that were joined end to end repeat their header."""
    return all(
        normalise_column_name(value) == key for value, key in zip(values, header, strict=False)
    )


def _clean_cell(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).strip("\N{BYTE ORDER MARK}\N{ZERO WIDTH SPACE}")
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    is_escaped = text.startswith("'") and text[1:].startswith(FORMULA_STARTS)
    return (text[1:] if is_escaped else text).strip()
