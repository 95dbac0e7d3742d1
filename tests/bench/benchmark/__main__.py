"""Runs pcqa and its peers on the same cores, and prints Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmark import peer
from benchmark.clouds import Clouds
from benchmark.product import run_pcqa
from benchmark.registry import discover_sections
from benchmark.tables import print_table


def print_environment(clouds: Clouds) -> None:
    print(f"{run_pcqa('--version').strip()} on {len(os.sched_getaffinity(0))} cores.")
    if version := peer.get_version("pointpca2"):
        print(f"The peer is PointPCA2-RS, as pointpca2 {version}.")
        print(f"Its times are cached in {peer.CACHE_DIRECTORY}; delete that to time it again.")
    else:
        print("PointPCA2-RS is not installed, so the peer is pcqa with --search pcl.")
    if not clouds.real_directory:
        print("PCQA_TEST_DATA is not set, so synthetic clouds replace the real ones.")


def main() -> None:
    sections = discover_sections()
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"from {', '.join(sections)}; all by default")
    parser.add_argument(
        "--baseline",
        metavar="DIRECTORY",
        help="the bin directory of another build, which the section 'baseline' alternates with",
    )
    arguments = parser.parse_args()
    names = arguments.sections or list(sections)
    if unknown := set(names) - set(sections):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    if arguments.baseline:
        os.environ["PCQA_BASELINE_BIN"] = arguments.baseline

    with tempfile.TemporaryDirectory(prefix="pcqa-bench-") as scratch_directory:
        clouds = Clouds(Path(scratch_directory))
        print_environment(clouds)
        for name in names:
            print_table(sections[name].__doc__ or name, sections[name](clouds))


if __name__ == "__main__":
    main()
