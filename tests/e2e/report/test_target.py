"""`pcqa report --target`."""

import json

import pytest
from batch.files import write_csv
from report.results import make_native_rows, make_rows, scale_bits

# The score rises by 1 with each doubling of the bits.
LADDER = [(100_000, 2), (200_000, 3), (400_000, 4), (800_000, 5)]


def name_rates(rows):
    return [row | {"rate": f"r{i + 1}"} for i, row in enumerate(rows)]


@pytest.fixture
def find_target(run_report, tmp_path):
    """Returns the entries of the JSON by codec, and the terminal's text."""

    def find(rows, *flags):
        process = run_report(rows, "--target", *flags, output="t.json")
        assert process.returncode == 0, process.stderr
        entries = json.loads((tmp_path / "t.json").read_text())["target"]["encodes"]
        return {entry["codec"]: entry for entry in entries}, process.stdout

    return find


def test_the_cheapest_encode_and_the_interpolated_rate(find_target):
    rows = name_rates(make_rows("a", LADDER, fps=30))
    rows += name_rates(make_rows("b", scale_bits(LADDER, 0.5)))
    rows += name_rates(make_rows("c", LADDER[:2]))
    entries, text = find_target(rows, "3.5", "--fps", "10")
    assert list(entries) == ["b", "a", "c"] and entries["b"]["remark"] == "cheapest"
    assert entries["a"]["cheapest"]["rate"] == "r3" and entries["c"]["cheapest"] is None
    assert entries["a"]["cheapest"]["mbit_per_second"] == pytest.approx(12)
    assert entries["b"]["cheapest"]["mbit_per_second"] == pytest.approx(2)
    assert entries["a"]["interpolated"]["bits"] == pytest.approx(200_000 * 2**0.5)
    [line] = [line for line in text.splitlines() if line.split()[:2] == ["figure", "a"]]
    assert line.split()[2:4] == ["r3", "4.00"] and "12 Mbit/s" in line and "8.485 Mbit/s" in line
    assert "not reached" in text


@pytest.mark.parametrize(
    ("curve", "rate", "interpolated_bits"),
    [
        ([(100, 3), (200, 4), (400, 5)], "r2", 200),
        ([(100, 4.2), (200, 4.6)], "r1", None),
        ([(100, 3), (200, 2.5), (400, 5), (800, 3.9)], "r3", 200),
        ([(100, 3), (200, ""), (400, 5)], "r3", 200),
        ([(100, 4.5)], "r1", None),
    ],
)
def test_irregular_curves(find_target, curve, rate, interpolated_bits):
    entries, text = find_target(name_rates(make_rows("a", curve)), "4")
    assert entries["a"]["cheapest"]["rate"] == rate and "Mbit/s" not in text
    assert (entries["a"]["interpolated"] or {}).get("bits") == pytest.approx(interpolated_bits)


def test_a_target_on_a_predictor(find_target):
    cells = {"metric": "new", "measures": "blur: lower, colour, 0, , Blurriness"}
    rows = name_rates(make_native_rows("a", [(100, 0.3), (200, 0.2), (400, 0.1)], "blur", **cells))
    assert find_target(rows, "blur<=0.25")[0]["a"]["cheapest"]["rate"] == "r2"

    rows = name_rates(make_native_rows("a", [(100, 60), (200, "Infinity")], "d1_psnr"))
    assert find_target(rows, "d1_psnr=70")[0]["a"]["cheapest"]["rate"] == "r2"


def test_a_target_on_a_plain_table(pcqa, tmp_path):
    row = {"content": "a", "codec": "b"}
    rows = [row | {"bpp": bits / 1e6, "d1_psnr": 60, "pointpca2": score} for bits, score in LADDER]
    process = pcqa("report", write_csv(tmp_path / "t.csv", name_rates(rows)), "--target", "4")
    assert process.stdout.splitlines()[2].split()[:5] == ["a", "b", "r3", "4", "0.4"]


@pytest.mark.parametrize(
    ("rate_column", "cells", "missing_column"),
    [
        ("bits", {}, '"frames"'),
        ("bpp", {"frames": 30}, '"reference_points"'),
        ("bits", {"frames": 30}, None),
    ],
)
def test_a_frame_rate_is_applied_or_reported(pcqa, tmp_path, rate_column, cells, missing_column):
    rows = [
        {"content": "a", "codec": "b", "pointpca2": score} | cells | {rate_column: rate}
        for score, rate in [(3, 1e6), (4, 2e6)]
    ]
    table = write_csv(tmp_path / "t.csv", rows)
    process = pcqa("report", table, "--target", 4, "--fps", 30)
    assert process.returncode == 0
    assert ("2 Mbit/s" in process.stdout) == (missing_column is None)
    assert missing_column in process.stderr if missing_column else "Mbit/s" not in process.stderr
    assert "--fps has no effect" in pcqa("report", table, "--fps", 30).stderr


@pytest.mark.parametrize("heading", ["Rate", "rate_point", "Rate point", "Rate-point", "QP"])
def test_each_spelling_of_the_rate_column_names_the_encode(find_target, heading):
    rows = name_rates(make_rows("a", LADDER))
    for row in rows:
        row[heading] = row.pop("rate")
    assert find_target(rows, "4")[0]["a"]["cheapest"]["rate"] == "r3"


def test_no_codec_is_called_cheapest_across_models(find_target):
    entries, _ = find_target(make_rows("a", LADDER) + make_rows("b", LADDER, model="other"), "4")
    assert all(entry["remark"].startswith("the encodes mix model") for entry in entries.values())


def test_the_chart_shows_the_target(run_report, tmp_path):
    run_report(make_rows("a", LADDER), "--target", "3.5", "--fps", "30")
    page = (tmp_path / "report.html").read_text()
    assert [page.count(f"<path class={name} ") for name in ("target", "ring", "crossing")] == [
        1
    ] * 3
    assert "(8.485 Mbit/s)" in page


@pytest.mark.parametrize(
    ("rows", "target", "message"),
    [
        (make_rows("a", LADDER), "good", "takes a score"),
        (make_rows("a", LADDER), "70", "from 1 to 5"),
        (make_rows("a", LADDER), "d1_psnr=70", "one of: pointpca2"),
        (make_rows("a", LADDER), "pointpca2<=4", "higher values"),
        (make_rows("a", [("", 4)]), "4", "needs rates"),
        (make_native_rows("a", LADDER, "d1_psnr"), "4", "no score"),
    ],
)
def test_an_invalid_target_is_rejected(run_report, rows, target, message):
    process = run_report(rows, "--target", target)
    assert process.returncode == 2 and message in process.stderr
