"""Generates ladders.csv: PointPCA2's predictors along ladders of doubling damage.

Nobody rated these rows. They constrain only the order of the levels, that the mildest levels are
as good as a copy, and that a pair's unit and orientation do not matter.
"""

import csv
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pcqa
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from ..common import Array
from ..metrics import METRICS
from . import distortions
from .buildings import generate_building
from .distortions import Cloud, Random

TABLE = Path(__file__).with_name("ladders.csv")
HEADER = ("dataset", "content", "ladder", "rung", "amount", "pose", "invisible")
PREDICTORS = tuple(METRICS["pointpca2"].perfect)
# Sampling makes the table quick to generate, and its noise acts as augmentation.
SAMPLED_CENTRES = 16384
METRES_PER_VOXEL = 0.0018
# The rounding of coordinates in a survey file, in point spacings.
FILE_PRECISION = 0.02


@dataclass(frozen=True)
class LadderConfig:
    apply: Callable[[Cloud, float, Random], Cloud]
    first: float
    levels: int
    # Up to this amount, the damage is taken to be invisible.
    invisible: float = 0
    # Whether amounts are multiples of the distance between points.
    is_length: bool = False
    # Otherwise each content gets its own amounts, up to twice those stated.
    is_exact: bool = False


def _simulate_compression(cloud: Cloud, step: float, random: Random) -> Cloud:
    return distortions.quantise_geometry(
        distortions.flatten_colour(cloud, 2.5 * step, random), step, random
    )


LADDERS = {
    "geometry_noise": LadderConfig(
        distortions.add_geometry_noise, 0.01, 11, invisible=0.06, is_length=True
    ),
    "colour_noise": LadderConfig(distortions.add_colour_noise, 0.25, 9, invisible=1.5),
    "downsampling": LadderConfig(distortions.downsample, 0.008, 14, invisible=0.02),
    "quantisation": LadderConfig(
        distortions.quantise_geometry, 0.05, 10, invisible=0.2, is_length=True
    ),
    "octree": LadderConfig(distortions.quantise_geometry, 2, 5, is_length=True, is_exact=True),
    "colour_quantisation": LadderConfig(distortions.quantise_colour, 1, 7, invisible=4),
    "colour_blocks": LadderConfig(distortions.flatten_colour, 1, 6, is_length=True),
    "compression": LadderConfig(_simulate_compression, 0.5, 6, is_length=True),
}


def generate_ladders(references: Sequence[Path], building_count: int, output: Path) -> None:
    rows: list[list[object]] = []
    for path in tqdm(references, unit="cloud", disable=None):
        rows += _generate_rows(path.stem, Cloud.read(path))
    for index in tqdm(range(building_count), unit="building", disable=None):
        building = generate_building(index, has_lattice=index % 2 == 1, side=70 + 25 * index)
        rows += _generate_rows(f"building_{index}", building, has_exact_planes=True)
    with output.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([(*HEADER, *PREDICTORS), *rows])


def _generate_rows(
    content: str, reference: Cloud, has_exact_planes: bool = False
) -> Iterator[list[object]]:
    spacing = reference.estimate_spacing()
    random = np.random.default_rng(zlib.crc32(content.encode()))
    for name, ladder in LADDERS.items():
        phase = 1 if ladder.is_exact else 2 ** random.uniform(0.05, 0.95)
        amounts = ladder.first * phase * 2.0 ** np.arange(ladder.levels)
        strengths = amounts * (spacing if ladder.is_length else 1)
        clouds = _apply_ladder(ladder, reference, strengths, random)
        poses: dict[str, Iterable[Cloud]] = {
            pose: map(partial(distortions.transform_cloud, scale=scale, rotation=rotation), clouds)
            for pose, (scale, rotation) in _generate_poses(reference, random).items()
        }
        if has_exact_planes:
            # A grid keeps axis-aligned planes exact, but not oblique ones. The ratios of variances
            # along the normal then jump from 1 to 0, although the visible error is the same.
            poses.pop("scaled", None)
            oblique = distortions.transform_cloud(reference, 1, _draw_rotation(random))
            if random.random() < 0.5:
                oblique = distortions.quantise_geometry(oblique, FILE_PRECISION * spacing, random)
            poses["oblique"] = _apply_ladder(ladder, oblique, strengths, random)
        for pose, posed_clouds in poses.items():
            for level, predictors in _measure_predictors(posed_clouds):
                amount = amounts[level]
                labels = [name, level, f"{amount:.3g}", pose, int(amount <= ladder.invisible)]
                values = [f"{predictors[each]:.5g}" for each in PREDICTORS]
                yield ["generated", content, *labels, *values]


def _apply_ladder(
    ladder: LadderConfig, reference: Cloud, strengths: Array, random: Random
) -> list[Cloud]:
    """The reference, and then one distorted cloud for each of `strengths`."""
    return [reference, *(ladder.apply(reference, strength, random) for strength in strengths)]


def _draw_rotation(random: Random) -> Rotation:
    return Rotation.from_quat(random.normal(size=4))


def _generate_poses(reference: Cloud, random: Random) -> dict[str, tuple[float, Rotation | None]]:
    poses = {"original": (1.0, None), "rotated": (1.0, _draw_rotation(random))}
    # Scaling changes only which of two equally near voxels counts as nearer.
    if (reference.positions % 1 == 0).all():
        poses["scaled"] = (METRES_PER_VOXEL * random.uniform(0.5, 2), None)
    return poses


def _measure_predictors(clouds: Iterable[Cloud]) -> Iterator[tuple[int, dict[str, float]]]:
    """The level and predictors of each cloud after the first, which is the reference."""
    reference, *levels = (cloud.to_point_cloud() for cloud in clouds)
    scorer = pcqa.Scorer(reference, sample=SAMPLED_CENTRES)
    for level, distorted in enumerate(levels):
        with suppress(pcqa.InputError):  # Too few points are left.
            yield level, scorer.score(distorted)["pointpca2"].predictors
