"""A real pcqa-server on loopback."""

import collections
import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import grpc

from support.programs import BIN, make_environment
from support.protocol import services

# In seconds, for a timeout that one step of a test must reach and its other steps must not. Those
# take milliseconds, so no machine load brings them near it.
SHORT_TIMEOUT = 5
MAX_RESERVED_PORTS = 256
reserved_ports = collections.deque()


def find_free_address():
    """The port stays bound, so the kernel assigns it to no other process. It refuses connections
    until a server with SO_REUSEADDR listens on it."""
    reservation = socket.socket()
    reservation.bind(("127.0.0.1", 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved_ports.append(reservation)
    if len(reserved_ports) > MAX_RESERVED_PORTS:
        reserved_ports.popleft().close()
    return f"127.0.0.1:{reservation.getsockname()[1]}"


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def open_channel(address, credentials=None):
    """A connection of its own."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


def wait_until(condition, timeout=120):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class Server:
    """Ready when the constructor returns. It never outlives this process."""

    def __init__(
        self,
        directory,
        *flags,
        address=None,
        env=None,
        default_metrics=False,
        program="pcqa-server",
    ):
        self._program = program
        self.address = address or find_free_address()
        self.metrics_address = None if default_metrics else find_free_address()
        self.log_path = directory / "server.log"
        self._flags = [str(flag) for flag in flags]
        self._env = {"PCQA_SERVER_LOG_FORMAT": "json"} | (env or {})
        self.start()

    def start(self):
        """Also starts a stopped server again, at the same address."""
        self._parent_socket, child_socket = socket.socketpair()
        command = [BIN / self._program, "--listen", self.address, *self._flags]
        command += ["--parent-fd", str(child_socket.fileno())]
        if self.metrics_address:
            command += ["--metrics-listen", self.metrics_address]
        with child_socket, self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                command,
                stderr=log,
                pass_fds=[child_socket.fileno()],
                env=make_environment(self._env),
            )
        self._parent_socket.settimeout(60)
        assert self._parent_socket.recv(1), f"the server did not start: {self.log_path.read_text()}"

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        with self._parent_socket:
            return self.process.wait(60)

    @contextlib.contextmanager
    def suspend(self):
        """Every thread of the server is stopped throughout the block."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def close(self):
        """Fails if the server crashed, or a sanitizer changed its exit status."""
        self._parent_socket.close()
        status = self.process.wait(60)
        assert status in (0, -signal.SIGKILL), self.log_path.read_text()[-4000:]

    def open_channel(self, credentials=None):
        return open_channel(self.address, credentials)

    def make_stub(self, credentials=None):
        return services.QualityServiceStub(self.open_channel(credentials))

    def read_log(self):
        """The JSON log's lines so far."""
        return [json.loads(line) for line in self.log_path.read_text().split("\n")[:-1]]

    def read_metric(self, name, **labels):
        """The sum of the Prometheus series with this name and these labels."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.metrics_address}/metrics") as page:
            rows = [line.rsplit(" ", 1) for line in page.read().decode().splitlines()]
        expected = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(
            float(value)
            for series, value in rows
            if series.split("{")[0] == name and all(label in series for label in expected)
        )

    def read_memory_bytes(self, field="VmRSS"):
        """Resident bytes now, or at the peak with "VmHWM"."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def read_cpu_seconds(self):
        # Linux numbers a process's CPU clock like this; Python has no clock_getcpuclockid.
        return time.clock_gettime((~self.process.pid << 3) | 2)
