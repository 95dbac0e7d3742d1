"""Small generated clouds, as numpy records with the fields of a PLY file."""

import numpy as np
from pcqa_train.ply import AXES, CHANNELS, encode

POSITION = [(axis, "<f4") for axis in AXES]
COLOUR = [(channel, "u1") for channel in CHANNELS]


def make_sphere(points=2000, seed=0, colour=True):
    """A bumpy, patterned sphere whose points lie about one unit apart."""
    direction = np.random.default_rng(seed).normal(size=(points, 3))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    radius = np.sqrt(points / (4 * np.pi)) * (1 + 0.1 * np.sin(5 * direction[:, :1]))
    cloud = np.zeros(points, POSITION + (COLOUR if colour else []))
    for (axis, _), column in zip(POSITION, (direction * radius).T, strict=True):
        cloud[axis] = column
    if colour:
        for (channel, _), column in zip(COLOUR, direction.T, strict=True):
            cloud[channel] = 128 + 100 * np.sin(6 * column)
    return cloud


def add_noise(cloud, amount=0.2, seed=1):
    """A copy with noise of `amount` units in position, and 20 times as many levels in colour."""
    random = np.random.default_rng(seed)
    copy = cloud.copy()
    for name in cloud.dtype.names:
        noise = random.normal(scale=amount, size=len(cloud))
        is_position = name in AXES
        copy[name] = cloud[name] + noise if is_position else (cloud[name] + 20 * noise).clip(0, 255)
    return copy


def encode_ply(cloud, declared_points=None):
    """The bytes of a binary PLY file."""
    counts = (b"vertex %d" % count for count in (len(cloud), declared_points or len(cloud)))
    return encode(cloud).replace(*counts, 1)


def write_ply(path, cloud):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_ply(cloud))
    return path
