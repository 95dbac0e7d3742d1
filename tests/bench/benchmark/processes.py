"""Runs programs, and reads their resource usage."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

BIN = Path(os.environ.get("PCQA_BIN", "build/release/bin"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def run_command(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def read_peak_mb(pid: int) -> float:
    """Returns 0 for a child that has exited."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 / 1e6 if found else 0


def read_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
