"""Finds and runs the project's programs."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("PCQA_BIN", ROOT / "build/release/bin")).resolve()


def make_environment(extra=None):
    """This process's environment, without the developer's own pcqa settings."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PCQA_")}
    return clean | {name: str(value) for name, value in (extra or {}).items()}


def run(program, *args, env=None, timeout=120, text=True, **options):
    """Runs a program to its end. The caller checks `returncode`, `stdout` and `stderr`."""
    return subprocess.run(
        [BIN / program, *map(str, args)],
        env=make_environment(env),
        capture_output=True,
        timeout=timeout,
        text=text,
        **options,
    )
