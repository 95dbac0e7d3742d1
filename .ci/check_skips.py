"""usage: check_skips.py JUNIT_XML...

Fails if a test was skipped although CI provides what it needs. CI installs every tool, so only the
reasons below, which depend on the machine, are accepted.
"""

import os
import re
import sys
from collections.abc import Iterator
from xml.etree import ElementTree

MACHINE_REASONS = [
    r"no CUDA device",
    r"built without CUDA",
    r"another program has port",
    r"cannot create a (network|PID) namespace",
    r"no IPv6 loopback",
]
MISSING_DATA_REASON = r"PCQA_TEST_DATA"


def list_skips(report_path: str) -> Iterator[tuple[str, str]]:
    """Yields the name and the reason of each skipped test."""
    for case in ElementTree.parse(report_path).iter("testcase"):
        for skip in case.iter("skipped"):
            reason = f"{skip.get('message', '')} {skip.text or ''}".strip()
            yield f"{case.get('classname')}.{case.get('name')}", reason


def main() -> int:
    has_data = "PCQA_TEST_DATA" in os.environ
    accepted = "|".join(MACHINE_REASONS + ([] if has_data else [MISSING_DATA_REASON]))
    errors = [
        f"{name} must not be skipped in CI: {reason}"
        for report_path in sys.argv[1:]
        for name, reason in list_skips(report_path)
        if not re.search(accepted, reason)
    ]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
