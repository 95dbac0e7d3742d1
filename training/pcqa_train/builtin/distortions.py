"""Clouds, and the distortions and transforms of the generated ladders."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pcqa
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from .. import ply
from ..common import Array, InputError

Random = np.random.Generator


@dataclass(frozen=True)
class Cloud:
    positions: Array
    colours: Array

    @staticmethod
    def read(path: Path) -> "Cloud":
        cloud = pcqa.read_cloud(path)
        if cloud.colours is None:
            raise InputError(f"{path}: the cloud has no colour attribute")
        return Cloud(cloud.positions.astype(np.float64), cloud.colours.astype(np.float64))

    def to_point_cloud(self) -> pcqa.PointCloud:
        """With the precision of the file that `write` makes."""
        return pcqa.PointCloud(self.positions.astype(np.float32), self._round_colours())

    def write(self, path: Path) -> Path:
        return ply.write(path, self.positions, self._round_colours())

    def _round_colours(self) -> ply.Colours:
        return self.colours.round().clip(0, 255).astype(np.uint8)

    def estimate_spacing(self) -> float:
        """The median distance between a point and its nearest neighbour."""
        tree = KDTree(self.positions, balanced_tree=False)
        distances = tree.query(self.positions[::37], k=2)[0][:, 1]
        return float(np.median(distances[distances > 0]))


def add_geometry_noise(cloud: Cloud, sigma: float, random: Random) -> Cloud:
    return replace(cloud, positions=random.normal(cloud.positions, sigma))


def add_colour_noise(cloud: Cloud, sigma: float, random: Random) -> Cloud:
    return replace(cloud, colours=random.normal(cloud.colours, sigma))


def downsample(cloud: Cloud, dropped_per_kept: float, random: Random) -> Cloud:
    kept = random.random(len(cloud.positions)) < 1 / (1 + dropped_per_kept)
    return Cloud(cloud.positions[kept], cloud.colours[kept])


def quantise_geometry(cloud: Cloud, step: float, _random: Random) -> Cloud:
    """pcqa merges the resulting duplicates."""
    return replace(cloud, positions=np.floor(cloud.positions / step + 0.5) * step)


def quantise_colour(cloud: Cloud, step: float, _random: Random) -> Cloud:
    return replace(cloud, colours=np.floor(cloud.colours / step + 0.5) * step)


def flatten_colour(cloud: Cloud, size: float, _random: Random) -> Cloud:
    """Gives each cube of a grid its mean colour, as a transform codec does at a low rate."""
    cubes = ((cloud.positions - cloud.positions.min(axis=0)) / size).astype(np.int64)
    _, cube = np.unique(cubes @ [1, 1 << 21, 1 << 42], return_inverse=True)
    means = [np.bincount(cube, channel) / np.bincount(cube) for channel in cloud.colours.T]
    return replace(cloud, colours=np.column_stack(means)[cube])


def transform_cloud(cloud: Cloud, scale: float = 1, rotation: Rotation | None = None) -> Cloud:
    # Files hold floats, and points that were equal in the file must stay equal.
    positions = cloud.positions.astype(np.float32) * np.float64(scale)
    return replace(cloud, positions=positions if rotation is None else rotation.apply(positions))
