"""How much a request with degenerate geometry delays an ordinary one."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pcqa_train import ply

from benchmark.clouds import Clouds, Pair
from benchmark.processes import BIN
from benchmark.product import Server
from benchmark.registry import Table, section
from benchmark.tables import format_milliseconds

POINT_COUNT = 200_000


def generate_slow_cases(clouds: Clouds) -> Iterator[tuple[str, Pair, list[str]]]:
    """Yields a name, a pair and the flags for each slow case of docs/performance.md."""
    pointpca2, psnr, pointpca = (["--metric", name] for name in ("pointpca2", "psnr", "pointpca"))
    random = np.random.default_rng(1)
    size = POINT_COUNT**0.5
    plane = random.uniform(0, size, (POINT_COUNT, 2)) @ np.array([[1, 0, 0.3], [0, 1, -0.6]])
    directions = random.normal(size=(POINT_COUNT, 3))
    sphere = size * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    tiny = random.normal(scale=size / 1e5, size=sphere.shape)
    volume = random.uniform(-size, size, sphere.shape)
    surface = (plane + size).astype(np.float32)
    swapped = np.nan_to_num(surface.byteswap(), posinf=0, neginf=0).clip(-1e15, 1e15)
    normal = np.array([-0.3, 0.6, 1])
    cases = [
        ("a reference that fills a volume", volume, sphere, [pointpca2]),
        ("a tiny reference in a hollow sphere", tiny, sphere, [pointpca2, psnr]),
        ("byte-swapped distorted coordinates", surface, swapped, [pointpca2, psnr]),
        ("byte-swapped reference coordinates", swapped, surface, [pointpca2, psnr]),
        ("slanted planes, 100,000 spacings apart", plane, plane + normal * 1e5, [pointpca2, psnr]),
        (
            "slanted planes, a million spacings apart",
            plane,
            plane + normal * 1e6,
            [pointpca2, psnr, pointpca],
        ),
        (
            "a radius of half the cloud's size",
            sphere,
            random.normal(sphere),
            [[*pointpca, "--radius-ratio", "0.5"]],
        ),
    ]
    for name, reference, distorted, flag_lists in cases:
        pair = clouds.write_pair(name, reference, distorted)
        # The decoder rejects such coordinates in a binary file.
        if name.startswith("byte-swapped"):
            path = pair.reference if reference is swapped else pair.distorted
            ply.write(path, swapped, np.full(swapped.shape, 128, np.uint8), text=True)
        for flags in flag_lists:
            yield name, pair, flags


@contextmanager
def keep_running(arguments: list[str | Path]) -> Iterator[None]:
    """Repeats the command until the block ends, and then kills it."""
    stop = threading.Event()

    def repeat_command() -> None:
        while not stop.is_set():
            with subprocess.Popen(
                [BIN / "pcqa", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as client:
                while client.poll() is None and not stop.wait(0.002):
                    pass
                client.kill()

    thread = threading.Thread(target=repeat_command)
    thread.start()
    try:
        time.sleep(0.3)
        yield
    finally:
        stop.set()
        thread.join()


@section("isolation")
def measure_isolation(clouds: Clouds) -> Table:
    """An ordinary pair beside a slow case, and the time to cancel that case"""
    yield ["Slow case", "Metric", "Ordinary pair alone", "Beside it", "Ratio", "Cancellation"]
    ordinary = clouds.get_rate_pair(5)
    with Server() as server:
        alone = server.time_score(ordinary)
        for name, pair, flags in generate_slow_cases(clouds):
            # Several clouds keep the server busy even where one is quick.
            command = server.build_command(pair, *[pair.distorted] * 20, *flags)
            with keep_running(command):
                beside = server.time_score(ordinary)
            cancellation = measure_cancellation(server, command)
            times = [format_milliseconds(seconds) for seconds in (alone, beside)]
            yield [name, flags[1], *times, f"{beside / alone:.1f}", cancellation]


def measure_cancellation(server: Server, arguments: list[str | Path]) -> str:
    """Returns the time from killing the client until the server logs the end of its call."""
    time.sleep(0.3)
    with subprocess.Popen(
        [BIN / "pcqa", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as client:
        time.sleep(0.5)
        count_before = server.count_cancellations()
        client.kill()
        start = time.perf_counter()
    if client.returncode > 0:
        raise RuntimeError(f"{arguments[:3]} failed with status {client.returncode}")
    if client.returncode == 0:
        return "finished first"
    while server.count_cancellations() == count_before and time.perf_counter() - start < 10:
        time.sleep(0.002)
    return format_milliseconds(time.perf_counter() - start)
