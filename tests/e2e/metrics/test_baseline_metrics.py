"""The baseline metrics reach sequences, batches and reports through their descriptors alone."""

import csv
import json

import pytest
from support import clouds

PRIMARY_PREDICTORS = {
    "pcqm": "pcqm",
    "pointssim": "luminance",
    "angular": "mean_similarity",
    "point-to-distribution": "joint",
    "psnr": "yuv_psnr",
}
FLAGS = [*(f"--metric={metric}" for metric in PRIMARY_PREDICTORS), "--radius-ratio=0.1"]


def assert_success(process):
    assert process.returncode == 0, process.stderr
    return process


def test_a_codec_with_half_the_bits_has_a_bd_rate_of_minus_fifty_percent(pcqa, server, tmp_path):
    reference = clouds.make_sphere()
    clouds.write_ply(tmp_path / "reference.ply", reference)
    rows = ["reference,distorted,content,codec,rate,bits"]
    for rate, noise in enumerate([0.8, 0.4, 0.2, 0.1]):
        clouds.write_ply(tmp_path / f"r{rate}.ply", clouds.add_noise(reference, noise))
        for codec, bits in [("anchor", 2000 << rate), ("better", 1000 << rate)]:
            rows.append(f"reference.ply,r{rate}.ply,sphere,{codec},r{rate},{bits}")
    (tmp_path / "jobs.csv").write_text("\n".join(rows))
    batch = ["batch", "jobs.csv", "--output", "results.csv", "--server", server.address]
    assert_success(pcqa(*batch, *FLAGS, cwd=tmp_path))
    report = ["report", "results.csv", "--anchor", "anchor", "--output", "table.csv"]
    assert_success(pcqa(*report, cwd=tmp_path))

    table = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    bd_rates = {row["measure"]: row["bd_rate"] for row in table if row["content"] == "sphere"}
    for metric, predictor in PRIMARY_PREDICTORS.items():
        bd_rate = bd_rates.get(f"{metric}.{predictor}") or bd_rates[predictor]
        assert float(bd_rate) == pytest.approx(-50, abs=0.01), metric


def test_a_sequence_summary_has_each_primary_predictor(pcqa, server, tmp_path):
    for frame in range(2):
        reference = clouds.make_sphere(seed=frame)
        clouds.write_ply(tmp_path / f"reference{frame}.ply", reference)
        clouds.write_ply(tmp_path / f"distorted{frame}.ply", clouds.add_noise(reference))
    command = ["score", "reference%d.ply", "distorted%d.ply", "--frames", "0:1", "--format", "json"]
    process = assert_success(pcqa(*command, *FLAGS, "--server", server.address, cwd=tmp_path))
    summary = json.loads(process.stdout.splitlines()[-1])["summary"]
    pooled = {(entry["metric"], entry["name"]) for entry in summary}
    assert pooled >= set(PRIMARY_PREDICTORS.items())
