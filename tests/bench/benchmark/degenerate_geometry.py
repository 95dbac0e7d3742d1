"""Pairs whose geometry defeats simple searches, each with a reference of the ordinary size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pcqa_train import ply

from benchmark.clouds import Clouds, Pair


def generate_degenerate_pairs(clouds: Clouds, points: int) -> Iterator[Pair]:
    """The first pair is the ordinary one: a scanned surface and a noisy copy."""
    random = np.random.default_rng(1)
    surface, _ = ply.read(clouds.generate_pair(points, floats=True).reference)
    size = float(np.ptp(surface, axis=0).max())
    spacing = size / points**0.5

    def add_noise(positions: NDArray[Any], sigma: float = spacing / 3) -> NDArray[Any]:
        return np.asarray(random.normal(positions, sigma))

    def replace_every_nth(step: int, positions: NDArray[Any]) -> NDArray[Any]:
        result = surface.copy()
        result[::step] = positions[::step]
        return result

    line = random.uniform(0, size, (points, 1)) * [1, 2, 3]
    plane = random.uniform(0, size, (points, 2)) @ np.array([[1, 0, 0.3], [0, 1, -0.6]])
    outliers = replace_every_nth(100, random.uniform(-1e4 * size, 1e4 * size, surface.shape))
    cluster = replace_every_nth(
        2, add_noise(np.broadcast_to(surface[0], surface.shape), spacing / 10)
    )
    one_outlier = np.vstack([surface[1:], surface.min(axis=0) + [25 * size, 0, 0]])
    # About a third of PointPCA's radius, so that every region cuts through the cluster.
    wide_cluster = replace_every_nth(
        2, add_noise(np.broadcast_to(surface[0], surface.shape), 0.0024 * size)
    )
    volume = random.uniform(surface.min(axis=0), surface.max(axis=0), surface.shape)
    cases = {
        "ordinary": (surface, add_noise(surface)),
        "collinear": (line, line * 1.0001),
        "coplanar": (plane, plane[::-1] + [spacing, 0, 0.3 * spacing]),
        "1% far outliers in the reference": (outliers, add_noise(surface)),
        "1% far outliers in the distorted cloud": (surface, outliers),
        "half the points in a dense cluster": (cluster, add_noise(cluster)),
        "the same, in a wider cluster": (wide_cluster, add_noise(wide_cluster, spacing / 30)),
        "one outlier, 25 sizes away": (one_outlier, add_noise(surface)),
        "a reference that fills a volume": (volume, surface),
        "half missing": (surface, surface[surface[:, 1] < np.median(surface[:, 1])]),
        "side by side": (surface, surface + [size, 0, size / 2]),
        "100 sizes apart": (surface, surface + 100 * size),
        "slanted planes, 10 sizes apart": (plane, plane + np.array([-3, 6, 10]) * size),
        "1,000 times the scale": (surface, surface * 1000),
    }
    for name, (reference, distorted) in cases.items():
        yield clouds.write_pair(name, reference, distorted)
