"""docs/draco-walkthrough.sh, on smaller clouds."""

import os
import re
import shutil
import subprocess

import pytest
from report.results import parse_bd_rates
from support import programs


def test_the_draco_walkthrough(tmp_path):
    if not shutil.which("draco_encoder"):
        pytest.skip("draco is not installed")
    script = [programs.ROOT / "docs/draco-walkthrough.sh", tmp_path / "walkthrough"]
    variables = {"PATH": f"{programs.BIN}:{os.environ['PATH']}", "FRAMES": "2", "POINTS": "30000"}
    process = subprocess.run(
        script, env=programs.make_environment(variables), capture_output=True, text=True
    )
    savings = parse_bd_rates(process)
    assert savings.keys() == {"figure0", "figure1", "Mean"} and max(savings.values()) < 0
    assert process.stdout.count(",draco-cl7,last-year,d1_psnr,-50,") == 2
    assert len(re.findall(r"draco-cl7 +qp\d+ .* Mbit/s +cheapest", process.stdout)) == 2
    assert (tmp_path / "walkthrough/report_viewers/1.html").exists()
    assert re.search(r"figure0/cl7-qp8/1.drc.* pointpca2 fell", process.stderr)
    assert process.stdout.endswith("The gate's exit status: 1\n")
