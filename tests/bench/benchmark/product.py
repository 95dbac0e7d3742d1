"""Times pcqa through its command, against servers that the benchmark starts."""

import contextlib
import http.client
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from benchmark.clouds import Pair
from benchmark.processes import BIN, Cost, read_cpu_seconds, read_peak_mb, run_command


def run_pcqa(*arguments: str | Path) -> str:
    return run_command(BIN / "pcqa", *arguments)


def time_once(*arguments: str | Path, bin_directory: Path = BIN) -> float:
    start = time.perf_counter()
    subprocess.run([bin_directory / "pcqa", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_call(call: Callable[[], object]) -> float:
    """The median over 3 calls, or up to 31 while 3 seconds last."""
    times: list[float] = []
    while len(times) < 3 or (sum(times) < 3 and len(times) < 31):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_command(*arguments: str | Path) -> float:
    return time_call(lambda: time_once(*arguments))


def find_free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Server:
    """A pcqa-server on a loopback port, for the length of a `with` block."""

    def __init__(self, *flags: str, bin_directory: Path = BIN) -> None:
        self.bin_directory = bin_directory
        self.address = find_free_address()
        self._metrics_address = find_free_address()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._parent_socket, child_socket = socket.socketpair()
        with child_socket:
            command = [str(bin_directory / "pcqa-server"), "--listen", self.address]
            command += ["--metrics-listen", self._metrics_address]
            command += ["--log-format", "json", "--parent-fd", str(child_socket.fileno()), *flags]
            self._process = subprocess.Popen(
                command, pass_fds=[child_socket.fileno()], stderr=self._log
            )
        self.started = bool(self._parent_socket.recv(1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parent_socket.close()
        self._process.wait()
        self._log.close()

    def build_command(self, pair: Pair, *options: str | Path) -> list[str | Path]:
        return ["score", pair.reference, pair.distorted, *options, "--server", self.address]

    def time_score(self, pair: Pair, *options: str | Path) -> float:
        return time_command(*self.build_command(pair, *options))

    def get_score(self, pair: Pair, *options: str) -> float:
        answer = json.loads(run_pcqa(*self.build_command(pair, *options, "--format", "json")))
        return float(answer["results"][0]["score"])

    def read_peak_mb(self) -> float:
        return read_peak_mb(self._process.pid)

    def count_cancellations(self) -> int:
        return os.pread(self._log.fileno(), 1 << 23, 0).count(b'"outcome":"cancelled"')

    def read_counters(self, *names: str) -> list[float]:
        """The values of Prometheus series that have no labels."""
        with contextlib.closing(http.client.HTTPConnection(self._metrics_address)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        values = dict(line.rsplit(" ", 1) for line in lines if line)
        return [float(values[name]) for name in names]

    def measure_batch(self, manifest: Path) -> tuple[Cost, float]:
        """The command's time and peak memory, and the CPU seconds that the server spent on it."""
        results = manifest.with_name("results.csv")
        command = ["batch", str(manifest), "--output", str(results), "--server", self.address]
        start, cpu_start, peak = time.perf_counter(), read_cpu_seconds(self._process.pid), 0.0
        # wait4's value for the peak would include this process's memory, from before the exec.
        with subprocess.Popen([BIN / "pcqa", *command], stderr=subprocess.PIPE) as client:
            while client.poll() is None:
                peak = max(peak, read_peak_mb(client.pid))
                time.sleep(0.02)
            if client.returncode != 0:
                raise RuntimeError(client.communicate()[1].decode())
        return Cost(time.perf_counter() - start, peak), read_cpu_seconds(
            self._process.pid
        ) - cpu_start

    def read_stage_times(self, pair: Pair) -> dict[str, float]:
        """The seconds of each stage in the server's log, for the fastest of several requests."""
        self.time_score(pair)
        self._log.seek(0)
        lines: list[dict[str, Any]] = [json.loads(line) for line in self._log]
        requests = [line for line in lines if line.get("file") == str(pair.distorted)]
        fastest = min(requests, key=lambda line: line["seconds"])
        stages = {k[: -len("_seconds")]: v for k, v in fastest.items() if k.endswith("_seconds")}
        return stages | {"request": fastest["seconds"]}


def measure_on_new_server(pair: Pair, *options: str, flags: tuple[str, ...] = ()) -> Cost:
    """Uses a new server, so that its peak memory is this request's."""
    with Server(*flags) as server:
        return Cost(server.time_score(pair, *options), server.read_peak_mb())
