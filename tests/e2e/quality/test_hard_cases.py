"""Pairs on which a model's score alone is wrong, scored under default settings."""

import gzip
from dataclasses import replace

import numpy as np
import pytest
from pcqa_train import ply
from pcqa_train.builtin import distortions
from pcqa_train.builtin.buildings import generate_building
from pcqa_train.builtin.distortions import Cloud
from scipy.spatial.transform import Rotation

ROTATION = Rotation.from_rotvec([0.3, 0.5, -0.4])


def select_points(cloud, mask):
    return Cloud(cloud.positions[mask], cloud.colours[mask])


def get_kinds(result):
    return [finding["kind"] for finding in result["findings"]]


@pytest.mark.slow
def test_local_damage_to_longdress_is_named_and_located(score_clouds, real_data):
    path = real_data("clouds/longdress.ply")
    cloud = Cloud.read(path)
    positions, colours = cloud.positions, cloud.colours
    depth = positions[:, 1].max() - positions[:, 1]
    nose = positions[np.where(abs(depth - 80) < 5, positions[:, 2], -np.inf).argmax()]
    face = np.linalg.norm(positions - nose, axis=1, keepdims=True) < 35
    head = depth[:, None] < 140
    random = np.random.default_rng(0)
    strays = random.uniform(positions.min(axis=0), positions.max(axis=0), (1500, 3))
    cases = [
        (Cloud(positions, np.where(face, [0, 255, 0], colours)), "wrong_colours", 4.2),
        (select_points(cloud, ~face[:, 0]), "missing_region", 4.2),
        (
            Cloud(positions, np.where(head, colours[head[:, 0]].mean(axis=0), colours)),
            "wrong_colours",
            4,
        ),
        (
            Cloud(np.where(head, np.round(positions / 16) * 16, positions), colours),
            "local_damage",
            4,
        ),
        (
            Cloud(np.vstack([positions, strays]), np.vstack([colours, colours[:1500]])),
            "stray_points",
            4.5,
        ),
    ]
    results = score_clouds([path, *(distorted for distorted, _, _ in cases)])
    for result, (_, kind, max_score) in zip(results, cases, strict=True):
        assert get_kinds(result) == [kind]
        assert result["score"] <= max_score
        assert "within" in result["findings"][0]["message"]
        assert "low" not in result


@pytest.mark.slow
def test_invisible_error_and_extra_points_cost_little_on_guanyin(compute_scores, real_data):
    cloud = Cloud.read(real_data("clouds/guanyin.ply"))
    random = np.random.default_rng(0)
    flat = replace(cloud, colours=np.full_like(cloud.colours, 150))
    assert compute_scores([flat, distortions.add_colour_noise(flat, 0.5, random)])[0] >= 4.7
    draws = random.random(len(cloud.positions))
    quarter, sixteenth = select_points(cloud, draws < 1 / 4), select_points(cloud, draws < 1 / 16)
    with_extra_points, with_missing_points = compute_scores([quarter, cloud, sixteenth])
    assert with_extra_points >= with_missing_points + 1


def test_the_first_model_still_gives_its_released_scores(compute_scores, real_data):
    names = ["longdress", *(f"longdress_gpcc_r{rate}" for rate in range(1, 6))]
    paths = [real_data(f"clouds/{name}.ply") for name in names]
    assert compute_scores(paths, "--model", "pointpca2-v1") == pytest.approx(
        [1.27, 1.38, 2.29, 3.30, 3.82], abs=0.005
    )


@pytest.mark.parametrize("has_lattice", [True, False])
def test_exact_planes_score_alike_when_axis_aligned_and_oblique(compute_scores, has_lattice):
    """Training saw neither this building nor these steps."""
    aligned = generate_building(100, has_lattice, side=110)
    oblique = distortions.transform_cloud(aligned, 1, ROTATION)
    aligned_scores, oblique_scores = (
        compute_scores(
            [cloud, *(distortions.quantise_geometry(cloud, step, None) for step in (1.3, 2.3, 3.4))]
        )
        for cloud in (aligned, oblique)
    )
    assert oblique_scores == pytest.approx(aligned_scores, abs=0.25)


def test_a_reference_point_at_the_origin_does_not_change_the_scores_of_a_utm_scan(
    score_clouds, synthetic_cloud, tmp_path
):
    def write_in_utm(name, cloud, origin_count):
        positions = cloud.positions * 0.01 + [448251.3, 5411932.7, 35.2]
        padding = np.zeros((origin_count, 3))
        colours = np.vstack([cloud.colours, padding]).round().astype(np.uint8)
        return ply.write(tmp_path / name, np.vstack([positions, padding]), colours, "double")

    quantised = distortions.quantise_geometry(synthetic_cloud, 2, None)
    distorted = write_in_utm("distorted.ply", quantised, 0)
    flags = ("--metric", "pointpca2", "--metric", "pointpca")
    expected, actual = (
        score_clouds([write_in_utm("reference.ply", synthetic_cloud, count), distorted], *flags)
        for count in (0, 1)
    )
    for without_outlier, with_outlier in zip(expected, actual, strict=True):
        assert with_outlier["score"] == pytest.approx(without_outlier["score"], abs=0.1)
        assert "far_outliers" in get_kinds(with_outlier)


def test_a_tiny_unit_does_not_change_the_score(compute_scores, synthetic_cloud):
    noisy = distortions.add_geometry_noise(synthetic_cloud, 0.5, np.random.default_rng(0))
    pair = [synthetic_cloud, noisy]
    scaled = [distortions.transform_cloud(cloud, 1e-8) for cloud in pair]
    assert compute_scores(scaled) == pytest.approx(compute_scores(pair), abs=0.06)


def test_a_lidar_frame_with_zeroed_reflectance_fails_and_a_quantised_one_passes(
    score_clouds, real_data, tmp_path
):
    path = real_data("cases/real/Ford_02_vox1mm-0100.ply.gz")
    with gzip.open(path, "rt") as file:
        header, body = file.read().split("end_header")
    rows = np.loadtxt(body.splitlines())
    steps = np.array([2, 2, 2, 16, 1, 1, 1])
    variants = {"zeroed.ply": rows * [1, 1, 1, 0, 1, 1, 1], "quantised.ply": rows // steps * steps}
    for name, values in variants.items():
        np.savetxt(tmp_path / name, values, "%d", header=header + "end_header", comments="")
    zeroed, quantised = score_clouds([path, *(tmp_path / name for name in variants)])
    assert zeroed["score"] < 3
    assert get_kinds(zeroed) == ["wrong_reflectance"]
    assert not [each for each in quantised["adjustments"] if each["contribution"] < 0]
