"""Formats the cells of the benchmark's Markdown tables."""

from collections.abc import Iterable

COMPARISON_HEADER = ["Case", "pcqa", "Peer", "Times faster"]


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.02 else 0}f} ms"


def format_comparison(case: str, seconds: float, peer_seconds: float) -> list[str]:
    """Returns a row under COMPARISON_HEADER."""
    speedup = peer_seconds / seconds
    return [case, format_milliseconds(seconds), f"{peer_seconds:.2f} s", f"{speedup:.1f}"]


def print_table(heading: str, rows: Iterable[list[str]]) -> None:
    print(f"\n## {heading}\n")
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if index == 0:
            print("|---" + "|--:" * (len(row) - 1) + "|")
