import pytest
from batch.files import write_csv


@pytest.fixture
def run_report(pcqa, tmp_path):
    """`run_report(rows, *flags)` saves results.csv and reports it, both in tmp_path."""

    def run(rows, *flags, output="report.html"):
        rows = [{**row, "manifest_row": i + 1, "manifest_rows": 1} for i, row in enumerate(rows)]
        results = write_csv(tmp_path / "results.csv", rows)
        return pcqa("report", results, *flags, "--output", tmp_path / output)

    return run
