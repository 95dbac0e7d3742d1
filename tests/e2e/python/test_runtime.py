"""Threads, forks, signals and memory."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pcqa
import pytest


def compute_score(reference, distorted):
    return pcqa.score(reference, distorted).score


def test_concurrent_calls_give_equal_scores(reference, distorted):
    expected = compute_score(reference, distorted)
    scorer = pcqa.Scorer(reference)
    calls = [lambda: compute_score(reference, distorted), lambda: scorer.score(distorted).score]
    with ThreadPoolExecutor(6) as executor:
        assert set(executor.map(lambda call: call(), calls * 12)) == {expected}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_score_after_the_parent_has(reference, distorted):
    expected = compute_score(reference, distorted)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        scores = pool.starmap_async(compute_score, [(reference, distorted)] * 4).get(60)
    assert scores == [expected] * 4


# The timer's thread runs only if the call releases the GIL. Uninterrupted, the call takes hours.
INTERRUPTED_PROGRAM = """
import os, signal, sys, threading
import numpy as np, pcqa
points = np.random.default_rng(0).random((200_000, 3))
try:
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    {call}
except KeyboardInterrupt:
    print(pcqa.score(points[:500], points[:500]).score)
"""


@pytest.mark.parametrize(
    "call",
    [
        "pcqa.score_many([(points, points[1:])] * 10_000)",
        "pcqa.Client('unix:' + sys.argv[1], connect_timeout=600).score(points, points)",
        "pcqa.Client('unix:' + sys.argv[1], connect_timeout=600).score_many([(points, points)])",
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_the_package_usable(call, tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_PROGRAM.format(call=call), tmp_path / "absent.sock"],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.returncode == 0, process.stderr
    assert float(process.stdout) == pytest.approx(5)


def test_importing_loads_no_optional_library():
    program = "import sys, pcqa; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"grpc", "open3d", "pandas", "torch"} & set(modules)


def read_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


@pytest.mark.parametrize("call_count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_memory_does_not_grow(reference, distorted, call_count):
    def run_calls(count):
        for _ in range(count):
            pair = [
                tuple(array[:400].copy() for array in cloud) for cloud in (reference, distorted)
            ]
            # With more threads, the schedule would decide when each one's malloc arena grows.
            pcqa.score(*pair, metrics=["pointpca2", "psnr"], point_values=True, threads=1)
            with pytest.raises(pcqa.InputError):
                pcqa.score(pair[0], pair[1][0], threads=1)

    run_calls(100)
    before = read_resident_bytes()
    run_calls(call_count)
    # Leaking either input of each call would exceed this.
    assert read_resident_bytes() - before < 1 << 20


@pytest.mark.parametrize(
    "program",
    [
        "start(lambda: [pcqa.score(points, points) for _ in itertools.count()]); time.sleep(0.5)",
        "start(lambda: describe_absent_server()); time.sleep(0.2)",
        "sessions = []; start(lambda: sessions.append(open_session())).join()",
        "session = open_session(); os.fork() and sys.exit(os.wait()[1])",
    ],
    ids=["scoring thread", "connecting thread", "session of another thread", "forked child"],
)
def test_the_interpreter_exits_cleanly(program, server, tmp_path):
    setup = """
import itertools, os, sys, threading, time
import numpy as np, pcqa
points = np.random.default_rng(0).random((500, 3))
def start(target):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
def describe_absent_server():
    pcqa.Client("unix:" + sys.argv[2], connect_timeout=600).describe()
def open_session():
    session = pcqa.Client(sys.argv[1]).open_session(points)
    session.score(points)
    return session
"""
    command = [sys.executable, "-c", setup + program, server.address, tmp_path / "absent.sock"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == 0, process.stderr
