"""pcqa.score, Scorer and score_many give the command's values."""

import json

import numpy as np
import pcqa
import pytest


def get_values(assessment):
    return {
        name: (result.score, result.predictors, result.meanings)
        for name, result in assessment.items()
    }


def test_arrays_paths_client_and_command_agree_on_every_metric(
    pair, reference, distorted, server, all_metrics, score_with_command
):
    expected = {
        result["metric"]: (
            result.get("score"),
            {p["name"]: float(p["value"]) for p in result["predictors"]},
            {p["name"]: p["meaning"] for p in result["predictors"]},
        )
        for result in score_with_command(*pair, *(f"--metric={name}" for name in all_metrics))
    }
    assert list(expected) == all_metrics
    for score in (pcqa.score, pcqa.Client(server.address).score):
        for clouds in (pair, (reference, distorted), [pcqa.read_cloud(path) for path in pair]):
            assert get_values(score(*clouds, metrics=all_metrics)) == expected


def test_equal_calls_give_equal_json(reference, distorted):
    scorer = pcqa.Scorer(reference, sample=100)
    assert len({json.dumps(scorer.score(distorted).to_dict()) for _ in range(30)}) == 1


def test_the_breakdown_adds_up_to_the_score(reference, distorted):
    assessment = pcqa.score(reference, distorted)
    result = assessment["pointpca2"]
    assert 1 <= assessment.score == result.score < 5
    parts = [*result.contributions.values(), *result.adjustments.values()]
    assert 5 + sum(parts) == pytest.approx(result.score)


def test_a_scorer_repeats_the_single_calls(reference, distorted):
    scorer = pcqa.Scorer(reference, metrics=["pointpca2", "psnr"])
    for cloud in (distorted, reference, distorted):
        expected = pcqa.score(reference, cloud, metrics=["pointpca2", "psnr"])
        assert get_values(scorer.score(cloud)) == get_values(expected)


def test_score_many_keeps_the_order_and_names_the_invalid_pair(reference, distorted):
    subsets = [tuple(array[:count] for array in distorted) for count in (2000, 1500, 10, 900, 500)]
    pairs = [(reference, subset) for subset in subsets]
    results = pcqa.score_many(pairs, return_errors=True)
    assert str(results.pop(2)).startswith("pairs[2][1]: too few distinct points")
    expected = [pcqa.score(*pair) for pair in pairs[:2] + pairs[3:]]
    assert list(map(get_values, results)) == list(map(get_values, expected))
    misshapen, valid = pcqa.score_many([(reference, np.zeros(3)), pairs[0]], return_errors=True)
    assert "shape" in str(misshapen) and valid.score == expected[0].score
    assert list(pcqa.to_dataframe([valid, misshapen])["error"].notna()) == [False, True]
    with pytest.raises(pcqa.InputError, match=r"pairs\[2\]"):
        pcqa.score_many(pairs)


def test_a_scorer_scores_many_clouds_as_it_does_single_ones(reference, distorted):
    scorer = pcqa.Scorer(reference, metrics=["pointpca2", "psnr"])
    clouds = [tuple(array[: 2000 - 100 * i] for array in distorted) for i in range(10)]
    expected = [get_values(scorer.score(cloud)) for cloud in clouds]
    invalid = [np.zeros(3), distorted[0]]
    results = scorer.score_many([*clouds[:3], *invalid, *clouds[3:]], return_errors=True)
    assert str(results.pop(3)).startswith("clouds[3]: positions must have the shape")
    assert str(results.pop(3)).startswith("clouds[4]: the distorted cloud has no colour")
    assert list(map(get_values, results)) == expected
    with pytest.raises(pcqa.InputError, match=r"clouds\[1\]"):
        scorer.score_many([distorted, distorted[0]])
    with pytest.raises(pcqa.InputError, match="list of clouds"):
        scorer.score_many("decoded.ply")


def test_only_pairs_with_the_same_reference_share_it(pair, reference, distorted):
    positions, colours = reference
    # These two start at the address of `reference`.
    prefix, recoloured = (positions[:1500], colours[:1500]), (positions, 255 - colours)
    references = [reference, reference, recoloured, reference, prefix, pair[0], pair[0], pair[1]]
    pairs = [(cloud, distorted) for cloud in [*references, "absent.ply", "absent.ply"]]
    # With more threads than pairs, each pair gets all of them, as a large one does.
    *results, first_error, second_error = pcqa.score_many(pairs, threads=16, return_errors=True)
    expected = [get_values(pcqa.score(cloud, distorted)) for cloud in references]
    assert list(map(get_values, results)) == expected
    assert [result.reference for result in results[:2]] == ["pairs[0][0]", "pairs[1][0]"]
    assert "absent.ply" in str(first_error) and "absent.ply" in str(second_error)


def test_a_block_too_small_for_one_metric_keeps_the_others(reference):
    assessment = pcqa.score(reference[0][:40], reference[0][:30], metrics=["pointpca2", "psnr"])
    assert "needs 81" in assessment["pointpca2"].error
    assert assessment["psnr"].predictors["d1_mse"] > 0


def test_point_values_follow_the_input_order_and_average_to_the_predictors(reference, distorted):
    assessment = pcqa.score(reference, distorted, point_values=True)
    offsets = reference[0][:, np.newaxis] - distorted[0]
    nearest_distances = np.linalg.norm(offsets, axis=2).min(axis=1)
    np.testing.assert_allclose(assessment.point_values["g_pB2pA"], nearest_distances, atol=1e-5)
    for name, value in assessment["pointpca2"].predictors.items():
        assert np.nanmean(assessment.point_values[name], dtype=float) == pytest.approx(
            value, abs=1e-5
        )


def test_an_error_map_marks_the_damaged_region(reference, tmp_path):
    positions, colours = reference
    damaged = np.where(positions[:, :1] > 8, 255 - colours, colours)
    error_map = pcqa.score(reference, (positions, damaged), error_map=True).error_map
    x = error_map.positions[:, 0]
    assert error_map.values[x > 9].min() > error_map.values[x < -3].max()
    assert error_map.colours.shape == positions.shape
    pcqa.score(reference, (positions, damaged), error_map="png").error_map.save(tmp_path / "m.png")
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")


def test_results_print_and_convert(reference, distorted):
    assessment = pcqa.score(reference, distorted, metrics=["pointpca2", "psnr"], peak=1023)
    assert f"pointpca2: {assessment.score:.2f} out of 5" in str(assessment)
    assert (
        json.loads(json.dumps(assessment.to_dict()))["results"][1]["parameters"]["peak"] == "1023"
    )
    with pytest.raises(KeyError, match="requested metrics: pointpca2, psnr"):
        assessment["pcqm"]
    table = pcqa.to_dataframe([assessment, assessment])
    assert list(table["metric"]) == ["pointpca2", "psnr"] * 2
    assert table["d1_psnr"][1] == assessment["psnr"].predictors["d1_psnr"]


def test_compute_pointpca2_gives_the_predictors_and_leaves_its_arguments(reference, distorted):
    unit_colours = reference[1] / 255
    values = pcqa.compute_pointpca2(
        reference[0].astype(float), unit_colours, *distorted, search_size=25
    )
    expected = pcqa.score(reference, distorted, parameters={"k": 25})["pointpca2"].predictors
    assert values.shape == (40,)
    assert list(values) == list(expected.values())
    assert unit_colours.max() <= 1


def test_bd_rate_and_pooling():
    rates, qualities = np.array([4.0, 1, 2, 8]), np.array([36.0, 30, 33, 39])
    assert pcqa.bd_rate(2 * rates, qualities, rates, qualities) == pytest.approx(-50)
    assert pcqa.bd_rate(
        2 * rates, -qualities, rates, -qualities, lower_is_better=True
    ) == pytest.approx(-50)
    assert pcqa.bd_quality(rates, qualities, rates, qualities + 1.5) == pytest.approx(1.5)
    with pytest.raises(pcqa.InputError, match="no range in common"):
        pcqa.bd_rate(rates, qualities, rates, qualities + 20)
    pooled = pcqa.pool_frames([4, 2, 3])
    assert (pooled.mean, pooled.minimum, pooled.worst_index) == (3, 2, 1)
