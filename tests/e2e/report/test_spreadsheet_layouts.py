"""Plain tables as spreadsheets lay them out give the right figure, or a message with the cause."""

import json

import pytest

HEADER = "content,codec,rate,frame,bits,d1_psnr\n"


@pytest.fixture
def report_table(pcqa, tmp_path):
    def run(text, *flags):
        (tmp_path / "table.csv").write_text(text)
        return pcqa("report", "table.csv", *flags, cwd=tmp_path)

    return run


def test_merged_rate_cells_and_average_rows_do_not_change_the_bd_rate(report_table, tmp_path):
    rows = "d,a,r1,0,100,60\n,,,1,300,62\n,,r2,0,500,65\n,,,1,700,67\n"
    rows += ",b,r1,0,100,61\n,,,1,100,61\n,,r2,0,300,66\n,,,1,300,66\n"
    rows += "Average,a,r1,0,100,60\n,,r2,0,200,65\n,b,r1,0,100,60\n,,r2,0,200,65\n"
    process = report_table(HEADER + rows, "--anchor", "a", "--output", "bd.json")
    assert process.returncode == 0, process.stderr
    output = (tmp_path / "bd.json").read_text()
    assert "summary row" in str(json.loads(output)["warnings"])
    assert "-50.0" in process.stdout and "Average" not in process.stdout


def test_a_bare_target_selects_the_column_that_is_a_score(report_table):
    table = "content,codec,rate,bpp,pcqm,quality\nd,a,low,1,0.01,2\nd,a,high,4,0.001,4.5\n"
    output = report_table(table, "--target", "4").stdout
    assert "quality is at least 4" in output and "high" in output


def test_a_target_names_no_cheapest_encode_across_frame_counts(report_table):
    table = "content,codec,rate,frames,bits,d1_psnr\nd,a,r1,32,2000,65\nd,b,r1,1,200,65\n"
    assert "the encodes mix" in report_table(table, "--target", "d1_psnr=60").stdout


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (HEADER + "d,a,,0,100,60\nd,a,,1,100,61\n", [], 'need a "rate"'),
        (HEADER + "d,a,r1,0,100,60\nd,a,r1,0,100,61\n", [], "already has the frame"),
        ("content\tcodec\tbits\td1_psnr\nd\ta\t250.000\t60\n", [], "thousands separator"),
        ("content,codec,bpp,pcqm\nd,a,1,0.01\nd,b,1,0.02\n", ["--target", "pcqm=0.015"], "pcqm"),
    ],
)
def test_an_ambiguous_table_is_refused(report_table, table, flags, message):
    process = report_table(table, *flags)
    assert process.returncode == 2
    assert message in process.stderr


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("content,codec,bpp,d1_psnr,pcqm\nd,a,1,60,0.02\nd,a,2,65,#DIV/0!\n", "line 3 has"),
        (HEADER + "d,a,r1,0,100,inf\nd,a,r1,1,100,61\n", "lossless"),
    ],
)
def test_omitted_values_are_reported(report_table, table, message):
    process = report_table(table)
    assert message in process.stdout + process.stderr
