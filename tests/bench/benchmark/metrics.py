"""The metrics that papers compare against: PCQM, point-to-distribution, PointSSIM and angular."""

from benchmark.clouds import Clouds, Pair
from benchmark.peer import get_peer_cost
from benchmark.product import Server, measure_on_new_server, time_command, time_once
from benchmark.registry import Table, section
from benchmark.tables import COMPARISON_HEADER, format_comparison, format_milliseconds

BASELINE_METRICS = ["pcqm", "point-to-distribution", "pointssim", "angular"]
ALL_METRICS = ["pointpca2", "pointpca", "psnr", *BASELINE_METRICS]


def list_pairs(clouds: Clouds) -> list[Pair]:
    scan = clouds.get_real_pair("guanyin", "noisy") or clouds.generate_pair(300_000, floats=True)
    return [clouds.get_rate_pair(3), clouds.get_rate_pair(5), scan]


@section("baselines")
def measure_baselines(clouds: Clouds) -> Table:
    """Baseline metrics, against the peer's time for PointPCA2"""
    yield COMPARISON_HEADER
    with Server() as server:
        for pair in list_pairs(clouds):
            peer_seconds = get_peer_cost(pair).seconds
            for metric in BASELINE_METRICS:
                seconds = server.time_score(pair, "--metric", metric)
                yield format_comparison(f"{metric}, {pair.name}", seconds, peer_seconds)
            seconds = time_command(
                "pc-error", "-a", pair.reference, "-b", pair.distorted, "--color=1"
            )
            yield format_comparison(f"pc-error, no server, {pair.name}", seconds, peer_seconds)


@section("all-metrics")
def measure_combined_request(clouds: Clouds) -> Table:
    """All seven metrics in one request"""
    yield ["Pair", "Separately", "Together", "Ratio"]
    pair = clouds.get_rate_pair(5)
    with Server() as server:
        separate = sum(server.time_score(pair, "--metric", metric) for metric in ALL_METRICS)
        together = server.time_score(pair, *(f"--metric={metric}" for metric in ALL_METRICS))
    times = map(format_milliseconds, (separate, together))
    yield [pair.name, *times, f"{together / separate:.2f}"]


@section("baseline-scaling")
def measure_baseline_scaling(clouds: Clouds) -> Table:
    """Baseline metrics on ten times the points"""
    yield [
        "Metric",
        "200,000 points",
        "Memory",
        "2,000,000 points",
        "Memory",
        "Time ratio",
        "Neighbour ratio",
    ]
    small_pair, large_pair = (
        clouds.generate_pair(points, floats=True) for points in (200_000, 2_000_000)
    )
    for metric in BASELINE_METRICS:
        small = measure_on_new_server(small_pair, "--metric", metric)
        with Server() as server:
            seconds = time_once(*server.build_command(large_pair, "--metric", metric))
            peak_mb = server.read_peak_mb()
        # A radius neighbourhood grows with the density, and a k-nearest one does not.
        neighbour_ratio = 10 if metric == "point-to-distribution" else 100
        yield [
            metric,
            format_milliseconds(small.seconds),
            f"{small.peak_mb:,.0f} MB",
            format_milliseconds(seconds),
            f"{peak_mb:,.0f} MB",
            f"{seconds / small.seconds:.1f}",
            str(neighbour_ratio),
        ]
