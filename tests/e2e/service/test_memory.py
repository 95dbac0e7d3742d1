"""What the server reserves is enough for the work, and not so much that it refuses work."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.recfunctions import append_fields
from support import clouds
from support.protocol import END, Stream, make_options, make_upload_messages, messages, score
from support.server import wait_until

POINTS = 300_000
MAP = messages.ErrorMapOptions
WORKLOADS = {
    "pointpca2": {},
    "pointpca": {"metrics": ["pointpca"]},
    "psnr": {"metrics": ["psnr"]},
    "pc_error": {"metrics": ["psnr"], "parameters": {"duplicates": "keep", "ties": "pc_error"}},
    "pcqm": {"metrics": ["pcqm"]},
    "pointssim": {"metrics": ["pointssim"]},
    "angular": {"metrics": ["angular"]},
    "point-to-distribution": {"metrics": ["point-to-distribution"]},
    "reflectance": {"metrics": ["psnr", "pointpca2"]},
    "viewing_resolution": {"viewing_resolution": 64},
    "fine_viewing_resolution": {"viewing_resolution": 300},
    "reference_cache": {},
    "group": {"distorted_count": 4},
    "html_map": {"error_map": MAP(format=MAP.FORMAT_HTML)},
    "aligned_sample": {"align": True, "parameters": {"sample": "100000"}},
    "ply_map": {"error_map": MAP(format=MAP.FORMAT_PLY)},
    "png_map": {"error_map": MAP(format=MAP.FORMAT_PNG)},
}
DISTORTED_COUNTS = {"reference_cache": 3, "group": 4}


def skip_if_sanitized(server):
    if "san.so" in Path(f"/proc/{server.process.pid}/maps").read_text():
        pytest.skip("a sanitizer multiplies memory")


@pytest.fixture
def worst_case_pair(work):
    """Half of the distorted cloud is far away, which makes for long searches and many strays."""
    reference = clouds.make_sphere(POINTS)
    if work == "reflectance":
        values = reference["red"].astype(np.float32)
        reference = append_fields(reference, "reflectance", values, usemask=False)
    distorted = clouds.add_noise(reference)
    distorted["x"][::2] += 1000
    return clouds.encode_ply(reference), clouds.encode_ply(distorted)


@pytest.mark.parametrize("work", WORKLOADS)
def test_a_reservation_bounds_resident_memory(start_server, reference, worst_case_pair, work):
    # This budget has no page pool, whose memory no call reserves.
    server = start_server("--threads", 1, "--memory-budget", "287MiB")
    skip_if_sanitized(server)
    score(server.make_stub(), reference, reference, **WORKLOADS[work])  # Pages the code in.
    wait_until(lambda: server.read_metric("pcqa_open_calls") == 0)
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = server.read_memory_bytes()

    exact = make_options(max_distorted_points=POINTS, **WORKLOADS[work])
    stream = Stream(server.make_stub(), exact, *make_upload_messages(worst_case_pair[0])[:-1])
    wait_until(lambda: server.read_metric("pcqa_running_requests"))
    reserved = server.read_metric("pcqa_memory_reserved_bytes")
    distorted_count = DISTORTED_COUNTS.get(work, 1)
    stream.send(END, *make_upload_messages(worst_case_pair[1]) * distorted_count)
    for _ in range(distorted_count - 1):
        # The reservation grows for the cache or the group before they are used.
        assert stream.read_answer().results
        reserved = max(reserved, server.read_metric("pcqa_memory_reserved_bytes"))
    results = stream.close()[-1].results
    names = [predictor.name for predictor in results[0].predictors]
    assert ("reflectance_psnr" in names) == (work == "reflectance")
    used = server.read_memory_bytes("VmHWM") - before
    print(f"{work}: used {used / 2**20:.1f} of {reserved / 2**20:.1f} MiB")
    assert used <= reserved


def test_pooled_pages_go_back_to_the_system(start_server, reference):
    server = start_server("--threads", 1, "--memory-budget", "4GiB")
    skip_if_sanitized(server)
    score(server.make_stub(), reference, reference)
    before = server.read_memory_bytes()
    cloud = clouds.encode_ply(clouds.make_sphere(1_500_000))  # 23 MiB in each of three arrays.
    assert score(server.make_stub(), cloud, cloud)[0].results
    wait_until(lambda: server.read_memory_bytes() < before + 20 * 2**20)


def test_png_map_reserves_a_depth_buffer_for_each_thread(start_server, reference):
    def get_reserved_bytes(threads):
        server = start_server("--threads", threads, "--memory-budget", "1GiB")
        stream = Stream(
            server.make_stub(),
            make_options(**WORKLOADS["png_map"]),
            *make_upload_messages(reference)[:-1],
        )
        wait_until(lambda: server.read_metric("pcqa_running_requests"))
        reserved_bytes = server.read_metric("pcqa_memory_reserved_bytes")
        stream.call.cancel()
        return reserved_bytes

    one, two, four = map(get_reserved_bytes, (1, 2, 4))
    assert four - one == 3 * (two - one) > 0


@pytest.mark.parametrize(("budget", "threads"), [("64MiB", 1), ("256MiB", 7)])
def test_small_budget_limits_the_thread_count(start_server, budget, threads):
    stub = start_server("--threads", 64, "--memory-budget", budget).make_stub()
    assert stub.Describe(messages.DescribeRequest()).threads == threads
    cloud = clouds.encode_ply(clouds.make_sphere(20_000))
    assert score(stub, cloud, cloud)[0].results
