"""Compares this build with another one, alternating the two so that both see the same load."""

import csv
import os
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmark.clouds import Clouds, Pair
from benchmark.peer import get_peer_cost
from benchmark.processes import BIN
from benchmark.product import Server, time_once
from benchmark.registry import Table, section
from benchmark.tables import COMPARISON_HEADER, format_comparison, format_milliseconds


@dataclass(frozen=True)
class Case:
    name: str
    pairs: Sequence[Pair]  # All have the same reference.
    manifest: Path | None = None  # If set, the case runs `pcqa batch`.

    def time_on_server(self, server: Server) -> float:
        arguments = server.build_command(self.pairs[0], *(p.distorted for p in self.pairs[1:]))
        if self.manifest:
            results = self.manifest.with_name("results.csv")
            results.unlink(missing_ok=True)  # Otherwise the batch resumes and scores nothing.
            arguments = ["batch", self.manifest, "--output", results, "--server", server.address]
        return time_once(*arguments, bin_directory=server.bin_directory)


def list_cases(clouds: Clouds) -> Iterator[Case]:
    ladder = [clouds.get_rate_pair(rate) for rate in range(1, 7)]
    manifest = clouds.scratch_directory / "ladder.csv"
    rows = [(ladder[0].reference.resolve(), pair.distorted.resolve()) for pair in ladder]
    with manifest.open("w", newline="") as file:
        csv.writer(file).writerows([("reference", "distorted"), *rows])
    yield Case("six rates in one command", ladder)
    yield Case("six rates in a batch", ladder, manifest)
    yield Case("equal geometry, lossy colour", [clouds.quantize_colours(ladder[0].reference)])
    yield Case("one voxel pair", [ladder[4]])
    scan = clouds.get_real_pair("guanyin", "noisy") or clouds.generate_pair(300_000, floats=True)
    yield Case("one float scan", [scan])
    for points in (10_000, 2048):
        yield Case(f"{points:,} points", [clouds.generate_pair(points)])


@section("baseline")
def compare_with_baseline(clouds: Clouds) -> Table:
    """Exact PointPCA2 against the peer and against a baseline build"""
    baseline = os.environ.get("PCQA_BASELINE_BIN")
    directories = [BIN, Path(baseline)] if baseline else [BIN]
    memory_header = ["Server's peak", "Peer's peak"]
    yield COMPARISON_HEADER + memory_header + (["Baseline", "Times faster"] if baseline else [])
    for case in list_cases(clouds):
        with ExitStack() as stack:
            servers = [stack.enter_context(Server(bin_directory=path)) for path in directories]
            rounds: list[list[float]] = []
            while len(rounds) < 3 or (sum(map(sum, rounds)) < 5 and len(rounds) < 31):
                rounds.append([case.time_on_server(server) for server in servers])
            peak_mb = servers[0].read_peak_mb()
        seconds = [statistics.median(times) for times in zip(*rounds, strict=True)]
        peer_costs = [get_peer_cost(pair) for pair in case.pairs]
        row = format_comparison(case.name, seconds[0], sum(cost.seconds for cost in peer_costs))
        row += [f"{peak_mb:.0f} MB", f"{max(cost.peak_mb for cost in peer_costs):.0f} MB"]
        if baseline:
            row += [format_milliseconds(seconds[1]), f"{seconds[1] / seconds[0]:.2f}"]
        yield row
