"""Times a peer's compute call alone, in a separate process so that its peak memory can be read."""

import dataclasses
import hashlib
import importlib
import importlib.metadata
import importlib.util
import json
import multiprocessing
import os
import platform
import time
from functools import cache
from pathlib import Path

from pcqa_train import ply

from benchmark.clouds import Pair
from benchmark.processes import Cost, read_peak_mb
from benchmark.product import measure_on_new_server

CACHE_DIRECTORY = Path(os.environ.get("PCQA_PEER_CACHE", "build/peer-times"))


def get_version(package: str) -> str | None:
    return importlib.metadata.version(package) if importlib.util.find_spec(package) else None


def _time_compute_call(package: str, pair: Pair) -> Cost:
    compute = getattr(importlib.import_module(package), f"compute_{package}")
    reference, distorted = ply.read(pair.reference), ply.read(pair.distorted)
    start = time.perf_counter()
    compute(*reference, *distorted)
    return Cost(time.perf_counter() - start, read_peak_mb(os.getpid()))


def _get_cache_path(package: str, pair: Pair) -> Path:
    """The key covers the peer's version, the host, the core count and both files' contents."""
    environment = (get_version(package), platform.node(), len(os.sched_getaffinity(0)))
    digest = hashlib.sha256(repr(environment).encode())
    digest.update(pair.reference.read_bytes())
    digest.update(pair.distorted.read_bytes())
    return CACHE_DIRECTORY / f"{package}-{digest.hexdigest()[:16]}.json"


def measure_package(package: str, pair: Pair) -> Cost:
    """Times the installed `package` on `pair`, unless the cache has that measurement."""
    path = _get_cache_path(package, pair)
    if not path.exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            cost = pool.apply(_time_compute_call, (package, pair))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(dataclasses.asdict(cost)))
    return Cost(**json.loads(path.read_text()))


@cache
def get_peer_cost(pair: Pair) -> Cost:
    """The cost of PointPCA2-RS, or of `--search pcl` where that package is not installed."""
    if get_version("pointpca2"):
        return measure_package("pointpca2", pair)
    return measure_on_new_server(pair, flags=("--search", "pcl"))
