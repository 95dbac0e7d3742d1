"""The CUDA back end beside the CPU, on one machine."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from benchmark.clouds import Clouds, Pair
from benchmark.product import Server, time_once
from benchmark.registry import Table, section
from benchmark.tables import format_milliseconds

LOAD_SECONDS = 4


def measure_pairs_per_second(server: Server, pair: Pair, client_count: int) -> float:
    """Each client runs `pcqa score` repeatedly, so every request uploads both clouds."""
    start = time.perf_counter()

    def run_client(_: int) -> int:
        request_count = 0
        while time.perf_counter() - start < LOAD_SECONDS:
            time_once(*server.build_command(pair))
            request_count += 1
        return request_count

    with ThreadPoolExecutor(client_count) as pool:
        request_count = sum(pool.map(run_client, range(client_count)))
    return request_count / (time.perf_counter() - start)


@section("gpu")
def measure_devices(clouds: Clouds) -> Table:
    """Longdress with G-PCC r5 on each device: the whole command, and pairs a second"""
    pair = clouds.get_rate_pair(5)
    client_counts = (4, len(os.sched_getaffinity(0)))
    yield ["Device", "PointPCA2", "PSNR", *(f"Pairs/s, {n} clients" for n in client_counts)]
    for device in ("cuda", "cpu"):
        with Server("--device", device) as server:
            if not server.started:
                yield [device, "not available", "", "", ""]
                continue
            yield [
                device,
                format_milliseconds(server.time_score(pair)),
                format_milliseconds(server.time_score(pair, "--metric", "psnr")),
                *(f"{measure_pairs_per_second(server, pair, n):.0f}" for n in client_counts),
            ]
