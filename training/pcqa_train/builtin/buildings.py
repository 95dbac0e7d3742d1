"""Generated buildings: exact axis-aligned planes, which no rated content has."""

import numpy as np

from ..common import Array
from .distortions import Cloud, Random

WALL_COLOUR_RANGE = (70, 210)


def generate_building(seed: int, has_lattice: bool, side: int = 64) -> Cloud:
    """Two boxes on a ground plane of `side` units, with about one point per square unit.

    With `has_lattice` the points have integer coordinates; otherwise they are uniformly random.
    """
    random = np.random.default_rng(seed)
    rectangles = [(np.zeros(3), np.array([side, side, 0]))]
    for start in (0.05, 0.55):
        low = np.round(side * np.array([start, random.uniform(0.05, 0.3), 0]))
        high = low + np.round(side * random.uniform([0.25, 0.3, 0.3], [0.4, 0.6, 0.9]))
        for axis, corner in ((0, low), (0, high), (1, low), (1, high), (2, high)):
            is_normal = np.arange(3) == axis
            rectangles.append((np.where(is_normal, corner, low), np.where(is_normal, corner, high)))
    faces = [_sample_rectangle(low, high, has_lattice, random) for low, high in rectangles]
    colours = [_texture_face(face, random) for face in faces]
    return Cloud(np.vstack(faces), np.vstack(colours).round().clip(0, 255))


def _sample_rectangle(low: Array, high: Array, has_lattice: bool, random: Random) -> Array:
    lattice: Array = low + np.indices((high - low).astype(int) + 1).reshape(3, -1).T
    return lattice if has_lattice else random.uniform(low, high, lattice.shape)


def _texture_face(positions: Array, random: Random) -> Array:
    """A base colour with a checkerboard, a smooth gradient and grain."""
    checkerboard = (positions // random.integers(4, 12)).sum(axis=1, keepdims=True) % 2
    gradient = np.sin(positions @ random.normal(0, 0.1, (3, 3)))
    grain = random.normal(0, random.uniform(1, 6), positions.shape)
    base = random.uniform(*WALL_COLOUR_RANGE, 3)
    return np.asarray(base + random.uniform(10, 50) * checkerboard + 15 * gradient + grain)
