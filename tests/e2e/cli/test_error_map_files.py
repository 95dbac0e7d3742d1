"""Where `--error-map` writes, and where it does not."""

import resource
import shutil

import pytest

PNG = b"\x89PNG"


@pytest.fixture
def score(run_with_server, pair, tmp_path):
    """Scores files of `tmp_path`, which holds ref.ply, a.ply and sub/a.ply."""
    (tmp_path / "sub").mkdir()
    for source, name in [(pair[0], "ref.ply"), (pair[1], "a.ply"), (pair[0], "sub/a.ply")]:
        shutil.copy(source, tmp_path / name)
    return lambda *arguments: run_with_server("score", "ref.ply", *arguments, cwd=tmp_path)


def test_the_name_chooses_the_format(score, tmp_path):
    for name, start in [("map.ply", b"ply\n"), ("map.PNG", PNG), ("map.html", b"<!")]:
        assert score("a.ply", "--error-map", name).stdout == score("a.ply").stdout
        assert (tmp_path / name).read_bytes().startswith(start)
    score("a.ply", "--error-map", "one.ply", "--error-map-predictor", "t_mu_y")
    assert (tmp_path / "one.ply").read_bytes() != (tmp_path / "map.ply").read_bytes()


def test_a_directory_gets_a_map_for_each_good_cloud(score, tmp_path):
    score("a.ply", "gone.ply", "sub/a.ply", "ref.ply", "--error-map", "new/maps")
    maps = {path.name: path.read_bytes() for path in (tmp_path / "new/maps").iterdir()}
    assert sorted(maps) == ["a_error_1.ply", "a_error_3.ply", "ref_error.ply"]
    assert maps["a_error_1.ply"] != maps["a_error_3.ply"] == maps["ref_error.ply"]
    score("a.ply", "--error-map", "sub", "--error-map-format", "png")
    assert (tmp_path / "sub/a_error.png").read_bytes().startswith(PNG)


def test_inputs_are_never_overwritten(score, tmp_path, pair, assert_cli_error):
    (tmp_path / "link.ply").symlink_to("ref.ply")
    (tmp_path / "a_error.ply").hardlink_to(tmp_path / "a.ply")
    for path in ["a.ply", "sub/../ref.ply", "link.ply", "."]:
        assert_cli_error(score("a.ply", "--error-map", path), "overwrite")
    assert (tmp_path / "a.ply").read_bytes() == pair[1].read_bytes()


def test_a_map_replaces_an_older_map_but_no_other_cloud(score, tmp_path, pair, assert_cli_error):
    assert_cli_error(score("--error-map", "a.ply", "sub/a.ply"), "a.ply", "not an error map")
    assert (tmp_path / "a.ply").read_bytes() == pair[1].read_bytes()
    maps = set()
    for distorted in ["a.ply", "sub/a.ply"]:
        assert score(distorted, "--error-map", "map.ply").returncode == 0
        maps.add((tmp_path / "map.ply").read_bytes())
    assert len(maps) == 2


def test_a_failure_keeps_the_old_map(score, tmp_path):
    (tmp_path / "map.ply").write_text("old")
    (tmp_path / "bad.ply").write_text("junk")
    assert score("bad.ply", "--error-map", "map.ply").returncode == 2
    assert (tmp_path / "map.ply").read_text() == "old" and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--error-map", ""], "needs a name"),
        (["--error-map", "map.jpg"], ".png"),
        (["--error-map", "gone/map.ply"], "gone"),
        (["a.ply", "--error-map", "map.ply"], "directory"),
        (["--error-map", "map.ply", "--error-map-format", "png"], "contradicts"),
        (["--error-map", "map.ply", "--error-map-predictor", "absent"], "absent"),
        (["--error-map-predictor", "t_mu_y"], "--error-map"),
    ],
)
def test_bad_usage(score, assert_cli_error, flags, word):
    assert_cli_error(score("a.ply", *flags), word)


def test_a_full_disk_costs_the_map_but_not_the_score(score, tmp_path, assert_cli_error):
    (tmp_path / "map.ply").symlink_to("/dev/full")
    process = score("a.ply", "--error-map", "map.ply")
    assert_cli_error(process, "map.ply", "No space left")
    assert process.stdout == score("a.ply").stdout


def test_a_failed_write_to_a_regular_file_keeps_the_score(run_with_server, pair, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    # The command inherits Python's disposition of SIGXFSZ, so its write fails with EFBIG.
    options = {"preexec_fn": limit_file_size, "restore_signals": False}
    process = run_with_server("score", *pair, "--error-map", tmp_path / "map.ply", **options)
    assert process.returncode == 2 and "File too large" in process.stderr
    assert process.stdout == run_with_server("score", *pair).stdout
    assert not list(tmp_path.iterdir())


def test_the_up_axis_turns_the_picture(score, tmp_path):
    pictures = set()
    for axis in ["y", "z", "-z"]:
        assert score("a.ply", "--error-map", "map.png", "--up-axis", axis).returncode == 0
        pictures.add((tmp_path / "map.png").read_bytes())
    assert len(pictures) == 3
