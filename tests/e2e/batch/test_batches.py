"""`pcqa batch`: the manifest, the results, and how the work is spread."""

import csv
import operator
import os
import pty
import subprocess

import pytest
from batch.files import read_csv, run_in_background, write_csv, write_frames, write_jobs
from support import clouds, programs
from support.forwarder import Forwarder, run_service
from support.server import SHORT_TIMEOUT, wait_until


def test_results_keep_the_order_and_match_single_scores(batch, pcqa, server, tmp_path):
    jobs = read_csv(write_jobs(tmp_path, 30))
    process = batch()
    assert process.returncode == 0
    assert process.stdout == "" and process.stderr.count("\n") == 1 and "\033" not in process.stderr
    rows = read_csv(tmp_path / "results.csv")
    assert [row["distorted"] for row in rows] == [job["distorted"] for job in jobs]

    flags = ["--format", "csv", "--server", server.address]
    alone = pcqa("score", *jobs[7].values(), *flags, cwd=tmp_path).stdout
    assert next(csv.DictReader(alone.splitlines())).items() <= rows[7].items()


def test_a_manifest_as_a_spreadsheet_saves_it(batch, tmp_path):
    write_frames(tmp_path / "clouds", [1, 2])
    for name, size in {"1.bin": 100, "2.bin": 150}.items():
        (tmp_path / name).write_bytes(bytes(size))
    (tmp_path / "jobs.csv").write_text(
        "\ufeffMay's test;;;;;;\r\n\r\n"
        "Codec;Reference ;DISTORTED;Frames;Bits;Bitstream;Score\r\n"
        "a;clouds/ref_%04d.ply;clouds/dec_%04d.ply;1:2;;%d.bin;3,25\r\n"
        ";;;;;;\r\n"
        "b;clouds/ref_%04d.ply;clouds/dec_%04d.ply;2-2;;2.bin;-1\r\n"
        "c;clouds\\ref_0001.ply;clouds\\dec_0001.ply;;12.345;;\r\n",
        encoding="utf-8",
    )
    process = batch()
    assert process.returncode == 0, process.stderr
    columns = ["Codec", "frame", "bits", "manifest_Score", "reference_points"]
    assert [[row[name] for name in columns] for row in read_csv(tmp_path / "results.csv")] == [
        ["a", "1", "2000", "3.25", "400"],
        ["a", "2", "2000", "3.25", "400"],
        ["b", "2", "1200", "-1", "400"],
        ["c", "", "12345", "", "400"],
    ]


def test_bad_jobs_are_recorded_and_the_rest_go_on(batch, tmp_path):
    good = read_csv(write_jobs(tmp_path, 1))[0]
    (tmp_path / "junk.ply").write_text("junk")
    errors = [
        ({"reference": "junk.ply"}, "junk.ply"),
        ({"reference": "absent.ply"}, "absent.ply"),
        ({"distorted": "junk.ply"}, "junk.ply"),
        ({"distorted": "absent.ply"}, "absent.ply"),
        ({"distorted": ""}, "line 6: distorted is empty"),
        ({"bits": "many"}, 'line 7: bits is "many"'),
        ({"bitstream": "absent.bin"}, "absent.bin"),
        ({"reference": "r%d.ply", "distorted": "d%d.ply", "frames": "5"}, "first and the last"),
    ]
    write_csv(tmp_path / "jobs.csv", [good | change for change, _ in errors] + [good])
    process = batch()
    assert process.returncode == 2 and "1 scored, 0 kept from before, 8 failed" in process.stderr
    *failed, last = read_csv(tmp_path / "results.csv")
    for row, (_, message) in zip(failed, errors, strict=True):
        assert message in row["error"] and not row["score"]
    assert last["score"] and not last["error"]


def test_a_bad_reference_fails_alone_whatever_its_name(batch, tmp_path):
    good = read_csv(write_jobs(tmp_path, 1))[0]
    names = ["a\tb.ply", "\x1b.ply", "/".join(["é" * 100] * 8) + "/junk.ply"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("junk")
    write_csv(tmp_path / "jobs.csv", [good | {"reference": name} for name in names] + [good])
    assert "1 scored, 0 kept from before, 3 failed" in batch().stderr


def test_a_row_with_too_many_cells_fails_alone(batch, tmp_path):
    write_jobs(tmp_path, 1)
    (tmp_path / "jobs.csv").write_text(
        "reference,distorted,notes\nref0.ply,dec0.ply,blurry, dark\nref0.ply,dec0.ply,fine\n"
    )
    assert batch().returncode == 2
    bad, good = read_csv(tmp_path / "results.csv")
    assert "line 2: 4 cells under 3 headings" in bad["error"] and not bad["score"]
    assert good["score"]


@pytest.mark.parametrize(
    ("last_row", "failed"),
    [("Total,,,2400", 0), (',SUM:,,"2,400.0"', 0), ("b,,,2400", 1), ("Total,ref0.ply,,2400", 1)],
)
def test_a_totals_row_is_no_job_but_a_forgotten_name_is(batch, tmp_path, last_row, failed):
    write_jobs(tmp_path, 1)
    rows = ["codec,reference,distorted,bits", "a,ref0.ply,dec0.ply,2400", last_row]
    (tmp_path / "jobs.csv").write_text("\n".join(rows))
    assert f"1 scored, 0 kept from before, {failed} failed" in batch().stderr


def test_a_sequence_keeps_its_stimulus(batch, tmp_path):
    write_frames(tmp_path, [1, 2])
    row = {"reference": "ref_%04d.ply", "distorted": "dec_%04d.ply", "frames": "1:2"}
    write_csv(tmp_path / "jobs.csv", [row | {"stimulus": "clip 7"}])
    assert batch().returncode == 0
    assert [row["stimulus"] for row in read_csv(tmp_path / "results.csv")] == ["clip 7"] * 2


def test_the_gate_counts_saved_results_too(batch, tmp_path):
    write_jobs(tmp_path, 5)
    assert batch("--fail-below", 5).returncode == 1
    worst = min(read_csv(tmp_path / "results.csv"), key=lambda row: float(row["score"]))
    process = batch("--fail-below", float(worst["score"]) + 1e-9)
    assert (
        process.returncode == 1
        and worst["distorted"] in process.stderr
        and "0 scored" in process.stderr
    )
    assert batch("--fail-below", worst["score"]).returncode == 0


def test_clouds_without_colour_get_their_own_model(batch, tmp_path):
    coloured = read_csv(write_jobs(tmp_path, 1))[0]
    clouds.write_ply(tmp_path / "bare.ply", clouds.make_sphere(420, colour=False))
    write_csv(tmp_path / "jobs.csv", [coloured, dict.fromkeys(coloured, "bare.ply")])
    assert batch().returncode == 0
    assert ["geometry" in row["model"] for row in read_csv(tmp_path / "results.csv")] == [0, 1]


def test_jobs_with_one_reference_share_a_stream(batch, start_server, tmp_path):
    write_jobs(tmp_path, 18, references=3)
    server = start_server()
    assert batch(address=server.address).returncode == 0
    assert server.read_metric("pcqa_stage_duration_seconds_count", stage="reference") == 3


def test_every_replica_gets_work(batch, start_server, tmp_path):
    write_jobs(tmp_path, 120, references=1)
    replicas = [start_server("--threads", 1) for _ in range(3)]
    address = "ipv4:" + ",".join(replica.address for replica in replicas)

    def read_point_counts():
        return [replica.read_metric("pcqa_points_total") for replica in replicas]

    def does_batch_use_every_replica():
        counts_before = read_point_counts()
        assert batch("--overwrite", address=address).returncode == 0
        return all(map(operator.gt, read_point_counts(), counts_before))

    # A run rightly avoids a replica whose handshake is slow, as it may be on a loaded machine.
    wait_until(does_batch_use_every_replica)


def test_a_terminal_gets_a_progress_bar(server, tmp_path):
    manifest = write_jobs(tmp_path, 4)
    screen, terminal = pty.openpty()
    args = ["batch", manifest, "--output", tmp_path / "results.csv", "--server", server.address]
    with run_in_background(*args, stderr=terminal) as process:
        assert process.wait(60) == 0
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "#] 4/4, 0:00:00 left" in shown


def test_a_failed_metric_leaves_the_others_row(batch, tmp_path):
    write_jobs(tmp_path, 1)
    clouds.write_ply(tmp_path / "dec0.ply", clouds.make_sphere(420)[:30])
    process = batch("--metric", "pointpca2,psnr")
    assert process.returncode == 2 and "dec0.ply: pointpca2 failed" in process.stderr
    failed, psnr = read_csv(tmp_path / "results.csv")
    assert failed["error"] and not psnr["error"] and psnr["d1_psnr"]


def test_streams_may_open_more_files_than_the_soft_limit(server, tmp_path):
    jobs = write_jobs(tmp_path, 64, references=8)
    command = ["prlimit", "--nofile=16:", programs.BIN / "pcqa", "batch", jobs, "--streams=8"]
    command += ["--output", tmp_path / "results.csv", "--server", server.address]
    process = subprocess.run(
        command, env=programs.make_environment(), capture_output=True, text=True, timeout=120
    )
    assert process.returncode == 0 and "64 scored" in process.stderr, process.stderr


def test_a_job_that_times_out_is_recorded_and_the_rest_go_on(batch, stub, tmp_path):
    write_jobs(tmp_path, 3, references=1)
    with run_service(Forwarder(stub, {"dec1.ply"})) as address:
        process = batch("--timeout", SHORT_TIMEOUT, address=address)
    assert process.returncode == 3 and "dec1.ply" in process.stderr
    rows = read_csv(tmp_path / "results.csv")
    assert [bool(row["score"]) for row in rows] == [True, False, True]
    assert "--timeout" in rows[1]["error"]
    assert "1 scored, 2 kept" in batch().stderr


def test_a_frame_that_times_out_while_its_peak_is_read_fails_alone(batch, stub, tmp_path):
    write_frames(tmp_path, [1, 3])
    write_frames(tmp_path, [2], points=1600)
    sequence = {"reference": "ref_%04d.ply", "distorted": "dec_%04d.ply", "frames": "1:3"}
    write_csv(tmp_path / "jobs.csv", [sequence])
    # Only Inspect sends the whole path as the file's name.
    with run_service(Forwarder(stub, {str(tmp_path / "ref_0002.ply")})) as address:
        process = batch("--metric=psnr", "--timeout", SHORT_TIMEOUT, address=address)
    assert process.returncode == 3 and "2 scored, 0 kept from before, 1 failed" in process.stderr
    rows = read_csv(tmp_path / "results.csv")
    assert rows[1]["error"].startswith("ref_0002.ply: ") and "--timeout" in rows[1]["error"]
    # That frame raises the sequence's peak.
    assert "3 scored, 0 kept" in batch("--metric=psnr").stderr
