"""Times the Python package against the `pointpca2` package, on the same arrays."""

import importlib
import sys
from typing import Any

import pcqa
from numpy.typing import NDArray

from benchmark.clouds import Clouds, Pair
from benchmark.peer import get_peer_cost, get_version
from benchmark.processes import run_command
from benchmark.product import Server, time_call
from benchmark.registry import Table, section
from benchmark.tables import COMPARISON_HEADER, format_comparison, format_milliseconds

Arrays = tuple[NDArray[Any], NDArray[Any]]

BLOCK_POINT_COUNT = 2048
BLOCK_PAIR_COUNT = 1000


def read_arrays(pair: Pair) -> tuple[Arrays, Arrays]:
    reference, distorted = pcqa.read_cloud(pair.reference), pcqa.read_cloud(pair.distorted)
    assert reference.colours is not None and distorted.colours is not None
    return (reference.positions, reference.colours), (distorted.positions, distorted.colours)


def cut_block(cloud: Arrays, centre: NDArray[Any]) -> Arrays:
    """The BLOCK_POINT_COUNT points that are nearest to `centre`."""
    distances = ((cloud[0] - centre) ** 2).sum(axis=1)
    nearest = distances.argpartition(BLOCK_POINT_COUNT)[:BLOCK_POINT_COUNT]
    return cloud[0][nearest], cloud[1][nearest]


@section("python")
def measure_python_package(clouds: Clouds) -> Table:
    """The Python package"""
    yield COMPARISON_HEADER
    pair = clouds.get_rate_pair(5)
    reference, distorted = read_arrays(pair)
    peer_seconds = get_peer_cost(pair).seconds
    yield format_comparison(
        "a frame, `pcqa.score`", time_call(lambda: pcqa.score(reference, distorted)), peer_seconds
    )
    scorer = pcqa.Scorer(reference)
    yield format_comparison(
        "a frame, `Scorer.score`", time_call(lambda: scorer.score(distorted)), peer_seconds
    )
    with Server() as server:
        client = pcqa.Client(server.address)
        yield format_comparison(
            "a frame, `Client.score`",
            time_call(lambda: client.score(reference, distorted)),
            peer_seconds,
        )
        yield format_comparison("a frame, the command", server.time_score(pair), peer_seconds)

    ladder = [clouds.get_rate_pair(rate) for rate in range(1, 7)]
    rate_pairs = [(reference, read_arrays(each)[1]) for each in ladder]
    yield format_comparison(
        "six rates, `score_many`",
        time_call(lambda: pcqa.score_many(rate_pairs)),
        sum(get_peer_cost(each).seconds for each in ladder),
    )

    if get_version("pointpca2"):
        compute_peer = importlib.import_module("pointpca2").compute_pointpca2
        centres = reference[0][:: len(reference[0]) // 20][:20]
        blocks = [
            (cut_block(reference, centre), cut_block(distorted, centre)) for centre in centres
        ]
        peer_seconds = time_call(lambda: [compute_peer(*a, *b) for a, b in blocks]) / len(blocks)
        seconds = time_call(lambda: [pcqa.score(a, b) for a, b in blocks]) / len(blocks)
        yield format_comparison(f"{BLOCK_POINT_COUNT:,} points", seconds, peer_seconds)
        many = blocks * (BLOCK_PAIR_COUNT // len(blocks))
        seconds = time_call(lambda: pcqa.score_many(many))
        yield format_comparison(
            f"{len(many):,} such pairs, `score_many`", seconds, peer_seconds * len(many)
        )

    numpy_seconds, pcqa_seconds = (
        time_call(lambda name=name: run_command(sys.executable, "-c", f"import {name}"))  # type: ignore[misc]
        for name in ("numpy", "pcqa")
    )
    yield ["`import pcqa`, beyond NumPy", format_milliseconds(pcqa_seconds - numpy_seconds), "", ""]
