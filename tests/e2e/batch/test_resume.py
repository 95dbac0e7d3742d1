"""A batch resumes where it stopped, and overwrites nothing that is not its own."""

import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from batch.files import (
    count_saved_rows,
    read_csv,
    replace_with_pipe,
    run_in_background,
    write_csv,
    write_frames,
    write_jobs,
)
from support import clouds, programs
from support.models import write_model
from support.server import wait_until


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results.csv"


@pytest.mark.parametrize("jobs", [150, pytest.param(1000, marks=pytest.mark.slow)])
def test_killed_at_random_moments(batch, server, tmp_path, results, jobs):
    manifest = write_jobs(tmp_path, jobs, references=jobs // 10)
    # Each 30 consecutive jobs alternate between three references.
    write_csv(
        manifest, sorted(read_csv(manifest), key=lambda job: int(job["reference"][3:-4]) // 3)
    )
    assert batch(output="unbroken.csv").returncode == 0

    # A run blocks at a reference that is a pipe, so it cannot finish before the test kills it.
    blocked = {path: path.read_bytes() for path in tmp_path.glob("ref*.ply")}
    for path in blocked:
        replace_with_pipe(path)

    generator = random.Random(1)
    saved = [0]
    while saved[-1] < jobs:
        for index in range(3 * (saved[-1] // 30 + 2)):
            if (path := tmp_path / f"ref{index}.ply") in blocked:
                path.unlink()
                path.write_bytes(blocked.pop(path))
        with run_in_background(
            "batch", manifest, "--output", results, "--server", server.address
        ) as run:
            # One kill in three comes during start-up, and the others once more rows are saved.
            target_count = 0 if len(saved) % 3 == 0 else saved[-1] + generator.randint(1, 30)
            while count_saved_rows(results) < target_count and run.poll() is None:
                time.sleep(0.002)
            time.sleep(generator.uniform(0, 0.05 if target_count == 0 else 0.005))
        assert run.returncode in (0, -signal.SIGKILL)
        saved.append(count_saved_rows(results))
    assert saved == sorted(saved) and len(set(saved)) > 3

    assert f"0 scored, {jobs} kept" in batch().stderr
    assert results.read_bytes() == (tmp_path / "unbroken.csv").read_bytes()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("tail", [b"", b'"half a', bytes(100)])
def test_an_incomplete_last_row_is_rescored(batch, tmp_path, results, tail):
    write_jobs(tmp_path, 3)
    batch()
    complete = results.read_bytes()
    results.write_bytes(complete[:-300] + tail)
    assert "1 scored, 2 kept" in batch().stderr
    assert results.read_bytes() == complete


def test_only_what_changed_is_rescored(batch, tmp_path, results):
    jobs = read_csv(write_jobs(tmp_path, 6))
    batch()
    (tmp_path / "dec0.ply").touch()
    assert "0 scored" in batch().stderr

    changed = tmp_path / "dec0.ply"
    before = changed.stat()
    changed.write_bytes((tmp_path / "ref0.ply").read_bytes())
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1 scored" in batch().stderr and read_csv(results)[0]["score"] == "5"

    clouds.write_ply(tmp_path / "ref1.ply", clouds.make_sphere(430))
    assert "2 scored" in batch().stderr

    write_csv(tmp_path / "jobs.csv", [job | {"mos": "3"} for job in jobs[:0:-1]])
    assert "0 scored, 5 kept" in batch().stderr
    rows = read_csv(results)
    assert (rows[0]["distorted"], rows[0]["mos"]) == ("dec5.ply", "3")

    write_csv(results, [rows[0] | {"score": "4.5"}, *rows[1:]])
    assert "1 scored" in batch().stderr and read_csv(results) == rows

    assert "5 scored" in batch("--geometry-only").stderr


def test_a_sequence_keeps_one_peak_when_a_frame_grows(batch, tmp_path, results):
    write_frames(tmp_path, [1, 2])
    sequence = {"reference": "ref_%04d.ply", "distorted": "dec_%04d.ply", "frames": "1:2"}
    write_csv(tmp_path / "jobs.csv", [sequence])
    metrics = ["--metric", "psnr", "--metric", "pointpca2"]

    def read_psnr_parameters():
        return {row["parameters"] for row in read_csv(results) if row["metric"] == "psnr"}

    assert batch(*metrics).returncode == 0
    [before] = read_psnr_parameters()
    results.write_bytes(results.read_bytes()[:-5])
    assert "1 scored, 1 kept" in batch(*metrics).stderr
    assert [row["metric"] for row in read_csv(results)] == ["psnr", "pointpca2"] * 2

    write_frames(tmp_path, [2], points=1600)
    assert "2 scored" in batch(*metrics).stderr
    [after] = read_psnr_parameters()
    assert after != before


def test_a_model_that_changes_midway_is_never_mixed_in(batch, start_server, tmp_path, results):
    manifest = write_jobs(tmp_path, 2, references=2)
    unblock_second_job = replace_with_pipe(tmp_path / "ref1.ply")
    write_model(tmp_path / "models", b"1")
    server = start_server("--models", tmp_path / "models")
    flags = ["--server", server.address, "--model", "mine", "--streams", 1]
    with run_in_background("batch", manifest, "--output", results, *flags) as run:
        wait_until(lambda: count_saved_rows(results))
        server.stop(signal.SIGKILL)
        write_model(tmp_path / "models", b"2")
        server.start()
        unblock_second_job()
        assert run.wait(60) == 3 and "not the one that this run began with" in run.stderr.read()
    [first] = {row["model_digest"] for row in read_csv(results)}

    (tmp_path / "ref1.ply").unlink()
    write_jobs(tmp_path, 2, references=2)
    assert "2 scored" in batch("--model", "mine", address=server.address).stderr
    [second] = {row["model_digest"] for row in read_csv(results)}
    assert second != first


def test_a_second_run_on_the_same_file_is_refused(batch, server, tmp_path, results):
    manifest = write_jobs(tmp_path, 2, references=2)
    unblock_second_job = replace_with_pipe(tmp_path / "ref1.ply")
    with run_in_background(
        "batch", manifest, "--output", results, "--server", server.address
    ) as first:
        wait_until(lambda: count_saved_rows(results))
        second = batch("--overwrite")
        assert second.returncode == 2 and "another pcqa batch" in second.stderr
        unblock_second_job()
        assert first.wait(60) == 0
    assert count_saved_rows(results) == 2


def make_cell_editor(**cells):
    return lambda results: write_csv(results, [row | cells for row in read_csv(results)])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda results: results.write_text("my only copy"), "does not hold the results"),
        (lambda results: results.write_text("reference,score\na,4\n"), "does not hold"),
        (make_cell_editor(manifest="other.csv"), "another manifest"),
        (make_cell_editor(distorted="other.ply"), "none of its results"),
        (make_cell_editor(notes="blurry"), '"notes"'),
        (lambda results: write_csv(results, [*read_csv(results), {"stimulus": "Mean"}]), "line 4"),
        (make_cell_editor(pcqa_results="2"), "newer release"),
    ],
)
def test_another_file_is_not_overwritten_without_the_flag(batch, tmp_path, results, change, reason):
    write_jobs(tmp_path, 2)
    batch()
    own = results.read_bytes()
    change(results)
    other = results.read_bytes()
    process = batch()
    assert process.returncode == 2 and reason in process.stderr
    assert results.read_bytes() == other
    assert batch("--overwrite").returncode == 0
    assert results.read_bytes() == own


@pytest.mark.parametrize("name", ["jobs.csv", "dec1.ply"])
def test_an_input_is_never_overwritten(batch, tmp_path, name):
    write_jobs(tmp_path, 2)
    before = (tmp_path / name).read_bytes()
    assert batch("--overwrite", output=name).returncode == 2
    assert (tmp_path / name).read_bytes() == before


def test_errors_cost_no_saved_result(batch, tmp_path, results):
    write_jobs(tmp_path, 2)
    assert batch("--model", "mistyped").returncode == 2 and not results.exists()
    batch()
    saved = results.read_bytes()
    assert batch("--model", "mistyped").returncode == 2
    assert batch("--connect-timeout", 0.1, address=f"unix:{tmp_path}/no").returncode == 3
    for cloud in tmp_path.glob("*.ply"):
        cloud.unlink()
    assert batch().returncode == 2
    assert results.read_bytes() == saved


def test_a_file_that_changes_before_its_upload_is_rescored_once_restored(
    batch, server, tmp_path, results
):
    jobs = read_csv(write_jobs(tmp_path, 2, references=2))
    batch()
    expected = results.read_bytes()
    # Its saved row makes the next run hash dec1.ply first. The pipe then holds the upload back.
    write_csv(results, [row | {"score": "1"} for row in read_csv(results)])
    os.mkfifo(tmp_path / "pipe.ply")
    manifest = write_csv(tmp_path / "jobs.csv", [jobs[0] | {"distorted": "pipe.ply"}, jobs[1]])
    original = (tmp_path / "dec1.ply").read_bytes()
    flags = ["--output", results, "--server", server.address, "--streams", 1]
    with run_in_background("batch", manifest, *flags) as run:
        with (tmp_path / "pipe.ply").open("wb") as pipe:
            (tmp_path / "dec1.ply").write_bytes((tmp_path / "ref1.ply").read_bytes())
            pipe.write((tmp_path / "dec0.ply").read_bytes())
        assert run.wait(60) == 0
    assert read_csv(results)[1]["score"] == "5"

    (tmp_path / "dec1.ply").write_bytes(original)
    write_csv(manifest, jobs)
    batch()
    assert results.read_bytes() == expected


def test_saved_results_survive_a_run_in_which_every_job_fails(batch, tmp_path, results):
    jobs = read_csv(write_jobs(tmp_path, 2))
    batch()
    saved = results.read_bytes()
    write_csv(tmp_path / "jobs.csv", [job | {"k": "many"} for job in jobs])
    process = batch()
    assert process.returncode == 2 and "every job failed" in process.stderr
    assert results.read_bytes() == saved


def restore_released_batch(directory, metric, row_count):
    """Sets up a batch of two jobs, with the first `row_count` rows that release 0.1.0 wrote."""
    stored = read_csv(Path(__file__).with_name(f"resume_version_1_{metric}.csv"))
    jobs = [{name: row[name] for name in ("reference", "distorted")} for row in stored]
    for name in {name for job in jobs for name in job.values()}:
        shutil.copy(programs.ROOT / "tests/data/golden" / name, directory)
    write_csv(directory / "jobs.csv", jobs)
    write_csv(directory / "results.csv", stored[:row_count])
    return stored


@pytest.mark.parametrize(("metric", "row_count"), [("pointpca2", 2), ("psnr", 2), ("psnr", 1)])
def test_results_of_the_first_release_are_kept(batch, tmp_path, results, metric, row_count):
    stored = restore_released_batch(tmp_path, metric, row_count)
    assert f"{2 - row_count} scored, {row_count} kept" in batch("--metric", metric).stderr
    assert stored[0].items() <= read_csv(results)[0].items()


def test_scores_from_two_versions_of_the_rules_are_never_mixed(batch, tmp_path, results):
    restore_released_batch(tmp_path, "pointpca2", 1)
    process = batch()
    assert "scoring rules" in process.stderr and "2 scored, 0 kept" in process.stderr
    [(model, rules_version)] = {(row["model"], row["rules_version"]) for row in read_csv(results)}
    assert model == "pointpca2-v1" and rules_version


def test_scores_that_cannot_be_computed_again_are_backed_up(batch, tmp_path, results):
    for name in ("results.csv.bak", "results.csv.2.bak"):
        restore_released_batch(tmp_path, "pointpca2", 1)
        stored = results.read_bytes()
        assert name in batch().stderr
        assert (tmp_path / name).read_bytes() == stored != results.read_bytes()
    assert ".bak" not in batch("--geometry-only").stderr

    restore_released_batch(tmp_path, "pointpca2", 2)
    assert ".bak" not in batch().stderr
    assert "results.csv.3.bak" in batch("--metric", "pointpca2,psnr").stderr
    assert len(list(tmp_path.glob("*.bak"))) == 3


@pytest.mark.parametrize("name", ["d1_mse", "PCQM"])
def test_a_copied_column_whose_name_a_later_release_uses_is_kept(batch, tmp_path, results, name):
    stored = restore_released_batch(tmp_path, "pointpca2", 2)
    write_csv(tmp_path / "jobs.csv", [job | {name: 7} for job in read_csv(tmp_path / "jobs.csv")])
    items = [list(row.items()) for row in stored]
    index = list(stored[0]).index("content")
    write_csv(results, [dict([*row[:index], (name, 7), *row[index:]]) for row in items])
    assert "0 scored, 2 kept" in batch().stderr
    assert [row[f"manifest_{name}"] for row in read_csv(results)] == ["7", "7"]


@pytest.mark.parametrize(
    ("metric", "gate"),
    [("pointpca2", "--fail-on=local_damage"), ("psnr", "--require=yuv_psnr>=1")],
)
def test_a_gate_does_not_pass_results_that_predate_it(batch, tmp_path, metric, gate):
    restore_released_batch(tmp_path, metric, 2)
    process = batch("--metric", metric, gate)
    assert process.returncode == 2 and "another --output" in process.stderr
