"""`pcqa compare`, and gates in a batch."""

import pytest
from batch.files import read_csv, write_csv, write_frames


@pytest.fixture(scope="module")
def directory(pcqa, server, tmp_path_factory):
    """Holds two runs of one encode: old.csv, and new.csv with a worse frame."""
    path = tmp_path_factory.mktemp("runs")
    for run in ("old", "new"):
        write_frames(path / run, [1, 2])
    write_frames(path / "new", [2], noise=0.4)
    for run in ("old", "new"):
        row = {"content": "sphere", "codec": "a", "rate": "r1", "bits": 1000, "frames": "1:2"}
        names = {"reference": f"{run}/ref_%04d.ply", "distorted": f"{run}/dec_%04d.ply"}
        manifest = write_csv(path / f"{run}_jobs.csv", [row | names])
        flags = ["--metric", "pointpca2,psnr", "--server", server.address]
        assert pcqa("batch", manifest, "-o", path / f"{run}.csv", *flags).returncode == 0
    return path


@pytest.fixture
def compare_edited(pcqa, directory, tmp_path):
    """Compares old.csv, after `edit(rows)`, with itself."""

    def run(edit, *flags):
        edited = write_csv(tmp_path / "edited.csv", edit(read_csv(directory / "old.csv")))
        return pcqa("compare", edited, directory / "old.csv", *flags)

    return run


def set_cells(**cells):
    return lambda rows: [row | cells for row in rows]


def add_parameter(item):
    return lambda rows: [row | {"parameters": f"{row['parameters']} | {item}"} for row in rows]


def test_a_regression_names_the_frame_and_the_values(pcqa, directory):
    assert pcqa("compare", "old.csv", "old.csv", cwd=directory).returncode == 0
    process = pcqa("compare", "new.csv", "old.csv", cwd=directory)
    old, new = (float(read_csv(directory / name)[3]["d1_psnr"]) for name in ("old.csv", "new.csv"))
    assert process.returncode == 1 and "frame 1" not in process.stderr
    assert f"new/dec_0002.ply (frame 2): d1_psnr fell from {old:.7g} to {new:.7g}" in process.stderr
    assert "pointpca2 fell" in process.stderr

    only_d1 = ["compare", "new.csv", "old.csv", "--measure", "d1_psnr", "--tolerance"]
    assert pcqa(*only_d1, f"d1_psnr={old - new + 0.01}", cwd=directory).returncode == 0
    assert pcqa(*only_d1, f"d1_psnr={old - new - 0.01}", cwd=directory).returncode == 1
    improvement = ["compare", "old.csv", "new.csv", "--measure", "score,d1_psnr"]
    assert pcqa(*improvement, cwd=directory).returncode == 0


def test_more_bits_and_new_findings_are_regressions(compare_edited):
    process = compare_edited(set_cells(bits=1015))
    assert process.returncode == 1 and process.stderr.count("bits rose from 1000 to 1015") == 1
    assert compare_edited(set_cells(bits=1015), "--tolerance", "bits=2%").returncode == 0
    assert compare_edited(set_cells(bits=900)).returncode == 0
    process = compare_edited(set_cells(findings="flicker"))
    assert process.returncode == 1 and "flicker is new" in process.stderr


def test_a_measure_that_is_better_when_lower_must_not_rise(pcqa, directory, tmp_path):
    row = read_csv(directory / "old.csv")[1] | {"measures": "d1_mse: lower, geometry, 0, , MSE"}
    low, high = (write_csv(tmp_path / f"{n}.csv", [row | {"d1_mse": n}]) for n in (1, 2))
    assert [pcqa("compare", *files).returncode for files in [(low, high), (high, low)]] == [0, 1]


@pytest.mark.parametrize(
    ("edit", "flags", "message"),
    [
        (lambda rows: rows[:2], [], "no pointpca2 row"),
        (set_cells(codec="other"), [], "no pointpca2 row"),
        (set_cells(error="truncated"), [], "the job failed"),
        (set_cells(y_psnr=""), [], "no y_psnr"),
        (set_cells(model_digest="other"), [], "baseline's is from"),
        (set_cells(rules_version=99), [], "rules version 99"),
        (set_cells(parameters="peak: 7"), [], "peak = 7"),
        (add_parameter("mse_space: rgb"), [], "mse_space = rgb, but its default"),
        (set_cells(parameters=""), [], "peak = its default"),
        (lambda rows: [*rows, rows[0] | {"rate": "r2", "error": "timeout"}], [], "the job failed"),
        (set_cells(), ["--measure", "d9_psnr"], "d9_psnr"),
        (set_cells(), ["--tolerance", "d1_psnr=-1"], "--tolerance"),
    ],
)
def test_what_cannot_be_compared_is_an_error(compare_edited, edit, flags, message):
    process = compare_edited(edit, *flags)
    assert process.returncode == 2 and message in process.stderr


def test_a_batch_tests_requirements_on_kept_frames_too(batch, directory, tmp_path):
    names = {"reference": "new/ref_%04d.ply", "distorted": "new/dec_%04d.ply"}
    write_csv(
        tmp_path / "jobs.csv", [{k: directory / v for k, v in names.items()} | {"frames": "1:2"}]
    )
    good = read_csv(directory / "new.csv")[1]["d1_psnr"]
    for counts in ("2 scored", "2 kept"):
        process = batch("--metric", "psnr", "--require", f"d1_psnr>={good}")
        assert process.returncode == 1 and counts in process.stderr
        assert "(frame 2): d1_psnr is" in process.stderr and "frame 1" not in process.stderr
