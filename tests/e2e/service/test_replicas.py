"""Three replicas are restarted and killed while `pcqa` commands run against them."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import clouds
from support.server import wait_until


@pytest.mark.parametrize(
    ("points", "clients", "rounds"),
    [(3_000, 3, 1), pytest.param(50_000, 12, 3, marks=pytest.mark.slow)],
    ids=["short", "full"],
)
def test_a_rolling_restart_and_a_crash_lose_nothing(
    start_server, pcqa, tmp_path, points, clients, rounds
):
    replicas = [start_server("--threads", 1) for _ in range(3)]
    reference = clouds.make_sphere(points)
    files = [
        clouds.write_ply(tmp_path / f"{step}.ply", clouds.add_noise(reference, step / 10))
        for step in range(5)
    ]
    target = "ipv4:" + ",".join(replica.address for replica in replicas)
    command = ["score", *files, "--format", "csv", "--server", target]
    expected = pcqa(*command)
    assert expected.returncode == 0, expected.stderr
    over = threading.Event()

    def run_client():
        while not over.is_set():
            result = pcqa(*command)
            assert (result.returncode, result.stdout) == (0, expected.stdout), result.stderr

    def restart_while_busy(replica, how):
        wait_until(lambda: replica.read_metric("pcqa_running_requests"))
        assert replica.stop(how) == (0 if how == signal.SIGTERM else -how)
        replica.start()

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(run_client) for _ in range(clients)]
        try:
            for turn in range(rounds):
                for replica in replicas:
                    restart_while_busy(replica, signal.SIGTERM)
                restart_while_busy(replicas[turn], signal.SIGKILL)
        finally:
            over.set()
        for future in running:
            future.result()
