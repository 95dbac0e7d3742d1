"""The time to decode each input format, relative to PLY, and LAZ relative to laspy."""

import gzip
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import laspy  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

from benchmark.clouds import Clouds
from benchmark.processes import BIN
from benchmark.product import Server, time_command
from benchmark.registry import Table, section
from benchmark.tables import format_milliseconds

POINT_COUNTS = [1_000_000, 10_000_000]
TEXT_BLOCK_ROWS = 100_000


class Survey:
    """A terrain scan in lines, with centimetre coordinates, colour and intensity."""

    def __init__(self, count: int, directory: Path) -> None:
        random = np.random.default_rng(1)
        index = np.arange(count)
        grid = [index % 1000 * 100, index // 1000 * 100, np.sin(index / 300) * 2000]
        self.centimetres = np.column_stack(grid).astype("i4") + random.integers(
            0, 30, (count, 3), "i4"
        )
        self.positions = self.centimetres * 0.01
        ramps = np.column_stack([index // period % 200 for period in (50, 70, 90)]).astype("u1")
        self.colours = ramps + random.integers(0, 20, (count, 3), "u1")
        self.intensity = random.integers(0, 4000, count, "u2")
        self.directory = directory

    def make_ply_header(self, encoding: str, rows: NDArray[Any]) -> bytes:
        names = rows.dtype.names or ()
        properties = "".join(f"property {rows.dtype[name].name} {name}\n" for name in names)
        count = len(self.positions)
        return (
            f"ply\nformat {encoding} 1.0\nelement vertex {count}\n{properties}end_header\n".encode()
        )

    def make_records(self, coordinate_type: str, has_intensity: bool) -> NDArray[Any]:
        columns = [*self.positions.astype(coordinate_type).T, *self.colours.T]
        columns += [self.intensity] * has_intensity
        names = ["x", "y", "z", "red", "green", "blue", "intensity"][: len(columns)]
        return np.rec.fromarrays(columns, formats=[column.dtype for column in columns], names=names)

    def write_ply(self, coordinate_type: str, has_intensity: bool) -> Path:
        rows = self.make_records(coordinate_type, has_intensity)
        return self.write_bytes(
            "cloud.ply", self.make_ply_header("binary_little_endian", rows) + rows.tobytes()
        )

    def write_las(self, point_format: int, suffix: str) -> Path:
        header = laspy.LasHeader(point_format=point_format)
        header.offsets = np.array([500_000.0, 4_000_000.0, 0.0])
        las = laspy.LasData(header)
        las.X, las.Y, las.Z = self.centimetres.T
        las.red, las.green, las.blue = self.colours.T.astype("u2") * 257
        las.intensity = self.intensity
        las.gps_time = np.arange(len(self.intensity)) * 1e-5
        path = self.directory / f"cloud.{suffix}"
        las.write(path)
        return path

    def write_npy(self, dtype: str, has_colour: bool) -> Path:
        path = self.directory / "cloud.npy"
        np.save(path, np.hstack([self.positions, *[self.colours / 255] * has_colour], dtype=dtype))
        return path

    def write_kitti(self) -> Path:
        scan = np.column_stack([self.positions, self.intensity / 4000]).astype("<f4")
        return self.write_bytes("cloud.bin", scan.tobytes())

    def format_text_rows(self) -> bytes:
        """One block of rows, repeated: formatting them all would take longer than the section."""
        block = np.hstack([self.positions[:TEXT_BLOCK_ROWS], self.colours[:TEXT_BLOCK_ROWS]])
        text = "%.2f %.2f %.2f %d %d %d\n" * len(block) % tuple(block.ravel())
        return text.encode() * (len(self.positions) // len(block))

    def write_bytes(self, name: str, data: bytes) -> Path:
        path = self.directory / name
        path.write_bytes(data)
        return path


def time_laspy(path: Path) -> float:
    """The best of two runs of lazrs on all cores, with the coordinates scaled to doubles."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        _ = laspy.read(path, laz_backend=laspy.LazBackend.LazrsParallel).xyz
        times.append(time.perf_counter() - start)
    return min(times)


def measure_survey(survey: Survey, server: Server) -> Iterator[tuple[str, float, str, float]]:
    """Yields each format and its seconds, with the name and the seconds of its baseline."""

    def time_info(path: Path) -> float:
        seconds = time_command("info", path, "--server", server.address)
        path.unlink()
        return seconds

    float_ply = ("float32 PLY", time_info(survey.write_ply("f4", has_intensity=False)))
    double_ply = ("float64 PLY", time_info(survey.write_ply("f8", has_intensity=True)))
    las_seconds = time_info(survey.write_las(3, "las"))
    yield "LAS, format 3", las_seconds, *float_ply
    yield "LAS, format 3", las_seconds, *double_ply
    yield "KITTI", time_info(survey.write_kitti()), *float_ply
    yield "NumPy, N x 3 float32", time_info(survey.write_npy("f4", has_colour=False)), *float_ply
    yield "NumPy, N x 6 float32", time_info(survey.write_npy("f4", has_colour=True)), *float_ply
    yield "NumPy, N x 3 float64", time_info(survey.write_npy("f8", has_colour=False)), *double_ply

    text = survey.format_text_rows()
    header = survey.make_ply_header("ascii", survey.make_records("f4", has_intensity=False))
    ascii_ply = ("ASCII PLY", time_info(survey.write_bytes("text.ply", header + text)))
    yield "Text, spaces", time_info(survey.write_bytes("cloud.xyz", text)), *ascii_ply
    yield (
        "Text, commas",
        time_info(survey.write_bytes("cloud.csv", text.replace(b" ", b","))),
        *ascii_ply,
    )

    for point_format in (3, 7):
        path = survey.write_las(point_format, "laz")
        laspy_seconds = time_laspy(path)
        yield f"LAZ, format {point_format}", time_info(path), "laspy with lazrs", laspy_seconds


def time_blank_line_refusal(directory: Path, server: Server) -> float:
    """A gzip file of about 1 MB, with a PLY header and 1 GiB of blank lines."""
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat ascii 1.0\nelement vertex 1\n{properties}end_header\n"
    path = directory / "blank.ply.gz"
    path.write_bytes(gzip.compress(header.encode()) + gzip.compress(b"\n" * (16 << 20)) * 64)
    start = time.perf_counter()
    process = subprocess.run(
        [BIN / "pcqa", "info", path, "--server", server.address], capture_output=True, text=True
    )
    if "blank lines" not in process.stderr:
        raise RuntimeError(f"the blank lines were not refused: {process.stderr}")
    return time.perf_counter() - start


@section("decoding")
def measure_decoding(clouds: Clouds) -> Table:
    """`pcqa info` on a running server, by input format"""
    yield ["Format", "Points", "Time", "Baseline", "Baseline's time", "Ratio"]
    with Server() as server:
        for count in POINT_COUNTS:
            survey = Survey(count, clouds.scratch_directory)
            for name, seconds, baseline, baseline_seconds in measure_survey(survey, server):
                times = [
                    format_milliseconds(seconds),
                    baseline,
                    format_milliseconds(baseline_seconds),
                ]
                yield [name, f"{count:,}", *times, f"{seconds / baseline_seconds:.2f}"]
        seconds = time_blank_line_refusal(clouds.scratch_directory, server)
        yield ["1 MB gzip of blank lines, refused", "", format_milliseconds(seconds), "", "", ""]
