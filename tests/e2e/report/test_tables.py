"""`pcqa report`: plain tables as input, and BD tables as output."""

import csv
import json

import numpy as np
import pytest
from batch.files import read_csv, write_csv
from report.results import (
    CURVE,
    FORMAT_1_RESULTS,
    make_native_rows,
    make_rows,
    parse_bd_rates,
    scale_bits,
)

POINT_COUNT = int(read_csv(FORMAT_1_RESULTS)[0]["reference_points"])


def read_bd_table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return {(row["content"], row["measure"]): row for row in csv.DictReader(file)}


def make_table_rows(codec, curve, measure="pointpca2", rate="bits", **cells):
    row = {"content": "figure", "codec": codec} | cells
    return [row | {rate: bits, measure: quality} for bits, quality in curve]


ANCHOR_TABLES = {
    "bits": "content,codec,bits,pointpca2\nfigure,Old,200,2\nfigure,Old,400,3\n"
    "figure,Old,800,4\nfigure,Old,1600,4.5\n",
    "bpp": "content,codec,bpp,score\n"
    + "".join(f"figure,Old,{2 * bits / POINT_COUNT},{score}\n" for bits, score in CURVE),
    "rounded bpp beside bits": "content,codec,bits,bpp,pointpca2\n"
    + "".join(f"figure,Old,{2 * b},{2 * b / POINT_COUNT:.2g},{score}\n" for b, score in CURVE),
    "spreadsheet": "\ufeffAnchor of March;;;;;\r\n;;;;;\r\n"
    "Sequence;Codec;Bits;PointPCA2;Seconds;Notes\r\n"
    "Figure;Old;1.600,0;4,5;9;checked\r\n;;800;4;7;\r\n;;400;3;8;\r\n;;200;2;3;\r\n;;;;;\r\n"
    "Average;;750;3,375;;\r\n",
}


@pytest.mark.parametrize("name", ANCHOR_TABLES)
def test_an_anchor_with_twice_the_bits_gives_exactly_minus_50(run_report, tmp_path, name):
    anchor = tmp_path / "anchor.csv"
    anchor.write_text(ANCHOR_TABLES[name], encoding="utf-8")
    process = run_report(make_rows("new", CURVE), anchor, "--anchor", "old", output="bd.csv")
    assert parse_bd_rates(process) == {"figure": -50}
    [row] = read_bd_table(tmp_path / "bd.csv").values()
    assert list(row.values())[:5] == ["figure", "new", "Old", "pointpca2", "-50"]
    assert ('"Seconds" is left out' in process.stderr) == (name == "spreadsheet")


def test_the_first_file_has_the_default_anchor(pcqa, run_report, tmp_path):
    run_report(make_rows("new", CURVE))
    anchor = write_csv(tmp_path / "anchor.csv", make_table_rows("old", scale_bits(CURVE, 2)))
    assert parse_bd_rates(pcqa("report", anchor, tmp_path / "results.csv")) == {"figure": -50}


def test_plain_tables_alone_are_compared_in_each_measures_direction(pcqa, tmp_path):
    rows = make_table_rows("a", CURVE, "D1 PSNR (dB)")
    rows += make_table_rows("b", scale_bits(CURVE, 0.5), "D1 PSNR (dB)")
    table = write_csv(tmp_path / "t.csv", [row | {"PCQM": 1 / row["D1 PSNR (dB)"]} for row in rows])
    assert (
        pcqa("report", table, "-o", tmp_path / "bd.csv", "-o", tmp_path / "r.html").returncode == 0
    )
    actual = read_bd_table(tmp_path / "bd.csv")
    assert {key[1]: row["bd_rate"] for key, row in actual.items()} == {
        "d1_psnr": "-50",
        "pcqm": "-50",
    }
    assert float(actual["figure", "pcqm"]["bd_quality"]) < 0
    assert "PCQM (lower is better)" in (tmp_path / "r.html").read_text()


def test_a_tables_rows_for_single_frames_form_an_encode(pcqa, tmp_path):
    rows = make_table_rows("a", scale_bits(CURVE, 4), frame="")
    for rate, (bits, score) in enumerate(CURVE):
        rows += make_table_rows("b", [(bits / 2, score - 0.25)], frame=1)
        rows += make_table_rows("b", [(bits * 1.5, score + 0.25)], frame=2)
        rows[-1]["qp"] = rows[-2]["qp"] = rate
    assert parse_bd_rates(pcqa("report", write_csv(tmp_path / "t.csv", rows))) == {"figure": -50}


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (make_table_rows("a", CURVE, frames=30), "differ in their number of frames"),
        (make_table_rows("a", CURVE, "d1_psnr", peak=511), "mix peak 1023 and peak 511"),
        (make_table_rows("a", [*CURVE, (900, "#N/A")]), "lacks this measure at line 6"),
    ],
)
def test_a_table_that_does_not_match_the_results_gets_a_reason(run_report, tmp_path, table, reason):
    rows = make_rows("b", CURVE)
    if "d1_psnr" in table[0]:
        rows = make_native_rows("b", CURVE, "d1_psnr", parameters="peak: 1023")
    process = run_report(rows, write_csv(tmp_path / "t.csv", table))
    assert parse_bd_rates(process) == {} and reason in process.stdout


def test_bits_and_bpp_are_not_compared_without_a_point_count(pcqa, tmp_path):
    rows = make_table_rows("a", CURVE) + make_table_rows("b", CURVE, rate="bpp")
    process = pcqa("report", write_csv(tmp_path / "t.csv", rows))
    assert parse_bd_rates(process) == {} and "another unit" in process.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("content,bits,d1_psnr\na,1,2\n", "nor a plain table"),
        ("content,codec,d1_psnr\na,b,2\n", 'no column "bits" or "bpp"'),
        ("content,codec,bits,reference\na,b,1,ref.ply\n", "no column holds a measure"),
        ("content,codec,bits,d1_psnr\n", "no rows"),
        ("content,codec,bits,d1_psnr\na,b,-1,2\n", "line 2: bits"),
        ("content,codec,bits,d1_psnr\na,b,1,high\n", "not a number"),
        ("content,codec,bits,d1_psnr,D1 PSNR\na,b,1,2,3\n", "two columns hold"),
    ],
)
def test_an_invalid_table_is_rejected(pcqa, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    process = pcqa("report", tmp_path / "t.csv")
    assert process.returncode == 2 and message in process.stderr


def test_bd_quality_agrees_with_the_bjontegaard_package(pcqa, tmp_path):
    bjontegaard = pytest.importorskip("bjontegaard")
    random = np.random.default_rng(0)
    rows, expected = [], {}
    for content in map(str, range(50)):
        arguments = []
        for codec in "ab":
            inner = random.uniform(4, 6, random.integers(0, 6))
            bits = 10 ** np.sort([random.uniform(4, 4.9), *inner, random.uniform(5.1, 6)])
            psnr = np.sort(random.uniform(50, 80, len(bits)))
            rows += make_table_rows(codec, zip(bits, psnr, strict=True), "d1_psnr", content=content)
            arguments += [bits, psnr]
        expected[content] = bjontegaard.bd_psnr(
            *arguments, "pchip", require_matching_points=False, min_overlap=0
        )
    pcqa("report", write_csv(tmp_path / "t.csv", rows), "--output", tmp_path / "bd.JSON")
    comparisons = json.loads((tmp_path / "bd.JSON").read_text())["comparisons"]
    assert {row["content"]: row["bd_quality"] for row in comparisons} == pytest.approx(expected)


def test_each_measure_is_set_against_the_bits_of_its_attribute(run_report, tmp_path):
    def make_psnr_rows(codec, geometry_factor, attribute_factor):
        return [
            row
            | {"y_psnr": row["d1_psnr"], "reflectance_psnr": row["d1_psnr"]}
            | {"geometry_bits": row["bits"] * geometry_factor}
            | {"attribute_bits": row["bits"] * attribute_factor, "bits": ""}
            for row in make_native_rows(codec, CURVE, "d1_psnr", measures=measures)
        ]

    def get_bd_rates(*flags):
        rows = make_psnr_rows("a", 1, 1) + make_psnr_rows("b", 0.5, 2)
        assert run_report(rows, *flags, output="bd.csv").returncode == 0
        table = read_bd_table(tmp_path / "bd.csv").values()
        return [(row["rate_basis"], float(row["bd_rate"])) for row in table]

    attributes = {"d1": "geometry", "y": "colour", "reflectance": "reflectance"}
    measures = " | ".join(
        f"{k}_psnr: higher, {v}, Infinity, dB, {k}" for k, v in attributes.items()
    )
    assert get_bd_rates() == [("geometry", -50), ("attribute", 100), ("attribute", 100)]
    assert get_bd_rates("--total-bits") == [("total", 25)] * 3


def test_every_format_keeps_names_as_text_and_replaces_only_reports(run_report, tmp_path):
    name = "=舞者 | <b>*x*"
    rows = make_rows("a", CURVE, name) + make_rows("b", scale_bits(CURVE, 0.5), name)
    for output in ("t.csv", "t.json", "t.md"):
        (tmp_path / output).write_text("my only copy")
        assert run_report(rows, output=output).returncode == 2
        assert run_report(rows, "--overwrite", output=output).returncode == 0
        assert run_report(rows, output=output).returncode == 0

    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfcontent,")
    assert list(read_bd_table(tmp_path / "t.csv")) == [("'" + name, "pointpca2")]
    document = json.loads((tmp_path / "t.json").read_text())
    assert [row["content"] for row in document["comparisons"]] == [name]
    assert [row["bd_rate"] for row in document["means"]] == [-50]
    assert r"| =舞者 \| \<b\>\*x\* | -50.00% |" in (tmp_path / "t.md").read_text()
