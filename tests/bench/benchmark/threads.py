"""How much of a request runs in parallel."""

import os

from benchmark.clouds import Clouds
from benchmark.product import Server, time_once
from benchmark.registry import Table, section
from benchmark.tables import format_milliseconds

REQUEST_COUNT = 9
COUNTERS = ("process_cpu_seconds_total", "pcqa_worker_cpu_seconds_total")


@section("threads")
def measure_thread_scaling(clouds: Clouds) -> Table:
    """Rate 5 on each number of threads, and the server's CPU time outside parallel loops"""
    pair = clouds.get_rate_pair(5)
    yield ["Threads", "Command", "Server's CPU time", "Outside parallel loops", "Share"]
    for threads in (1, 2, 4, 8, 16):
        if threads > len(os.sched_getaffinity(0)):
            return
        with Server("--threads", str(threads)) as server:
            seconds = server.time_score(pair)
            before = server.read_counters(*COUNTERS)
            for _ in range(REQUEST_COUNT):
                time_once(*server.build_command(pair))
            after = server.read_counters(*COUNTERS)
        total, parallel = ((b - a) / REQUEST_COUNT for a, b in zip(before, after, strict=True))
        times = map(format_milliseconds, (seconds, total, total - parallel))
        yield [str(threads), *times, f"{1 - parallel / total:.1%}"]
