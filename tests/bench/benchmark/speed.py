"""The sections on the speed and memory of scoring."""

from pcqa_train import ply

from benchmark import peer
from benchmark.clouds import Clouds, Pair
from benchmark.degenerate_geometry import generate_degenerate_pairs
from benchmark.peer import get_peer_cost
from benchmark.processes import BIN, run_command
from benchmark.product import Server, measure_on_new_server, time_command
from benchmark.registry import Table, section
from benchmark.tables import COMPARISON_HEADER, format_comparison, format_milliseconds


@section("exact")
def measure_exact_scoring(clouds: Clouds) -> Table:
    """Exact PointPCA2 against the peer"""
    yield COMPARISON_HEADER
    ladder = [clouds.get_rate_pair(rate) for rate in range(1, 7)]
    real_scans = [
        clouds.get_real_pair("guanyin", "noisy"),
        clouds.get_real_pair("guanyin", "draco_q9"),
        clouds.get_real_pair("office", "draco_q9"),
    ]
    with Server() as server:
        for pair in [*ladder, *filter(None, real_scans)]:
            yield format_comparison(pair.name, server.time_score(pair), get_peer_cost(pair).seconds)
        ladder_seconds = server.time_score(ladder[0], *(pair.distorted for pair in ladder[1:]))
        yield format_comparison(
            "all six rates in one command",
            ladder_seconds,
            sum(get_peer_cost(p).seconds for p in ladder),
        )


@section("memory")
def measure_memory(clouds: Clouds) -> Table:
    """Each metric's time and the server's peak memory at rate 5, against the peer's PointPCA2"""
    yield [*COMPARISON_HEADER, "pcqa", "Peer", "Ratio"]
    pair = clouds.get_rate_pair(5)
    peer_cost = get_peer_cost(pair)
    for metric in ("pointpca2", "pointpca", "psnr"):
        cost = measure_on_new_server(pair, "--metric", metric)
        sizes = [
            f"{cost.peak_mb:.0f} MB",
            f"{peer_cost.peak_mb:.0f} MB",
            f"{cost.peak_mb / peer_cost.peak_mb:.2f}",
        ]
        yield [*format_comparison(metric, cost.seconds, peer_cost.seconds), *sizes]


@section("features")
def measure_features(clouds: Clouds) -> Table:
    """Formats, interfaces, options and instruction sets, at rate 5"""
    yield COMPARISON_HEADER
    pair = clouds.get_rate_pair(5)
    peer_cost = get_peer_cost(pair).seconds
    options = {
        "`--geometry-only`": ["--geometry-only"],
        "all three metrics": [f"--metric={name}" for name in ("pointpca2", "pointpca", "psnr")],
        "`--align`": ["--align"],
        "error map, PLY": ["--error-map", str(clouds.scratch_directory / "map.ply")],
        "error map, PNG": ["--error-map", str(clouds.scratch_directory / "map.png")],
    }
    with Server() as server:
        for file_format in ("ascii", "pcd", "gzip", "draco"):
            yield format_comparison(
                f"both files {file_format}",
                server.time_score(clouds.convert_pair(pair, file_format)),
                peer_cost,
            )
        for name, arguments in options.items():
            yield format_comparison(name, server.time_score(pair, *arguments), peer_cost)
        times = run_command(BIN / "library_bench", server.address, pair.reference, pair.distorted)
        call, session = map(float, times.split())
        yield format_comparison("client library, one call", call, peer_cost)
        yield format_comparison("client library, reference kept open", session, peer_cost)
    yield format_comparison(
        "no running server", time_command("score", pair.reference, pair.distorted), peer_cost
    )
    settings = [("--instruction-set", name) for name in ("AVX-512", "AVX2", "SSE4", "NEON")]
    for flags in [*settings, ("--search", "pcl")]:
        with Server(*flags) as server:
            if server.started:
                yield format_comparison(f"`{' '.join(flags)}`", server.time_score(pair), peer_cost)


@section("sampled")
def measure_sampled_scoring(clouds: Clouds) -> Table:
    """`--sample 32768`"""
    yield [*COMPARISON_HEADER, "PointPCA3", "Times faster", "Score less exact score"]
    with Server() as server:
        for pair in map(clouds.get_rate_pair, range(1, 7)):
            cost = server.time_score(pair, "--sample=32768")
            other = ["not installed", ""]
            if peer.get_version("pointpca3"):
                other = format_comparison(
                    "", cost, peer.measure_package("pointpca3", pair).seconds
                )[2:]
            error = server.get_score(pair, "--sample=32768") - server.get_score(pair)
            yield [
                *format_comparison(pair.name, cost, get_peer_cost(pair).seconds),
                *other,
                f"{error:+.3f}",
            ]


@section("untuned")
def measure_untuned_clouds(clouds: Clouds) -> Table:
    """Other clouds, which played no part in tuning"""
    yield COMPARISON_HEADER
    pairs = [
        clouds.generate_pair(10_000),
        clouds.generate_pair(100_000, level=6, variant=1),
        clouds.generate_pair(300_000, level=1, variant=2),
        clouds.generate_pair(300_000, level=3, variant=3, floats=True),
    ]
    if clouds.real_directory:
        reference = clouds.real_directory / "lion.ply"
        positions, colours = ply.read(reference)
        coarse = ply.write(clouds.scratch_directory / "lion.ply", positions.round(2), colours)
        pairs.append(Pair("lion, rounded to centimetres", reference, coarse))
    with Server() as server:
        for pair in pairs:
            yield format_comparison(pair.name, server.time_score(pair), get_peer_cost(pair).seconds)


@section("scaling")
def measure_scaling(clouds: Clouds) -> Table:
    """Ten times the points"""
    yield [
        "Metric",
        "Points",
        "Time",
        "Peak",
        "Time at 10 times",
        "Peak",
        "Time ratio",
        "Memory ratio",
    ]
    for metric, points in (("pointpca2", 1_000_000), ("psnr", 1_000_000), ("pointpca", 800_000)):
        small, large = (
            measure_on_new_server(clouds.generate_pair(n), "--metric", metric)
            for n in (points, 10 * points)
        )
        costs = [
            cell
            for c in (small, large)
            for cell in (format_milliseconds(c.seconds), f"{c.peak_mb:,.0f} MB")
        ]
        ratios = [f"{large.seconds / small.seconds:.1f}", f"{large.peak_mb / small.peak_mb:.1f}"]
        yield [metric, f"{points:,}", *costs, *ratios]


@section("degenerate")
def measure_degenerate_geometry(clouds: Clouds) -> Table:
    """Degenerate geometry on 300,000 points, as a multiple of the ordinary pair's time"""
    metrics = ("pointpca2", "pointpca", "psnr")
    yield ["Case", *metrics]
    ordinary, *pairs = generate_degenerate_pairs(clouds, 300_000)
    with Server() as server:
        ordinary_seconds = {
            metric: server.time_score(ordinary, "--metric", metric) for metric in metrics
        }
        yield [ordinary.name, *map(format_milliseconds, ordinary_seconds.values())]
        for pair in pairs:
            yield [
                pair.name,
                *(
                    f"{server.time_score(pair, '--metric', m) / ordinary_seconds[m]:.1f}"
                    for m in metrics
                ),
            ]


@section("stages")
def measure_stages(clouds: Clouds) -> Table:
    """Where the server's time goes, at rate 5"""
    yield ["Stage", "One thread", "Two threads", "Ratio"]
    runs = []
    for threads in ("1", "2"):
        with Server("--threads", threads) as server:
            times = server.read_stage_times(clouds.get_rate_pair(5))
        del times["queue"]
        times["all but `receive`"] = sum(times.values()) - times["receive"] - times["request"]
        runs.append(times)
    one, two = runs
    for stage in one:
        yield [
            stage,
            f"{one[stage] * 1000:.1f} ms",
            f"{two[stage] * 1000:.1f} ms",
            f"{one[stage] / two[stage]:.2f}",
        ]


@section("batch")
def measure_batch_throughput(clouds: Clouds) -> Table:
    """A batch of 60 jobs on a server with two threads"""
    yield ["Points", "Time", "Server busy", "Client's peak"]
    for points in (200_000, 800_000):
        manifest = clouds.write_manifest(points, frames=10)
        with Server("--threads", "2") as server:
            client, server_seconds = server.measure_batch(manifest)
        busy = server_seconds / (2 * client.seconds)
        yield [
            f"{points:,}",
            format_milliseconds(client.seconds),
            f"{busy:.0%}",
            f"{client.peak_mb:.0f} MB",
        ]
