"""Bad files get one line and status 2. Pipes work like files."""

import gzip
import json
import os
import subprocess

import pytest
from support import clouds

SPHERE = clouds.make_sphere()


def make_ascii_ply(count, body, names=("x", "y", "z", "red", "green", "blue")):
    properties = "".join(f"property {'float' if len(n) == 1 else 'uchar'} {n}\n" for n in names)
    return f"ply\nformat ascii 1.0\nelement vertex {count}\n{properties}end_header\n{body}".encode()


ROW = "1 2 3 4 5 6\n"
INVALID_FILES = {
    "empty": (b"", "empty"),
    "not_a_cloud": (b"<html></html>\n", "not a"),
    "no_z": (make_ascii_ply(1, "1 2\n", "xy"), "z"),
    "fewer_data": (clouds.encode_ply(SPHERE)[:-100], "2000"),
    "short_row": (make_ascii_ply(2, "1 2 3\n" + ROW), "short"),
    "more_rows": (make_ascii_ply(1, ROW * 2), "more"),
    "word": (make_ascii_ply(1, "1 two 3 4 5 6\n"), "two"),
    "colour_range": (make_ascii_ply(1, "1 2 3 4 5 300\n"), "300"),
    "few_distinct": (make_ascii_ply(500, ROW * 500), "distinct"),
    "many_points": (clouds.encode_ply(SPHERE, declared_points=100_000_001), "limit"),
    "long_header": (b"ply\nformat ascii 1.0\n" + b"comment x\n" * 120_000, "header"),
}


@pytest.mark.parametrize("kind", INVALID_FILES)
def test_invalid_file_is_rejected_in_either_role(
    run_with_server, pair, tmp_path, assert_cli_error, kind
):
    data, cause = INVALID_FILES[kind]
    (tmp_path / "bad.ply").write_bytes(data)
    for files in [(pair[0], "bad.ply"), ("bad.ply", pair[1])]:
        process = run_with_server("score", *files, cwd=tmp_path)
        assert_cli_error(process, "bad.ply", cause)
        assert process.stdout == ""


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.ply", "No such file"), ("/", "directory"), ("/dev/zero", "not a")],
)
def test_path_that_is_not_a_cloud_file(run_with_server, pair, assert_cli_error, path, cause):
    for command in [("score", pair[0], path), ("score", path, pair[1]), ("info", path)]:
        assert_cli_error(run_with_server(*command), path, cause)


def test_a_file_that_fails_while_it_is_read_fails_alone(run_with_server, pair, assert_cli_error):
    process = run_with_server("score", *pair, "/proc/self/mem", pair[1], "--format", "json")
    assert_cli_error(process, "Input/output error")
    before, _, after = process.stdout.splitlines()
    assert before == after and "results" in after


def test_colour_in_only_one_cloud(run_with_server, pair, tmp_path, assert_cli_error):
    colourless = clouds.write_ply(tmp_path / "colourless.ply", clouds.make_sphere(colour=False))
    assert_cli_error(
        run_with_server("score", pair[0], colourless), "colourless.ply", "--geometry-only"
    )
    assert run_with_server("score", pair[0], colourless, "--geometry-only").stdout.startswith(
        "5.00"
    )


def test_a_file_over_the_size_limit_is_not_uploaded(
    run_with_server, pair, tmp_path, assert_cli_error
):
    huge = clouds.write_ply(tmp_path / "huge.ply", SPHERE)
    os.truncate(huge, 1 << 40)
    for flags in [[], ["--compress"]]:
        assert_cli_error(
            run_with_server("score", pair[0], huge, *flags, timeout=30), "huge.ply", "limit"
        )


def test_more_than_the_memory_budget(pcqa, start_server, pair, tmp_path, assert_cli_error):
    small = start_server("--memory-budget", "64MiB")
    huge = tmp_path / "huge.ply"
    huge.write_bytes(clouds.encode_ply(SPHERE, declared_points=50_000_000))
    os.truncate(huge, 50_000_000 * SPHERE.itemsize + 1000)
    for files in [(pair[0], huge), (huge, pair[1])]:
        assert_cli_error(pcqa("score", *files, "--server", small.address), "huge.ply", "memory")


def parse_results(process):
    assert process.returncode == 0, process.stderr
    return [json.loads(line)["results"] for line in process.stdout.splitlines()]


def test_pipes_give_the_result_of_files(run_with_server, pair, tmp_path):
    expected = parse_results(run_with_server("score", *pair, "--format", "json"))
    for name in ["-", "/dev/stdin"]:
        piped = {"input": pair[0].read_bytes(), "text": False}
        assert (
            parse_results(run_with_server("score", name, pair[1], "--format", "json", **piped))
            == expected
        )
    fifos = [tmp_path / "a", tmp_path / "b"]
    for fifo in fifos:
        os.mkfifo(fifo)
    with subprocess.Popen(["sh", "-c", 'sleep 0.1; cat "$0" >"$2"; cat "$1" >"$3"', *pair, *fifos]):
        assert parse_results(run_with_server("score", *fifos, "--format", "json")) == expected


def test_compression_changes_nothing(run_with_server, tmp_path):
    """The file spans several chunks, and its gzip copy must not be wrapped again."""
    plain = clouds.write_ply(tmp_path / "plain.ply", clouds.make_sphere(150_000))
    zipped = tmp_path / "zipped.ply"
    zipped.write_bytes(gzip.compress(plain.read_bytes(), 1))

    def get_summary(*arguments):
        info = json.loads(run_with_server("info", *arguments, "--format", "json").stdout)
        return [info[key] for key in ("points", "min", "max", "mean_rgb")]

    assert (
        get_summary(plain, "--compress") == get_summary(zipped, "--compress") == get_summary(plain)
    )
