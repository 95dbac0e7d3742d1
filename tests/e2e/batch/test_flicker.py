"""The flicker finding, in sequences and in batches."""

import json

import pytest
from batch.files import read_csv, write_csv
from support import clouds

PATTERNS = ["ref_%d.ply", "dec_%d.ply"]


def write_sequence(directory, reference_offsets, distorted_offsets):
    """Writes frames from 1 on, whose colours are raised by these numbers of levels."""
    for name, offsets in [("ref", reference_offsets), ("dec", distorted_offsets)]:
        for frame, offset in enumerate(offsets, start=1):
            cloud = clouds.make_sphere(500, seed=frame)
            for channel, _ in clouds.COLOUR:
                cloud[channel] += offset
            clouds.write_ply(directory / f"{name}_{frame}.ply", cloud)


@pytest.mark.parametrize(
    ("reference", "distorted", "expected"),
    [
        ([0, 0, 0], [0, 24, 0], [False, True, True]),
        ([0, 0, 0], [12, 13, 12], [False] * 3),
        ([0, 24, 0], [0, 24, 0], [False] * 3),
    ],
)
def test_only_jumps_that_the_reference_lacks_count(
    pcqa, server, tmp_path, reference, distorted, expected
):
    write_sequence(tmp_path, reference, distorted)
    flags = ["--frames", "1:3", "--format", "json", "--fail-on", "flicker"]
    process = pcqa("score", *PATTERNS, *flags, "--server", server.address, cwd=tmp_path)
    *frames, summary = map(json.loads, process.stdout.splitlines())

    def has_flicker(record):
        return any(finding["kind"] == "flicker" for finding in record["findings"])

    assert [has_flicker(frame["results"][0]) for frame in frames] == expected
    assert has_flicker(summary) == any(expected) == (process.returncode == 1)


@pytest.mark.parametrize("has_row_per_frame", [False, True])
def test_a_batch_updates_flicker_when_a_neighbour_changes(batch, tmp_path, has_row_per_frame):
    write_sequence(tmp_path, [0, 0, 0], [0, 24, 0])
    names = dict(zip(["reference", "distorted"], PATTERNS, strict=True))
    rows = [names | {"frames": "1:3"}]
    if has_row_per_frame:
        rows = [
            {k: v % n for k, v in names.items()} | {"content": "a", "frame": n} for n in (1, 2, 3)
        ]
    write_csv(tmp_path / "jobs.csv", rows)

    def find_flicker():
        return ["flicker" in row["findings"] for row in read_csv(tmp_path / "results.csv")]

    for counts in ("3 scored", "3 kept"):
        process = batch("--fail-on", "flicker")
        assert process.returncode == 1 and counts in process.stderr
        assert find_flicker() == [False, True, True]
    write_sequence(tmp_path, [0, 0, 0], [0, 0, 0])
    process = batch("--fail-on", "flicker")
    assert process.returncode == 0 and "1 scored" in process.stderr and not any(find_flicker())


@pytest.mark.parametrize(("frames", "has_colour"), [("1:2", False), ("1:1", True)])
def test_a_sequence_that_cannot_flicker_does_not_pass_the_gate(
    pcqa, server, batch, tmp_path, frames, has_colour
):
    for name in (pattern % frame for pattern in PATTERNS for frame in (1, 2)):
        clouds.write_ply(tmp_path / name, clouds.make_sphere(500, colour=has_colour))
    row = {"reference": PATTERNS[0], "distorted": PATTERNS[1], "frames": frames}
    write_csv(tmp_path / "jobs.csv", [row])
    command = ["score", *PATTERNS, "--frames", frames, "--server", server.address]
    for process in (pcqa(*command, "--fail-on=flicker", cwd=tmp_path), batch("--fail-on=flicker")):
        assert process.returncode == 2 and "flicker cannot test" in process.stderr
    assert batch("--fail-on=any").returncode == 0


def test_rows_that_repeat_a_frame_do_not_pass_the_gate(batch, tmp_path):
    write_sequence(tmp_path, [0], [0])
    row = {"reference": "ref_1.ply", "distorted": "dec_1.ply", "frame": 1}
    write_csv(tmp_path / "jobs.csv", [row, row])
    process = batch("--fail-on=flicker")
    assert process.returncode == 2 and "flicker cannot test" in process.stderr
