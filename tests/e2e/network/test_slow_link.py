"""A client and a server in a network namespace whose loopback interface is rate-limited."""

import csv
import os
import shutil
import subprocess

import pytest
from support import clouds, programs

LINK_SCRIPT = """
ip link set lo up mtu 1500
tc qdisc add dev lo root tbf rate "$RATE" burst 16kb latency 400ms
"""
# The server writes the rest of its log as it stops. After an error it ends with its PID namespace.
BATCH_SCRIPT = """
"$BIN/pcqa-server" --metrics-listen off --stall-timeout "$STALL_TIMEOUT" 2> server.log &
"$BIN/pcqa" batch jobs.csv --output results.csv --sample 1000 --streams 4 \\
    --server 127.0.0.1:50051 --connect-timeout 60
kill $!
wait
"""
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child"]


def run_batch(directory, job_count, points, rate, stall_timeout):
    """Returns the server's log."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not shutil.which("tc", path=path):
        pytest.skip("needs tc")
    variables = {"BIN": programs.BIN, "RATE": rate, "STALL_TIMEOUT": stall_timeout, "PATH": path}
    env = programs.make_environment(variables)
    if subprocess.run([*UNSHARE, "sh", "-ec", LINK_SCRIPT], env=env).returncode:
        pytest.skip("cannot create a network namespace with a rate limit")
    reference = clouds.make_sphere(points)
    clouds.write_ply(directory / "distorted.ply", clouds.add_noise(reference[:2000]))
    rows = ["reference,distorted"]
    for index in range(job_count):
        clouds.write_ply(directory / f"{index}.ply", reference)
        rows.append(f"{index}.ply,distorted.ply")
    (directory / "jobs.csv").write_text("\n".join(rows) + "\n")
    result = subprocess.run(
        [*UNSHARE, "sh", "-ec", LINK_SCRIPT + BATCH_SCRIPT],
        cwd=directory,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    with (directory / "results.csv").open(newline="") as file:
        assert [bool(row["score"]) for row in csv.DictReader(file)] == [True] * job_count
    return (directory / "server.log").read_text()


@pytest.mark.slow
def test_batch_at_1500_kilobits_needs_no_retry(tmp_path):
    log = run_batch(tmp_path, job_count=3, points=150_000, rate="1500kbit", stall_timeout="30s")
    assert log.count('method="Score"') == 3


def test_streams_below_the_minimum_rate_upload_one_at_a_time(tmp_path):
    # One stream sends 1 MiB in 0.8 s, and each of four would take 3.4 s.
    log = run_batch(tmp_path, job_count=4, points=100_000, rate="10mbit", stall_timeout="2s")
    assert "upload stalled" in log
