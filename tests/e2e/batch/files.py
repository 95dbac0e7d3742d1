"""Manifests, results and frames for the tests of sequences, batches and reports."""

import csv
import os
import subprocess
from contextlib import contextmanager

from support import clouds, programs


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_frames(directory, frames, noise=0.2, name="dec", points=400):
    """Writes ref_NNNN.ply, and NAME_NNNN.ply with noise."""
    for frame in frames:
        reference = clouds.make_sphere(points, seed=frame)
        clouds.write_ply(directory / f"ref_{frame:04}.ply", reference)
        clouds.write_ply(directory / f"{name}_{frame:04}.ply", clouds.add_noise(reference, noise))


def write_jobs(directory, count, references=3):
    """Writes jobs.csv with `count` different jobs, whose references take turns."""
    originals = [clouds.make_sphere(420, seed=i) for i in range(references)]
    for i, original in enumerate(originals):
        clouds.write_ply(directory / f"ref{i}.ply", original)
    rows = []
    for job in range(count):
        distorted = clouds.add_noise(originals[job % references], 0.05 + job % 7 / 20, seed=job)
        clouds.write_ply(directory / f"dec{job}.ply", distorted)
        rows.append({"reference": f"ref{job % references}.ply", "distorted": f"dec{job}.ply"})
    return write_csv(directory / "jobs.csv", rows)


def count_saved_rows(results):
    return max(0, results.read_bytes().count(b"\n") - 1) if results.exists() else 0


@contextmanager
def run_in_background(*args, **options):
    """A `pcqa` command in the background, killed on the way out."""
    command = [programs.BIN / "pcqa", *map(str, args)]
    options = {"stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(command, env=programs.make_environment(), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def replace_with_pipe(path):
    """A batch that opens `path` blocks until the returned function writes the file's contents."""
    contents = path.read_bytes()
    path.unlink()
    os.mkfifo(path)
    return lambda: path.write_bytes(contents)
