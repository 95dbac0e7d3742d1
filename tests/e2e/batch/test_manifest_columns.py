"""Manifest columns that set a row's parameters and sizes, and names outside ASCII."""

import codecs
import math
import unicodedata

import numpy as np
import pytest
from batch.files import read_csv, write_csv, write_frames, write_jobs
from support import clouds


@pytest.fixture
def job(tmp_path):
    return read_csv(write_jobs(tmp_path, 1))[0]


@pytest.fixture
def run_rows(batch, tmp_path):
    """Scores manifest rows with PSNR, and returns the process and the results."""

    def run(rows, *flags):
        write_csv(tmp_path / "jobs.csv", rows)
        return batch("--metric", "psnr", *flags), read_csv(tmp_path / "results.csv")

    return run


def test_a_row_sets_its_own_peak(run_rows, job):
    rows = [job | {"Peak": 1023}, job | {"psnr.peak": 511}, job]
    process, results = run_rows(rows, "--param", "psnr.peak=255")
    assert process.returncode == 0, process.stderr
    first, second, third = (float(row["d1_psnr"]) for row in results)
    assert first - third == pytest.approx(20 * math.log10(1023 / 255))
    assert second - third == pytest.approx(20 * math.log10(511 / 255))

    rows[0]["Peak"] = 2047
    assert "1 scored, 2 kept" in run_rows(rows, "--param", "psnr.peak=255")[0].stderr


def test_a_peak_is_read_as_the_spreadsheet_wrote_it(batch, job, tmp_path):
    text = "reference;distorted;peak;mos\nref0.ply;dec0.ply;1.023;3,5\n"
    (tmp_path / "jobs.csv").write_text(text)
    assert batch("--metric", "psnr").returncode == 0
    assert "peak: 1023 " in read_csv(tmp_path / "results.csv")[0]["parameters"]


@pytest.mark.parametrize(
    ("cells", "word"),
    [
        ({"peak": "large"}, "peak"),
        ({"peak": "NaN"}, "peak"),
        ({"normals": "gone.ply"}, "gone.ply"),
        ({"colour_bits": 40}, "40"),
    ],
)
def test_a_bad_setting_fails_its_row_alone(run_rows, job, cells, word):
    process, (bad, good) = run_rows([job | cells, job])
    assert process.returncode == 2 and word in bad["error"] and good["d1_psnr"]


def write_normals(path, cloud, axis):
    with_normals = np.zeros(len(cloud), clouds.POSITION + [(f"n{a}", "<f4") for a in "xyz"])
    for name in "xyz":
        with_normals[name] = cloud[name]
    with_normals[f"n{axis}"] = 1
    return clouds.write_ply(path, with_normals)


def test_normals_come_from_a_rows_file_or_the_flag(run_rows, pcqa, server, job, tmp_path):
    reference = clouds.make_sphere(420)
    shifted = reference.copy()
    shifted["x"] += 0.001
    clouds.write_ply(tmp_path / "dec0.ply", shifted)
    along, across = (write_normals(tmp_path / f"{a}.ply", reference, a) for a in "xz")
    rows = [job | {"normals": "x.ply"}, job]
    process, results = run_rows(rows, "--normals", across)
    assert process.returncode == 0, process.stderr
    assert [float(row["d2_mse"]) for row in results] == pytest.approx([1e-6, 0], rel=1e-2)

    flags = ["--metric", "psnr", "--normals", along, "--format", "csv", "--server", server.address]
    assert results[0]["d2_mse"] in pcqa("score", *job.values(), *flags, cwd=tmp_path).stdout

    write_normals(along, reference, "y")
    process, results = run_rows(rows, "--normals", across)
    assert "1 scored, 1 kept" in process.stderr and results[0]["d2_mse"] == "0"


def test_a_sequences_peak_is_marked_as_inferred(run_rows, tmp_path):
    write_frames(tmp_path, [1, 2])
    row = {"reference": "ref_%04d.ply", "distorted": "dec_%04d.ply", "frames": "1:2"}
    _, results = run_rows([row, row | {"peak": 63}])
    assert ["peak_source: inferred" in r["parameters"] for r in results] == [1, 1, 0, 0]


def test_geometry_and_attribute_bits(run_rows, job):
    parts = {"geometry_bits": 1000, "attribute_bits": 500}
    _, results = run_rows([job | parts, job | parts | {"bits": 1600}, job | {"geometry_bits": "x"}])
    sizes = [[row[name] for name in ("bits", *parts)] for row in results[:2]]
    assert sizes == [["1500", "1000", "500"], ["1600", "1000", "500"]]
    assert "geometry_bits" in results[2]["error"]


def test_a_heading_may_have_spaces_for_underscores(run_rows, job):
    _, [result] = run_rows([job | {"Geometry bits": 1000, "Attribute-Bits": 0}])
    assert (result["geometry_bits"], result["attribute_bits"], result["bits"]) == (
        "1000",
        "0",
        "1000",
    )


def test_a_column_without_a_heading_is_kept(batch, job, tmp_path):
    (tmp_path / "jobs.csv").write_text("reference,,distorted,\nref0.ply,gpcc,dec0.ply,\n")
    assert batch().returncode == 0
    [row] = read_csv(tmp_path / "results.csv")
    assert row["column_2"] == "gpcc" and "column_4" not in row


def test_names_match_in_either_normalisation_form(run_rows, job, tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    (tmp_path / composed).mkdir()
    (tmp_path / "dec0.ply").rename(tmp_path / composed / f"{decomposed}.ply")
    for name, counts in [(composed, "1 scored"), (decomposed, "0 scored, 1 kept")]:
        process, _ = run_rows([job | {"distorted": f"{name}/{name}.ply"}])
        assert process.returncode == 0 and counts in process.stderr


def test_only_results_outside_ascii_get_a_byte_order_mark(run_rows, job, tmp_path):
    for content, expected in [("dress", False), ("点云", True)]:
        assert run_rows([job | {"content": content}])[1][0]["content"] == content
        assert (tmp_path / "results.csv").read_bytes().startswith(codecs.BOM_UTF8) == expected


def test_a_frame_offset_applies_to_decodes_and_bitstreams(run_rows, tmp_path):
    write_frames(tmp_path, [1300])
    (tmp_path / "dec_1300.ply").rename(tmp_path / "dec_0000.ply")
    (tmp_path / "0.bin").write_bytes(bytes(10))
    row = {"reference": "ref_%04d.ply", "distorted": "dec_%04d.ply", "frames": "1300:1300"}
    _, [result] = run_rows([row | {"frame_offset": -1300, "bitstream": "%d.bin"}])
    assert (result["frame"], result["bits"], result["error"]) == ("1300", "80", "")


def test_the_columns_that_set_parameters_are_named(batch, tmp_path):
    jobs = read_csv(write_jobs(tmp_path, 1))
    write_csv(tmp_path / "jobs.csv", [jobs[0] | {"Sample": 300, "peak": 7, "notes": "a"}])
    assert "set parameters for their rows: sample\n" in batch().stderr
