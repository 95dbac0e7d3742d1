"""Times V-PCC output and a LiDAR frame through each interface."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pcqa
from pcqa_train import ply

from benchmark.clouds import Clouds, Pair
from benchmark.peer import get_peer_cost
from benchmark.processes import BIN, run_command
from benchmark.product import Server, time_call
from benchmark.python_package import read_arrays
from benchmark.registry import Table, section
from benchmark.tables import COMPARISON_HEADER, format_comparison


def list_pairs(clouds: Clouds) -> Iterator[Pair]:
    vpcc = clouds.get_real_pair("longdress", "vpcc_high")
    if not vpcc or not clouds.real_directory:
        return
    yield vpcc
    frame = pcqa.read_cloud(clouds.real_directory.parent / "cases/real/Ford_02_vox1mm-0100.ply.gz")
    assert frame.reflectance is not None
    # The peer needs colour, so the reflectance becomes grey.
    grey = np.repeat(frame.reflectance[:, None], 3, axis=1).astype(np.uint8)
    positions = frame.positions.astype(np.float64)
    yield Pair(
        "Ford LiDAR, rounded to 32 mm",
        ply.write(clouds.scratch_directory / "ford.ply", positions, grey),
        ply.write(clouds.scratch_directory / "ford_32.ply", (positions / 32).round() * 32, grey),
    )


@section("interfaces")
def measure_interfaces(clouds: Clouds) -> Table:
    """V-PCC output and a LiDAR frame, through each interface"""
    yield COMPARISON_HEADER
    with Server() as server:
        for pair in list_pairs(clouds):
            files = (pair.reference, pair.distorted)
            library_times = run_command(BIN / "library_bench", server.address, *files)
            for interface, seconds in (
                ("the command", server.time_score(pair)),
                ("Python", time_call(partial(pcqa.score, *read_arrays(pair)))),
                ("client library", float(library_times.split()[0])),
            ):
                name = f"{pair.name}, {interface}"
                yield format_comparison(name, seconds, get_peer_cost(pair).seconds)
