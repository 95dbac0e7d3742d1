"""The sections on error maps and on the report."""

import csv
from pathlib import Path

from benchmark.clouds import Clouds
from benchmark.product import Server, time_command
from benchmark.registry import Table, section
from benchmark.tables import format_milliseconds

FORMAT_1_RESULTS = Path(__file__).parents[2] / "e2e/batch/results_version_1.csv"


@section("error-maps")
def measure_error_maps(clouds: Clouds) -> Table:
    """Error maps at rate 5, against a plain score"""
    yield ["Format", "Time", "Times a plain score", "File"]
    pair = clouds.get_rate_pair(5)
    with Server() as server:
        plain_seconds = server.time_score(pair)
        for extension in ("ply", "png", "html"):
            path = clouds.scratch_directory / f"map.{extension}"
            seconds = server.time_score(pair, "--error-map", path)
            size = f"{path.stat().st_size / 1e6:.1f} MB"
            yield [extension, format_milliseconds(seconds), f"{seconds / plain_seconds:.2f}", size]


def write_results(path: Path, row_count: int, frame_count: int) -> Path:
    """Synthetic results of two metrics, for two codecs at five rates."""
    with FORMAT_1_RESULTS.open(newline="") as file:
        templates = {row["metric"]: row for row in csv.DictReader(file)}
    encode_count = row_count // (frame_count * len(templates))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(templates["psnr"]))
        writer.writeheader()
        for index in range(encode_count * frame_count):
            encode, frame = divmod(index, frame_count)
            content, codec, rate = encode // 10, encode // 5 % 2, encode % 5
            quality = 1.5 + 0.7 * rate + 0.1 * codec + 0.01 * (frame % 17)
            cells = {"content": f"content{content}", "codec": f"codec{codec}", "rate": rate}
            cells |= {"frame": frame, "frame_count": frame_count, "bits": 1000 << rate}
            cells |= {"manifest_row": encode + 1, "manifest_rows": encode_count}
            psnrs = {f"{name}_psnr": 15 * quality for name in ("d1", "d2", "y", "cb", "cr")}
            writer.writerow(templates["pointpca2"] | cells | {"score": quality})
            writer.writerow(templates["psnr"] | cells | psnrs)
    return path


@section("report")
def measure_report(clouds: Clouds) -> Table:
    """The report's page, on 100,000 rows of results"""
    yield ["Frames in each encode", "Time"]
    for frame_count in (250, 1):
        results = write_results(clouds.scratch_directory / "many.csv", 100_000, frame_count)
        seconds = time_command("report", results, "--output", results.with_suffix(".html"))
        yield [str(frame_count), format_milliseconds(seconds)]
