"""The conformance cases that the client's CSV reader passes too."""

import json
from pathlib import Path

import pytest
from pcqa_train.common import InputError
from pcqa_train.csv_table import read_csv_table

CASES = json.loads((Path(__file__).parents[2] / "tests/data/csv/cases.json").read_text())


def read_rows(path):
    rows = read_csv_table(path, ["name"]).rows
    return [[row.get_text("name"), row.get_number("value")] for row in rows]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_conformance_case(case, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(bytes.fromhex(case["hex"]) if "hex" in case else case["text"].encode())
    if case.get("error"):
        with pytest.raises(InputError):
            read_rows(path)
    else:
        assert read_rows(path) == case["rows"]
