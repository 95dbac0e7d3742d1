"""Synthetic results rows, and a parser of the report's terminal output."""

import re
from pathlib import Path

from batch.files import read_csv

# As the first release wrote it. Every later one must read it.
FORMAT_1_RESULTS = Path(__file__).parents[1] / "batch/results_version_1.csv"
CURVE = [(100, 2), (200, 3), (400, 4), (800, 4.5)]


def make_rows(codec, curve, content="figure", **cells):
    """A row of results for each (bits, score)."""
    template = read_csv(FORMAT_1_RESULTS)[0] | {"frame": "", "frame_count": 1, "rate": ""}
    row = template | {"codec": codec, "content": content} | cells
    return [row | {"bits": bits, "score": score} for bits, score in curve]


def make_native_rows(codec, curve, column, metric="psnr", **cells):
    """The same for a metric without a score, whose value is in `column`."""
    rows = make_rows(codec, curve, metric=metric, model="", **cells)
    return [row | {column: row["score"], "score": ""} for row in rows]


def scale_bits(curve, factor):
    return [(bits * factor, quality) for bits, quality in curve]


def parse_bd_rates(process):
    """The first BD-rate of each line, by content."""
    assert process.returncode == 0, process.stderr
    lines = re.findall(r"^(\S+) +([-+][\d.]+)%", process.stdout, re.M)
    return {name: float(rate) for name, rate in lines}
