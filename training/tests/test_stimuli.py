import zipfile
from math import inf

import openpyxl
import pytest
from pcqa_train.common import InputError
from pcqa_train.csv_table import Row
from pcqa_train.dataset import Dataset
from pcqa_train.metrics import METRICS
from pcqa_train.stimuli import ColumnNames, read_stimuli

TABLE = """stimulus,reference,distorted,metric,score,error,t_mu_y,d1_psnr
café.ply,a.ply,out/café.ply,pointpca2,3,,0.9,
café.ply,a.ply,out/café.ply,psnr,,,,61
'-b.ply,b.ply,out/-b.ply,pointpca2,2,,0.8,
"""
DUPLICATE_NAMES = """stimulus,reference,distorted,t_mu_y
r1.ply,a.ply,x/r1.ply,0.9
r1.ply,b.ply,y/r1.ply,0.8
"""
FRAMES = """stimulus,content,frame,reference,distorted,metric,t_mu_y
low,a,1,a1.ply,low/1.ply,pointpca2,0.25
high,a,1,a1.ply,high/1.ply,pointpca2,0.875
low,a,2,a2.ply,low/2.ply,pointpca2,"0,75"
high,a,2,a2.ply,high/2.ply,pointpca2,0.625
"""


@pytest.fixture
def read_opinion_tables(tmp_path):
    def run(table, opinion_tables, **options):
        for name, text in {"table.csv": table, **opinion_tables}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        paths = [tmp_path / name for name in opinion_tables]
        return read_stimuli([tmp_path / "table.csv"], paths, **options)[1]

    return run


@pytest.fixture
def join_opinion_table(tmp_path):
    def run(opinion_table, table=TABLE, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_text(table)
        (tmp_path / "mos.csv").write_bytes(opinion_table.encode(encoding))
        stimuli = read_stimuli([tmp_path / "table.csv"], [tmp_path / "mos.csv"], **options)[1]
        return {each.row.get_number("t_mu_y"): each.opinion for each in stimuli}

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "opinion_table",
    [
        "stimulus,mos\ncafé.ply,4.5\n-b.ply,2\n",
        "sep=;\r\nViewing test; March\r\n\r\nStimulus;MOS;\r\ncafé.ply;4,5;\r\n;;\r\n-b.ply;2;\r\n",
        "File name\t MOS \rCAFÉ.PLY \t4.50\r'-b\t2e0",
        'mos, "stimulus"\n"4,5", C:\\work\\out\\café.ply\nmos,stimulus\n2,./-b.ply.gz\n3.25,Mean\n',
    ],
)
def test_an_opinion_table_reads_the_same_however_it_was_saved(
    join_opinion_table, opinion_table, encoding
):
    assert join_opinion_table(opinion_table, encoding=encoding) == {0.9: 4.5, 0.8: 2}


def test_a_workbook_is_read_from_the_worksheet_that_has_the_scores(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes", "none"])
    scores = workbook.create_sheet()
    for row in (["Stimulus", "MOS"], ["cafe\u0301", 4.5]):
        scores.append(row)
    workbook.save(tmp_path / "mos.xlsx")
    (tmp_path / "table.csv").write_text(TABLE)
    _, [stimulus] = read_stimuli([tmp_path / "table.csv"], [tmp_path / "mos.xlsx"])
    assert (stimulus.opinion, stimulus.content) == (4.5, "a")
    assert (stimulus.row.get_number("d1_psnr"), stimulus.row.get_number("pointpca2.score")) == (
        61,
        3,
    )


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/workbook.xml"])
def test_a_damaged_workbook_is_named(tmp_path, part):
    openpyxl.Workbook().save(tmp_path / "whole.xlsx")
    path = tmp_path / "cut.xlsx"
    with (
        zipfile.ZipFile(tmp_path / "whole.xlsx") as intact,
        zipfile.ZipFile(path, "w") as truncated,
    ):
        for name in intact.namelist():
            truncated.writestr(name, intact.read(name)[: -30 if name == part else None])
    with pytest.raises(InputError, match="cut.xlsx: not a readable workbook"):
        read_stimuli([path])


@pytest.mark.parametrize(
    ("text", "value"),
    [("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1 234,5", 1234.5), ("−0,5", -0.5), ("N/A", None)],
)
def test_parses_localised_numbers(text, value):
    assert Row("here", {"x": text}).get_number("x") == value


def test_an_opinion_with_three_decimals_is_not_ambiguous(join_opinion_table):
    assert join_opinion_table("stimulus;mos\ncafé;4,125") == {0.9: 4.125}


def test_a_no_break_space_in_a_name_matches_a_space(join_opinion_table):
    assert join_opinion_table("stimulus,mos\na\u00a0b,4", TABLE.replace("café", "a b")) == {0.9: 4}


def test_scales_map_to_one_to_five(join_opinion_table):
    assert join_opinion_table("stimulus,mos\ncafé,75", scales=[(0, 100)]) == {0.9: 4}
    assert join_opinion_table("stimulus,dmos\ncafé,75", scales=[(100, 0)]) == {0.9: 2}
    assert join_opinion_table("stimulus,mos,mos_min,mos_max\ncafé,5.5,1,10") == {0.9: 3}
    assert join_opinion_table("id,mean\ncafé,2", names=ColumnNames(["id"], ["mean"])) == {0.9: 2}


@pytest.mark.parametrize("scale", [(inf, 0), (0, inf), (3, 3)])
def test_a_scale_needs_two_finite_ends(join_opinion_table, scale):
    with pytest.raises(InputError, match="--scale"):
        join_opinion_table("stimulus,mos\ncafé,3", scales=[scale])


def test_a_sequence_is_one_stimulus_with_the_mean_of_its_frames(join_opinion_table):
    opinion_table = "stimulus,mos\nlow,2\nhigh,4"
    assert join_opinion_table(opinion_table, FRAMES) == {0.5: 2, 0.75: 4}
    assert join_opinion_table(opinion_table, FRAMES.replace("0.625", "")) == {0.5: 2}
    with pytest.raises(InputError, match="could be"):
        join_opinion_table(opinion_table, FRAMES.replace("\nhigh", "\nlow"))


def test_a_sequence_mean_leaves_out_lossless_frames(read_opinion_tables):
    header, *rows = FRAMES.splitlines()
    rows = map(",".join, zip(rows, ["60", "Infinity", "Infinity", "Infinity"], strict=True))
    table = "\n".join([f"{header},d1_psnr", *rows])
    stimuli = read_opinion_tables(table, {"mos.csv": "stimulus,mos\nlow,2\nhigh,4"})
    assert [each.row.get_number("d1_psnr") for each in stimuli] == [60, inf]


@pytest.mark.parametrize(
    "extension", ["las", "LAZ", "xyz.gz", "pts", "npy", "bin", "pcd.bin", "txt", "csv"]
)
def test_a_stimulus_matches_without_its_extension(join_opinion_table, extension):
    table = TABLE.replace("café.ply", f"café.{extension}")
    assert join_opinion_table("stimulus,mos\ncafé,4", table) == {0.9: 4}


def test_a_column_of_two_metrics_needs_the_name_of_one(read_opinion_tables):
    table = (
        "stimulus,reference,metric,t_mu_y,luminance\n"
        "a,r,pointpca2,0.9,\n"
        "a,r,pointssim,,0.7\n"
        "a,r,point-to-distribution,,1.5\n"
    )
    stimuli = read_opinion_tables(table, {"mos.csv": "stimulus,mos\na,4"})
    data = Dataset(METRICS["pointpca2"], stimuli)
    assert data.get_metric_column("pointssim.luminance") == [0.7]
    assert data.get_metric_column("point-to-distribution.luminance") == [1.5]
    with pytest.raises(InputError, match="choose pointssim.luminance or"):
        data.get_metric_column("luminance")


def test_a_sequence_that_a_stopped_batch_left_unfinished_is_left_out(join_opinion_table):
    header, *rows = FRAMES.splitlines()
    table = "\n".join([f"{header},frame_count", *(f"{row},2" for row in rows[:3])])
    assert join_opinion_table("stimulus,mos\nlow,2\nhigh,4", table) == {0.5: 2}
    custom_column = table.replace(",content,", ",object,")
    names = ColumnNames(content=["object"])
    assert join_opinion_table("stimulus,mos\nlow,2\nhigh,4", custom_column, names=names) == {0.5: 2}
    unnamed = table.replace("\nhigh,", "\nhigh/1.ply,")
    assert join_opinion_table("stimulus,mos\nlow,2\nhigh/1,4", unnamed) == {0.5: 2, 0.875: 4}


def test_two_viewing_tests_stay_apart_and_may_rate_the_same_cloud(read_opinion_tables):
    opinion_tables = {"one/mos.csv": "stimulus,mos\ncafé,4", "two/mos.csv": "stimulus,mos\ncafé,2"}
    first, second = read_opinion_tables(TABLE, opinion_tables)
    assert (first.opinion, second.opinion) == (4, 2) and first.data_set != second.data_set


def test_contents_come_from_the_named_column_or_not_at_all(read_opinion_tables):
    table = "stimulus,reference,object,t_mu_y\na,./x/1.ply,Vase,0.9\nb,x/1.PLY.gz,jug,0.8"
    opinion_tables = {"mos.csv": "stimulus,mos\na,4\nb,2"}
    assert [each.content for each in read_opinion_tables(table, opinion_tables)] == ["x/1", "x/1"]
    named = read_opinion_tables(table, opinion_tables, names=ColumnNames(content=["object"]))
    assert [each.content for each in named] == ["vase", "jug"]
    with pytest.raises(InputError, match="column named objekt"):
        read_opinion_tables(table, opinion_tables, names=ColumnNames(content=["objekt"]))


def test_equal_file_names_are_distinguished_by_directory_or_content(join_opinion_table):
    assert join_opinion_table(
        "stimulus,mos\ny/r1.ply,2\nx/r1.ply,4\nz/r1.ply,3", DUPLICATE_NAMES
    ) == {
        0.9: 4,
        0.8: 2,
    }
    assert join_opinion_table("stimulus,content,mos\nr1,B,2\nr1,a,4", DUPLICATE_NAMES) == {
        0.9: 4,
        0.8: 2,
    }


def test_rows_that_are_left_out_are_named(join_opinion_table, caplog):
    table = TABLE + "bad.ply,a.ply,bad.ply,,,cut short,,\n"
    assert join_opinion_table("stimulus,mos\ncafé,4\n-b,\nlost,3\nbad,1", table) == {0.9: 4}
    for name in ("'-b'", "'lost'", "'bad'", "line 4"):
        assert name in caplog.text


@pytest.mark.parametrize(
    ("opinion_table", "table", "expected_message"),
    [
        ("", TABLE, "no header"),
        ("stimulus,votes\ncafé,4", TABLE, "--mos-column"),
        ("stimulus,mos\ncafé,good", TABLE, "line 2: mos is 'good'"),
        ("stimulus,mos\ncafé,4,5", TABLE, "line 2: more cells"),
        ("stimulus,mos,\ncafé,4,5", TABLE, "line 2: .*comma"),
        ("stimulus,mos,mos\ncafé,4,5", TABLE, "two columns"),
        ("stimulus,mos\ncafé,80", TABLE, "--scale"),
        ("stimulus,dmos\ncafé,2", TABLE, "--scale"),
        ("stimulus,mos\ncafé,4\ncafé.ply,3", TABLE, "line 3: .* already rated"),
        ("stimulus,mos\nr1.ply,4", DUPLICATE_NAMES, "could be .*line 2 or .*line 3"),
        ("stimulus,mos\nother,4", TABLE, "no stimulus has both"),
        ("stimulus,mos\na,4", "stimulus,t_mu_y\na,1", "column named content"),
        ("stimulus,mos\na,4", "stimulus,t_mu_y,mean_t_R\na,1,0", "--metric"),
        ("stimulus,mos\ncafé,4", TABLE + TABLE.replace("0.9", "0.7"), "line 6: duplicates"),
    ],
)
def test_ambiguous_input_is_rejected_with_its_cause(
    join_opinion_table, opinion_table, table, expected_message
):
    with pytest.raises(InputError, match=expected_message):
        join_opinion_table(opinion_table, table)
