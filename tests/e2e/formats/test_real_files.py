"""Files from other tools, with independently computed summaries."""

import json

import numpy as np
import pytest


def test_info_matches_every_case(run_json, real_data):
    directory = real_data("cases/cases.json").parent
    cases = json.loads((directory / "cases.json").read_text())
    cases = [case for case in cases if "points" in case["expected"]]
    assert cases
    for case in cases:
        expected = case["expected"]
        (info,) = run_json("info", directory / case["arguments"][1])
        assert int(info["points"]) == expected["points"], case["kind"]
        tolerance = 1e-5 * np.max(np.subtract(expected["max"], expected["min"]))
        for key in ["min", "max"]:
            assert info[key] == pytest.approx(expected[key], abs=tolerance), case["kind"]
        for key in expected.keys() & {"mean_rgb", "mean_reflectance"}:
            assert info.get(key, []) == pytest.approx(expected[key], rel=1e-4), case["kind"]
