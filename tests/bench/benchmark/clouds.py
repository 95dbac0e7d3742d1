"""The benchmark's inputs: real clouds where they are present, and generated ones."""

import gzip
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pcqa_train import ply

from benchmark.processes import BIN, run_command


@dataclass(frozen=True)
class Pair:
    name: str
    reference: Path
    distorted: Path


def write_pcd(path: Path, positions: NDArray[Any], colours: ply.Colours) -> Path:
    count = len(positions)
    header = (
        "VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA binary\n"
    )
    packed = (colours @ np.array([[1 << 16], [1 << 8], [1]])).astype("<u4")
    rows = np.hstack([positions.astype("<f4").view("<u4"), packed])
    path.write_bytes(header.encode() + rows.tobytes())
    return path


class Clouds:
    """Makes files on demand, in a scratch directory."""

    def __init__(self, scratch_directory: Path) -> None:
        self.scratch_directory = scratch_directory
        data = os.environ.get("PCQA_TEST_DATA")
        self.real_directory = Path(data, "clouds") if data else None

    def get_real_pair(self, reference: str, suffix: str) -> Pair | None:
        if not self.real_directory:
            return None
        name = f"{reference}_{suffix}"
        return Pair(
            name, self.real_directory / f"{reference}.ply", self.real_directory / f"{name}.ply"
        )

    def generate_pair(
        self, points: int, level: int = 2, variant: int = 0, floats: bool = False
    ) -> Pair:
        name = f"{'float' if floats else 'voxel'} cloud {variant}, level {level}, {points:,} points"
        directory = self.scratch_directory / name
        if not directory.exists():
            options = ["--points", str(points), "--level", str(level), "--variant", str(variant)]
            run_command(BIN / "pcqa-example", directory, *options, *["--float"] * floats)
        return Pair(name, directory / "reference.ply", directory / "distorted.ply")

    def get_rate_pair(self, rate: int) -> Pair:
        """Longdress at a G-PCC rate from 1 to 6, or a similar synthetic cloud."""
        return self.get_real_pair("longdress", f"gpcc_r{rate}") or self.generate_pair(
            850_000, level=7 - rate
        )

    def convert_pair(self, pair: Pair, file_format: str) -> Pair:
        """The pair as `ascii` PLY, `pcd`, `gzip` or `draco`."""

        def convert_file(source: Path, side: str) -> Path:
            path = self.scratch_directory / f"{pair.name} {side}.{file_format}"
            if path.exists():
                return path
            if file_format == "gzip":
                path.write_bytes(gzip.compress(source.read_bytes(), compresslevel=6))
            elif file_format == "pcd":
                write_pcd(path, *ply.read(source))
            elif file_format == "ascii":
                ply.write(path, *ply.read(source), text=True)
            else:
                plain = ply.write(self.scratch_directory / "plain.ply", *ply.read(source))
                run_command("draco_encoder", "-point_cloud", "-qp", "14", "-i", plain, "-o", path)
            return path

        return Pair(pair.name, convert_file(pair.reference, "a"), convert_file(pair.distorted, "b"))

    def quantize_colours(self, reference: Path) -> Pair:
        """Pairs `reference` with a copy that has equal geometry and 4-bit colours."""
        positions, colours = ply.read(reference)
        path = self.scratch_directory / f"{reference.stem} 4-bit colours.ply"
        return Pair(path.stem, reference, ply.write(path, positions, colours // 16 * 16 + 8))

    def write_manifest(self, points: int, frames: int) -> Path:
        """A sequence at six rates. Its frames are links to one pair, which pcqa does not notice."""
        directory = self.scratch_directory / f"batch of {points} points"
        directory.mkdir()
        rows = ["reference,distorted,frames"]
        for level in range(1, 7):
            pair = self.generate_pair(points, level)
            for frame in range(frames):
                (directory / f"reference{level}_{frame}.ply").symlink_to(pair.reference)
                (directory / f"distorted{level}_{frame}.ply").symlink_to(pair.distorted)
            rows.append(f"reference1_%d.ply,distorted{level}_%d.ply,0:{frames - 1}")
        (directory / "jobs.csv").write_text("\n".join(rows))
        return directory / "jobs.csv"

    def write_pair(self, name: str, reference: NDArray[Any], distorted: NDArray[Any]) -> Pair:
        random = np.random.default_rng(1)

        def write_cloud(side: str, positions: NDArray[Any]) -> Path:
            colours = random.integers(0, 256, positions.shape, dtype=np.uint8)
            return ply.write(self.scratch_directory / f"{name} {side}.ply", positions, colours)

        return Pair(name, write_cloud("a", reference), write_cloud("b", distorted))
