"""`pcqa score` on numbered frames and on directories."""

import csv
import gzip
import json
import signal
import statistics
import subprocess

import numpy as np
import pytest
from batch.files import run_in_background, write_frames
from support import clouds
from support.server import wait_until

PATTERNS = ["ref_%04d.ply", "dec_%04d.ply"]


@pytest.fixture
def score(pcqa, server, tmp_path):
    return lambda *args: pcqa("score", *args, "--server", server.address, cwd=tmp_path)


def parse_json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_each_frame_is_followed_by_the_pooled_statistics(score, tmp_path):
    write_frames(tmp_path, range(8, 15))
    write_frames(tmp_path, [11], noise=0.6)
    process = score(*PATTERNS, "--frames", "8:14", "--format", "json")
    assert process.returncode == 0, process.stderr
    *frames, last = parse_json_lines(process)
    assert [frame["distorted"] for frame in frames] == [f"dec_{n:04}.ply" for n in range(8, 15)]
    assert [frames[3]] == parse_json_lines(
        score("ref_0011.ply", "dec_0011.ply", "--format", "json")
    )

    scores = [frame["results"][0]["score"] for frame in frames]
    assert last["summary"] == [
        {
            "metric": "pointpca2",
            "name": "score",
            "mean": pytest.approx(statistics.mean(scores)),
            "harmonic_mean": pytest.approx(statistics.harmonic_mean(scores)),
            "minimum": min(scores),
            "percentile_5": pytest.approx(np.percentile(scores, 5)),
            "worst_frame": "11",
        }
    ]
    assert f"{statistics.mean(scores):.3f}" in score(*PATTERNS, "--frames", "8:14").stdout
    table = score(*PATTERNS, "--frames", "8:14", "--format", "csv").stdout.splitlines()
    assert [float(row["score"]) for row in csv.DictReader(table)] == scores

    gate = (min(scores) + statistics.mean(scores)) / 2
    process = score(*PATTERNS, "--frames", "8:14", "--fail-below", gate)
    assert process.returncode == 1 and "dec_0011.ply" in process.stderr
    assert score(*PATTERNS, "--frames", "8:14", "--fail-below", min(scores)).returncode == 0


@pytest.mark.parametrize("name", ["ref_0002.ply", "dec_0002.ply"])
@pytest.mark.parametrize("damage", [lambda p: p.unlink(), lambda p: p.write_text("ply\n")])
def test_a_bad_frame_is_named_and_leaves_no_mean(score, tmp_path, name, damage):
    write_frames(tmp_path, [1, 2, 3])
    damage(tmp_path / name)
    process = score(*PATTERNS, "--frames", "1:3", "--format", "json")
    assert process.returncode == 2 and name in process.stderr
    assert ["results" in line for line in parse_json_lines(process)] == [True, False, True]


def test_a_lost_server_costs_no_answered_frame(start_server, tmp_path):
    frames = 2000
    write_frames(tmp_path, [0], points=1000)
    for name in ("ref", "dec"):
        for frame in range(1, frames):
            (tmp_path / f"{name}_{frame:04}.ply").symlink_to(f"{name}_0000.ply")
    server = start_server("--threads", 1)
    flags = ["--frames", f"0:{frames - 1}", "--format", "csv", "--reconnect-timeout", 0.2]
    command = ["score", *PATTERNS, *flags, "--server", server.address]
    with run_in_background(*command, cwd=tmp_path, stdout=subprocess.PIPE) as run:
        wait_until(lambda: server.read_metric("pcqa_points_total") > 40_000)
        server.stop(signal.SIGKILL)
        table, errors = run.communicate(timeout=60)
    assert run.returncode == 3 and "no mean" in errors
    rows = list(csv.DictReader(table.splitlines()))
    assert len(rows) == frames and any(row["score"] for row in rows) and rows[-1]["error"]


def test_directories_are_matched_by_name(score, tmp_path):
    for frame in (9, 10):
        cloud = clouds.make_sphere(400, seed=frame)
        clouds.write_ply(tmp_path / "a" / f"f{frame}.ply", cloud)
        copy = clouds.write_ply(tmp_path / "b" / f"f{frame}.PLY.gz", cloud)
        copy.write_bytes(gzip.compress(copy.read_bytes()))
    (tmp_path / "b" / "encoder.log").touch()
    (tmp_path / "b" / "._f9.ply").touch()
    *frames, last = parse_json_lines(score("a", "b", "--format", "json"))
    assert [frame["distorted"] for frame in frames] == ["b/f9.PLY.gz", "b/f10.PLY.gz"]
    assert last["summary"][0]["minimum"] == 5

    clouds.write_ply(tmp_path / "a" / "f8.ply", cloud)
    clouds.write_ply(tmp_path / "b" / "f11.ply", cloud)
    process = score("a", "b")
    assert process.returncode == 2 and "mean" not in process.stdout
    assert "frame f8 is missing from b" in process.stderr
    assert "frame f11 is missing from a" in process.stderr


def test_all_frames_get_the_largest_peak(score, tmp_path):
    write_frames(tmp_path, [1, 3])
    write_frames(tmp_path, [2], points=1600)
    flags = ["--metric", "psnr", "--format", "json"]

    def get_peaks(*args):
        frames = [line for line in parse_json_lines(score(*args, *flags)) if "results" in line]
        return [float(frame["results"][0]["parameters"]["peak"]) for frame in frames]

    largest = get_peaks("ref_0002.ply", "dec_0002.ply")
    assert get_peaks("ref_0001.ply", "dec_0001.ply") < largest
    assert get_peaks(*PATTERNS, "--frames", "1:3") == largest * 3
    assert get_peaks(*PATTERNS, "--frames", "1:3", "--peak", "7") == [7] * 3


def test_frames_with_and_without_colour_are_not_pooled(score, tmp_path):
    write_frames(tmp_path, [1])
    for name in ("ref_0002.ply", "dec_0002.ply"):
        clouds.write_ply(tmp_path / name, clouds.make_sphere(400, colour=False))
    process = score(*PATTERNS, "--frames", "1:2")
    assert process.returncode == 2 and "--geometry-only" in process.stderr
    assert score(*PATTERNS, "--frames", "1:2", "--geometry-only").returncode == 0


def test_several_sequences_each_get_a_summary_and_error_maps(score, tmp_path):
    write_frames(tmp_path, [1, 2])
    write_frames(tmp_path, [1, 2], noise=0.6, name="low")
    flags = ["--frames", "1:2", "--format", "json", "--error-map", "maps"]
    *_, good, bad = parse_json_lines(score(*PATTERNS, "low_%04d.ply", *flags))
    assert bad["distorted"] == "low_%04d.ply"
    assert bad["summary"][0]["mean"] < good["summary"][0]["mean"]
    assert len({path.read_bytes() for path in (tmp_path / "maps").iterdir()}) == 4


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (PATTERNS, "needs its frames"),
        ([*PATTERNS, "--frames", "3:1"], "the first and the last"),
        ([*PATTERNS, "--frames", "0:99999999"], "limit"),
        (["ref_0001.ply", PATTERNS[1], "--frames", "1:2"], "needs a %d"),
    ],
)
def test_bad_usage(score, args, message):
    process = score(*args)
    assert process.returncode == 2 and message in process.stderr


def test_a_lossless_frame_is_left_out_of_the_mean_and_counted(score, tmp_path):
    write_frames(tmp_path, [1, 2])
    write_frames(tmp_path, [3], noise=0)
    command = [*PATTERNS, "--frames", "1:3", "--metric", "psnr"]
    *frames, last = parse_json_lines(score(*command, "--format", "json"))
    values = [
        p["value"] for f in frames for p in f["results"][0]["predictors"] if p["name"] == "y_psnr"
    ]
    [entry] = [entry for entry in last["summary"] if entry["name"] == "y_psnr"]
    assert entry["mean"] == pytest.approx(statistics.mean(values[:2]))
    assert entry["lossless_frames"] == 1
    assert "leaves out the lossless frames, 1 of 3" in score(*command).stdout


def test_a_failed_metric_leaves_the_others_mean(score, tmp_path):
    write_frames(tmp_path, [1, 2])
    clouds.write_ply(tmp_path / "dec_0002.ply", clouds.make_sphere(400, seed=2)[:30])
    process = score(*PATTERNS, "--frames", "1:2", "--metric", "pointpca2,psnr", "--format", "json")
    assert process.returncode == 2 and "no mean of pointpca2" in process.stderr
    assert {entry["metric"] for entry in parse_json_lines(process)[-1]["summary"]} == {"psnr"}


@pytest.mark.parametrize(
    ("reference", "distorted", "offset"),
    [
        ("x_{}.ply", "x_{}.ply.bin.ply", None),
        ("x_{}.ply", "x_{}_rec.ply", None),
        ("x_{}_n.ply", "x_{}.ply", None),
        ("caf\u00e9_{}.ply", "cafe\u0301_{}.ply", None),
        ("x_vox10_{}.ply", "out{:04}_r3.ply", -9),
        ("x_{}.ply", "x_{}.ply", 1),
    ],
)
def test_frames_match_despite_suffixes_and_offsets(score, tmp_path, reference, distorted, offset):
    for frame in (9, 10, 11):
        cloud = clouds.make_sphere(100, seed=frame)
        clouds.write_ply(tmp_path / "a" / reference.format(frame), cloud)
        clouds.write_ply(tmp_path / "b" / distorted.format(frame + (offset or 0)), cloud)
        (tmp_path / "b" / f"x_{frame}.bin").write_bytes(b"a bitstream")
    (tmp_path / "b" / "log.txt").touch()
    flags = [] if offset is None else ["--frame-offset", offset]
    process = score("a", "b", "--metric", "psnr", "--format", "json", *flags)
    assert process.returncode == 0, process.stderr
    last = parse_json_lines(process)[-1]
    assert last["frames"] == 3 and last["summary"][0]["minimum"] == "Infinity"


def test_unrelated_names_are_not_matched_by_guess(score, tmp_path):
    clouds.write_ply(tmp_path / "a" / "x_1.ply", clouds.make_sphere(100))
    clouds.write_ply(tmp_path / "b" / "x_10.ply", clouds.make_sphere(100))
    process = score("a", "b")
    assert process.returncode == 2 and "frame offset" in process.stderr


def test_a_directory_of_lidar_frames_takes_the_input_format(score, pcqa, server, tmp_path):
    cloud = clouds.make_sphere(400)
    columns = [cloud[axis] for axis in "xyz"] + [np.full(400, 7), np.zeros(400)]
    for directory in (tmp_path / "a", tmp_path / "b"):
        directory.mkdir()
        np.stack(columns, axis=1).astype("<f4").tofile(directory / "0.bin")
        (directory / "calibration.txt").touch()
    flags = ["--input-format", "nuscenes", "--format", "json"]
    frame, summary = parse_json_lines(score("a", "b", "--metric", "psnr", *flags))
    assert frame["distorted_counts"]["points"] == 400 and summary["frames"] == 1
    info = pcqa("info", tmp_path / "a/0.bin", *flags, "--server", server.address)
    assert json.loads(info.stdout)["mean_reflectance"] == 7
