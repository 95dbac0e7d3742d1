"""How the built-in models behave on whole clouds."""

from dataclasses import replace

import numpy as np
import pytest
from pcqa_train import ply
from pcqa_train.builtin import distortions
from pcqa_train.builtin.distortions import Cloud
from scipy.spatial.transform import Rotation
from support import programs

BOTH_METRICS = ("--metric", "pointpca2", "--metric", "pointpca")
ROTATION = Rotation.from_rotvec([0.3, 0.5, -0.4])
# Training drew its amounts at random, or used powers of two, so it saw none of these levels.
LADDERS = {
    "geometry_noise": (distortions.add_geometry_noise, 0.0625, 8, True),
    "colour_noise": (distortions.add_colour_noise, 1, 7, False),
    "downsampling": (
        lambda cloud, n, random: distortions.downsample(cloud, n - 1, random),
        2,
        6,
        False,
    ),
    "quantisation": (distortions.quantise_geometry, 0.375, 6, True),
    "colour_quantisation": (distortions.quantise_colour, 2, 6, False),
}


def measure_largest_increase(compute_scores, reference, ladder, *flags):
    apply, first, count, is_length = LADDERS[ladder]
    amounts = first * 2.0 ** np.arange(count) * (reference.estimate_spacing() if is_length else 1)
    random = np.random.default_rng(7)
    ladder_scores = compute_scores(
        [reference, *(apply(reference, each, random) for each in amounts)], *flags
    )
    assert ladder_scores[-1] < ladder_scores[0] - 0.5
    return np.diff(ladder_scores).max()


def make_grid(*sides):
    positions = np.indices(sides).reshape(3, -1).T.astype(float)
    return Cloud(positions, 128 + 100 * np.sin(positions[:, :1] / [3, 5, 7]))


@pytest.fixture
def longdress(real_data):
    """The reference, then its G-PCC ladder from the lowest rate."""
    names = ["longdress", *(f"longdress_gpcc_r{rate}" for rate in range(1, 7))]
    return [real_data(f"clouds/{name}.ply") for name in names]


@pytest.mark.parametrize("channels", [(), ("--geometry-only",), ("--colour-only",)])
def test_a_perfect_copy_scores_exactly_five(score_clouds, synthetic_cloud, channels):
    grey = replace(synthetic_cloud, colours=synthetic_cloud.colours[:, [1, 1, 1]])
    plane, line = make_grid(40, 40, 1), make_grid(300, 1, 1)
    for cloud in (
        grey,
        plane,
        line,
        distortions.transform_cloud(plane, 0.01, ROTATION),
        distortions.transform_cloud(line, 0.01, ROTATION),
    ):
        shuffled = Cloud(cloud.positions[::-1], cloud.colours[::-1])
        for result in score_clouds([cloud, shuffled], *BOTH_METRICS, *channels):
            assert (result["score"], result["low"], result["high"]) == (5, 5, 5)
            assert result["findings"] == []


def test_the_breakdown_attributes_loss_only_to_the_distorted_attribute(
    score_clouds, synthetic_cloud
):
    noisy = distortions.add_colour_noise(synthetic_cloud, 30, np.random.default_rng(0))
    for result in score_clouds([synthetic_cloud, noisy], *BOTH_METRICS):
        contributions = {each["name"]: each["contribution"] for each in result["predictors"]}
        assert 5 + sum(contributions.values()) == pytest.approx(result["score"], abs=1e-6)
        assert result["low"] < result["score"] < min(result["high"], 4.5)
        assert sum(abs(value) for name, value in contributions.items() if "g_" in name[:7]) < 0.05


def test_a_pair_outside_the_training_range_gets_a_finding(score_clouds, synthetic_cloud):
    plane = make_grid(60, 60, 1)
    [unusual] = score_clouds(
        [plane, distortions.add_geometry_noise(plane, 0.3, np.random.default_rng(0))]
    )
    [usual] = score_clouds(
        [synthetic_cloud, distortions.quantise_geometry(synthetic_cloud, 2, None)]
    )
    assert [finding["kind"] for finding in unusual["findings"]] == ["outside_training"]
    assert usual["findings"] == []


@pytest.mark.parametrize("ladder", LADDERS)
def test_more_damage_to_a_synthetic_cloud_never_scores_clearly_higher(
    compute_scores, synthetic_cloud, ladder
):
    assert measure_largest_increase(compute_scores, synthetic_cloud, ladder) <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize("ladder", LADDERS)
@pytest.mark.parametrize("name", ["longdress", "guanyin", "office", "lion"])
def test_more_damage_to_a_real_cloud_never_scores_clearly_higher(
    compute_scores, real_data, name, ladder
):
    assert (
        measure_largest_increase(
            compute_scores, Cloud.read(real_data(f"clouds/{name}.ply")), ladder
        )
        <= 0.1
    )


@pytest.mark.parametrize("real", [False, True])
def test_noise_of_one_colour_level_is_as_good_as_invisible(
    compute_scores, synthetic_cloud, real_data, real
):
    cloud = Cloud.read(real_data("clouds/longdress.ply")) if real else synthetic_cloud
    noise = np.random.default_rng(0).choice([-1, 1], cloud.colours.shape)
    assert (
        min(compute_scores([cloud, replace(cloud, colours=cloud.colours + noise)], *BOTH_METRICS))
        > 4.5
    )


def test_the_longdress_ladder_spans_the_scale(score_clouds, longdress, real_data):
    rated_worst = real_data("clouds/longdress_mpccd_raht_r2.ply")
    *ladder, worst = score_clouds([*longdress, rated_worst])
    ladder_scores = [result["score"] for result in ladder]
    assert ladder_scores[0] < 1.5 < 4 < ladder_scores[-1]
    assert np.diff(ladder_scores).min() > 0
    assert worst["score"] < 1.6
    sampled = score_clouds(longdress, "--sample", 32768)
    assert [result["score"] for result in sampled] == pytest.approx(ladder_scores, abs=0.05)


@pytest.mark.slow
def test_pointpca_rises_along_the_longdress_ladder_in_any_unit(
    compute_scores, longdress, transform_files
):
    ladder_scores = compute_scores(longdress, "--metric", "pointpca")
    assert np.diff(ladder_scores).min() > 0
    in_metres = transform_files(longdress, lambda positions: positions * 0.0018)
    assert compute_scores(in_metres, "--metric", "pointpca") == pytest.approx(
        ladder_scores, abs=0.25
    )


@pytest.mark.parametrize(
    ("transform", "tolerance"),
    [
        pytest.param(lambda xyz: xyz * 0.0018, 0.06, id="metres"),
        pytest.param(lambda xyz: xyz * 0.0018 + [448251.3, 5411932.7, 35.2], 0.06, id="utm"),
        pytest.param(ROTATION.apply, 0.15, id="rotated"),
    ],
)
@pytest.mark.parametrize(
    "rates",
    [pytest.param([3], id="r3"), pytest.param(range(1, 7), id="all", marks=pytest.mark.slow)],
)
def test_score_is_invariant_to_unit_position_and_orientation(
    compute_scores, longdress, transform_files, transform, tolerance, rates
):
    paths = [longdress[rate] for rate in (0, *rates)]
    assert compute_scores(transform_files(paths, transform)) == pytest.approx(
        compute_scores(paths), abs=tolerance
    )


def test_generated_scans_are_still_those_that_training_saw(tmp_path):
    process = programs.run("pcqa-example", tmp_path, "--points", 30000, "--float", "--variant", 4)
    assert process.returncode == 0, process.stderr
    positions, _ = ply.read(tmp_path / "reference.ply")
    assert positions[15000] == pytest.approx([0.0642448, 0.7719520, -0.2024034], abs=1e-6)
