"""`pcqa report`: BD-rate against another implementation, and the cases that get none."""

import numpy as np
import pytest
from batch.files import read_csv, write_csv
from report.results import (
    CURVE,
    FORMAT_1_RESULTS,
    make_native_rows,
    make_rows,
    parse_bd_rates,
    scale_bits,
)


def compute_expected_bd_rate(anchor, tested):
    bjontegaard = pytest.importorskip("bjontegaard")
    curves = [*np.transpose(anchor), *np.transpose(tested)]
    return bjontegaard.bd_rate(*curves, "pchip", require_matching_points=False, min_overlap=0)


def test_bd_rate_agrees_with_the_bjontegaard_package(run_report):
    random = np.random.default_rng(0)

    def generate_curve():
        inner = random.uniform(1, 5, random.integers(0, 7))
        scores = np.sort([random.uniform(1, 2.9), *inner, random.uniform(3.1, 5)])
        return list(zip(np.sort(10 ** random.uniform(4, 6, len(scores))), scores, strict=True))

    pairs = {f"content{i}": (generate_curve(), generate_curve()) for i in range(200)}
    rows = [
        r
        for name, (a, b) in pairs.items()
        for r in make_rows("b", b, name) + make_rows("a", a, name)
    ]
    random.shuffle(rows)
    expected = {name: compute_expected_bd_rate(*pair) for name, pair in pairs.items()}
    expected["Mean"] = np.mean(list(expected.values()))
    assert parse_bd_rates(run_report(rows, "--anchor", "a")) == pytest.approx(expected, abs=0.01)


def test_sequences_enter_with_their_means(pcqa):
    curves = {}
    rows = [row for row in read_csv(FORMAT_1_RESULTS) if row["metric"] == "pointpca2"]
    for number in sorted({row["manifest_row"] for row in rows}):
        frames = [row for row in rows if row["manifest_row"] == number]
        rate = float(frames[0]["bits"]) / sum(int(row["reference_points"]) for row in frames)
        mean = np.mean([float(row["score"]) for row in frames])
        curves.setdefault(frames[0]["codec"], []).append((rate, mean))
    [actual] = parse_bd_rates(pcqa("report", FORMAT_1_RESULTS)).values()
    assert actual == pytest.approx(compute_expected_bd_rate(*curves.values()), abs=0.01)


def test_names_match_in_any_letter_case(run_report):
    halved = [(bits / 2, score) for bits, score in CURVE]
    rows = make_rows("a", CURVE) + make_rows("b", halved[:1]) + make_rows("B", halved[1:], "Figure")
    process = run_report(rows, "--anchor", "A")
    assert parse_bd_rates(process) == {"figure": -50} and "[1]" not in process.stdout
    assert "differ in their number of rate points" in run_report(rows[:-1]).stdout


def test_spellings_of_one_path_are_one_content(run_report):
    rows = make_rows("a", CURVE, "in/ref.ply") + make_rows("b", CURVE, "./in//ref.ply")
    assert parse_bd_rates(run_report(rows)) == {"in/ref.ply": 0}


def test_frames_listed_one_by_one_form_an_encode(run_report):
    rows = make_rows("a", CURVE)
    for rate, (bits, score) in enumerate(CURVE):
        rows += make_rows("b", [(bits * 0.25, score - 0.25)], frame=1, rate=rate)
        rows += make_rows("b", [(bits * 0.75, score + 0.25)], frame=2, rate=rate)
    assert "differ in their number of frames" in run_report(rows).stdout
    rows[:4] = [row | {"frame": n, "rate": row["bits"]} for row in rows[:4] for n in (1, 2)]
    assert parse_bd_rates(run_report(rows)) == {"figure": -50}


@pytest.mark.parametrize(
    ("curve", "cells", "reason"),
    [
        ([(100, 4.6), (200, 4.7)], {}, "do not overlap"),
        ([(100, 2), (200, 4), (300, 3)], {}, "b does not rise"),
        ([(100, 2), (100, 3)], {}, "b does not rise"),
        (CURVE, {"model": "other"}, "mix model other"),
        (CURVE, {"model_digest": "retrained"}, "mix model"),
        (CURVE, {"rules_version": 2}, "mix rules_version 2 and rules_version default"),
        (CURVE, {"parameters": "k: 81 | viewing_resolution: 70"}, "mix viewing_resolution 70"),
        (CURVE, {"reference_points": 123}, "different frames or references"),
        (CURVE[:1], {}, "fewer than two"),
        ([*CURVE, (900, "")], {"error": "cut off"}, "failed or missing"),
        (CURVE, {"frame_count": 2}, "failed or missing"),
        ([*CURVE, ("", 4.8)], {}, "no bits"),
    ],
)
def test_a_reason_replaces_a_misleading_bd_rate(run_report, tmp_path, curve, cells, reason):
    process = run_report(make_rows("a", CURVE) + make_rows("b", curve, **cells))
    assert parse_bd_rates(process) == {} and reason in process.stdout
    assert reason in (tmp_path / "report.html").read_text()


def test_psnr_curves_skip_lossless_points_and_do_not_mix_peaks(run_report):
    def make_psnr_rows(codec, factor, peak=1023):
        curve = scale_bits([*CURVE, (5000, "Infinity")], factor)
        return make_native_rows(codec, curve, "d1_psnr", parameters=f"peak: {peak}")

    anchor = make_psnr_rows("a", 1)
    process = run_report(anchor + make_psnr_rows("b", 2))
    assert parse_bd_rates(process) == {"figure": 100} and "infinite PSNR" in process.stdout
    assert "mix peak 1023 and peak 511" in run_report(anchor + make_psnr_rows("b", 2, 511)).stdout


def test_an_unknown_lower_is_better_measure_gets_a_bd_rate(run_report, tmp_path):
    curve = [(100, 0.008), (200, 0.004), (400, 0.002), (800, 0.001)]
    cells = {"metric": "new", "measures": "blur: lower, colour, 0, , Blurriness"}
    rows = make_native_rows("a", curve, "blur", **cells)
    process = run_report(rows + make_native_rows("b", scale_bits(curve, 0.25), "blur", **cells))
    assert parse_bd_rates(process) == {"figure": -75} and "Blurriness" in process.stdout
    page = (tmp_path / "report.html").read_text()
    assert "Blurriness (lower is better)" in page
    assert "0.008" in page.partition("Worst of all")[2].split("</tr>")[1]

    worsening = [(bits, 1 / value) for bits, value in curve]
    assert (
        "b does not rise"
        in run_report(rows + make_native_rows("b", worsening, "blur", **cells)).stdout
    )


def test_the_peak_and_the_normals_are_stated_and_never_mixed(run_report, tmp_path):
    def make_psnr_rows(codec, normals, source="given"):
        parameters = f"normals: {normals} | peak: 1023 | peak_source: {source}"
        rows = make_native_rows(codec, CURVE, "d2_psnr", parameters=parameters)
        return [row | {"y_psnr": row["d2_psnr"]} for row in rows]

    process = run_report(make_psnr_rows("a", "file") + make_psnr_rows("b", "file", "inferred"))
    assert process.stdout.count("+0.00%") == 2
    for text in (process.stdout, (tmp_path / "report.html").read_text()):
        assert "Parameters of psnr: normals file, peak 1023, peak_source given and inferred" in text

    process = run_report(make_psnr_rows("a", "file") + make_psnr_rows("b", "estimated"))
    assert process.stdout.splitlines()[2].split() == ["figure", "n/a", "[1]", "+0.00%"]
    assert "mix normals estimated and normals file" in process.stdout


@pytest.mark.parametrize(
    ("name", "values", "is_comparable"),
    [("radius", "12", True), ("radius", "13", False), ("peak", "12", False)],
)
def test_a_derived_parameter_may_vary_by_frame_if_it_does_in_every_encode(
    run_report, name, values, is_comparable
):
    rows = []
    for codec, codec_values in [("a", "12"), ("b", values)]:
        for rate, point in enumerate(CURVE):
            for frame, value in enumerate(codec_values):
                cells = {"frame": frame, "rate": rate, "parameters": f"{name}: {value}"}
                rows += make_native_rows(codec, [point], "d1_psnr", **cells)
    process = run_report(rows)
    assert parse_bd_rates(process) == ({"figure": 0} if is_comparable else {})
    assert (f"The curves mix {name}" in process.stdout) != is_comparable


def test_a_lossless_frame_is_left_out_of_the_mean_with_a_note(run_report):
    rows = []
    for codec, factor in [("a", 1), ("b", 0.5)]:
        for rate, (bits, psnr) in enumerate(scale_bits(CURVE, factor)):
            second_psnr = "Infinity" if codec == "b" else psnr
            for frame, value in enumerate([psnr, second_psnr]):
                rows += make_native_rows(codec, [(bits, value)], "d1_psnr", frame=frame, rate=rate)
    process = run_report(rows)
    assert parse_bd_rates(process) == {"figure": -50}
    assert "leave out lossless frames" in process.stdout and "in 4 of the encodes" in process.stderr


def test_the_resolvable_difference_is_shown_with_the_comparison(run_report, tmp_path):
    process = run_report(make_rows("a", CURVE, resolvable_difference=0.55) + make_rows("b", CURVE))
    for text in (process.stdout, (tmp_path / "report.html").read_text()):
        assert "PointPCA2 scores differ by 0.55" in text


def test_predictors_of_one_name_stay_apart_by_metric(run_report, tmp_path):
    rows = []
    for metric, factor in [("first", 0.5), ("second", 2)]:
        cells = {"metric": metric, "measures": "luma: higher, colour, 1, , Luma", "content": metric}
        rows += make_native_rows("a", CURVE, "luma", **cells)
        rows += make_native_rows("b", scale_bits(CURVE, factor), "luma", **cells)
    run_report(rows, output="bd.csv")
    actual = {
        row["measure"]: row["bd_rate"] for row in read_csv(tmp_path / "bd.csv") if row["bd_rate"]
    }
    assert actual == {"first.luma": "-50", "second.luma": "100"}


def test_invalid_input_and_unsafe_output_are_rejected(run_report, pcqa, tmp_path):
    rows = make_rows("a", CURVE)
    assert "the results have a" in run_report(rows, "--anchor", "b").stderr
    assert "newer release" in run_report(make_rows("a", CURVE, pcqa_results=2)).stderr
    assert "cut short" in run_report(make_rows("a", CURVE, pcqa_results="")).stderr

    page = tmp_path / "report.html"
    page.write_text("my only copy")
    assert run_report(rows).returncode == 2 and page.read_text() == "my only copy"
    assert run_report(rows, "--overwrite").returncode == 0
    assert run_report(rows).returncode == 0
    results = tmp_path / "results.csv"
    assert pcqa("report", results, "--output", results, "--overwrite").returncode == 2


def test_a_row_of_means_under_the_results_changes_nothing(pcqa, tmp_path):
    rows = [*read_csv(FORMAT_1_RESULTS), {"stimulus": "Average", "score": 4.6}]
    process = pcqa("report", write_csv(tmp_path / "results.csv", rows))
    assert parse_bd_rates(process) == parse_bd_rates(pcqa("report", FORMAT_1_RESULTS)) != {}


def test_an_unfinished_batch_is_flagged(pcqa, tmp_path):
    results = write_csv(tmp_path / "results.csv", read_csv(FORMAT_1_RESULTS)[:1])
    assert "did not finish" in pcqa("report", results).stderr


def test_an_unknown_extension_is_rejected_before_any_output(run_report, tmp_path):
    process = run_report(make_rows("a", [(100, 3)]), "-o", tmp_path / "r.html", output="t.xlsx")
    assert process.returncode == 2 and "t.xlsx: the extension .xlsx" in process.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


@pytest.mark.parametrize(
    ("parameter", "is_comparable"), [("mse_space: rgb", False), ("distorted_colour_range: 1", True)]
)
def test_an_omitted_parameter_has_its_default_value(run_report, parameter, is_comparable):
    rows = make_native_rows("a", CURVE, "y_psnr", parameters="peak: 127")
    rows += make_native_rows("b", CURVE, "y_psnr", parameters=f"{parameter} | peak: 127")
    process = run_report(rows)
    assert bool(parse_bd_rates(process)) == is_comparable
    assert ("mix mse_space default and mse_space rgb" in process.stdout) != is_comparable
