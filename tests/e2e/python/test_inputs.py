"""Arrays of any layout give one result, and invalid ones an exception that names the argument."""

import copy
import io

import numpy as np
import pcqa
import pytest


def compute_psnr(reference, distorted, **options):
    return pcqa.score(reference, distorted, metrics="psnr", peak=1023, **options)["psnr"].predictors


def make_packed_view(array):
    """Rows at an odd stride and an unaligned address, as in a binary PLY file."""
    records = np.zeros(len(array), [("padding", "u1"), ("values", array.dtype, 3)])
    records["values"] = array
    return records["values"]


def make_read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = [
    np.asfortranarray,
    make_packed_view,
    make_read_only,
    lambda array: array[::-1].copy()[::-1],
    lambda array: array[:, ::-1].copy()[:, ::-1],
    lambda array: array.astype(array.dtype.newbyteorder(">")),
    lambda array: array.tolist(),
]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_every_type_and_layout_gives_one_result(reference, distorted, server, dtype):
    voxels = np.round(distorted[0] * 4 + 100)
    shifted = (reference[0] * 4 + 100, reference[1])
    expected = compute_psnr(shifted, (voxels, distorted[1]))
    arrays = [array.astype(dtype) for array in (voxels, distorted[1])]
    for arrange in LAYOUTS:
        assert compute_psnr(shifted, pcqa.PointCloud(*map(arrange, arrays))) == expected
    remote = pcqa.Client(server.address).score(shifted, tuple(arrays), metrics="psnr", peak=1023)
    assert remote["psnr"].predictors == expected


def test_colour_ranges_and_combined_columns_are_equivalent(reference, distorted):
    positions, colours = distorted
    expected = compute_psnr(reference, distorted)
    rgba = np.column_stack([colours, np.full(len(colours), 255, "u1")])
    for cloud in [
        (positions, colours / 255),
        (positions, colours.astype("u2") * 257),
        (positions, rgba),
        [positions, colours],
        np.column_stack(distorted),
    ]:
        assert compute_psnr(reference, cloud) == expected


def test_survey_coordinates_keep_their_precision(reference, distorted):
    offset = np.array([500_000.0, 4_000_000.0, 0])
    expected = compute_psnr(reference[0], distorted[0])["d1_mse"]
    actual = compute_psnr(reference[0] + offset, distorted[0] + offset)["d1_mse"]
    assert actual == pytest.approx(expected, rel=1e-4)


def test_non_finite_points_are_dropped_and_counted(reference, distorted):
    positions = np.vstack([distorted[0], [[np.nan, 0, 0], [0, np.inf, 0]]])
    assessment = pcqa.score(reference[0], positions, metrics="psnr", peak=1023)
    assert assessment.distorted_counts["dropped"] == 2
    assert assessment["psnr"].predictors == compute_psnr(reference[0], distorted[0])


def test_read_cloud_gives_read_only_arrays(pair, reference):
    cloud = pcqa.read_cloud(pair[0])
    np.testing.assert_array_equal(cloud.positions, reference[0])
    np.testing.assert_array_equal(cloud.colours, reference[1])
    assert not cloud.positions.flags.writeable
    assert cloud.normals is None


def test_a_copy_of_a_file_cloud_is_scored_as_it_is(pair):
    original = pcqa.read_cloud(pair[0])
    duplicate = copy.deepcopy(original)
    assert not duplicate.colours.flags.writeable
    duplicate.colours.flags.writeable = True
    duplicate.colours[:] = 0
    assert compute_psnr(original, duplicate)["y_psnr"] < 10


def test_float_colours_in_two_ranges_get_a_finding(reference):
    positions, colours = reference
    clouds = (positions, colours.astype(float)), (positions, colours / 255)
    findings = pcqa.score(*clouds, metrics="psnr")["psnr"].findings
    assert [finding.kind for finding in findings] == ["colour_range"]
    assert pcqa.compute_pointpca2(*clouds[0], *clouds[1])[0] == 1


@pytest.mark.parametrize(
    ("cloud", "message"),
    [
        (np.zeros((100, 2)), r"distorted: positions must have the shape \(N, 3\), not \(100, 2\)"),
        (np.zeros((3, 100)), "shape"),
        (np.zeros(300), "shape"),
        (np.zeros((0, 3)), "distorted: "),
        (np.full((100, 3), np.nan), "distorted: "),
        (np.zeros((100, 3), complex), "floats or integers"),
        (np.zeros((100, 3), object), "floats or integers"),
        (np.ma.masked_less(np.eye(3), 1), "masked"),
        (None, "a PointCloud, a path, an array or a tuple of arrays, not NoneType"),
        (io.BytesIO(b"ply"), "not BytesIO"),
        ((None,) * 5, "1 to 4 arrays"),
        (__file__ + "\0", "distorted contains a null character"),
        ([[1, 2, 3], [4]], "not an array"),
        ((np.zeros((100, 3)), np.zeros((99, 3))), "colours has 99 rows, but positions has 100"),
        (np.random.default_rng(0).random((100, 3)), "geometry_only=True"),
        ("absent.ply", "absent.ply: "),
    ],
)
def test_an_invalid_cloud_is_a_value_error(reference, cloud, message):
    with pytest.raises(ValueError, match=message) as caught:
        pcqa.score(reference, cloud)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "vmaf"}, "choose from pointpca2"),
        ({"threads": 0}, "threads"),
        ({"sample": -1}, "sample"),
        ({"error_map": "gif"}, "error_map"),
        ({"device": "tpu"}, "tpu"),
        ({"device": 0}, "device must be a string, not 0"),
        ({"threads": 1.5}, "threads must be an integer"),
        ({"metrics": [1]}, "each of metrics must be a string"),
        ({"parameters": "k=3"}, "parameters must be a dict"),
        ({"parameters": {"k": "\udc80"}}, "udc80"),
        ({"viewing_resolution": 0.5}, "viewing_resolution must be an integer"),
        ({"model_directory": 3}, "model_directory must be a path"),
        ({"error_map_predictor": "t_mu_y"}, "need the argument error_map"),
    ],
)
def test_an_invalid_option_is_a_value_error(reference, options, message):
    with pytest.raises(pcqa.InputError, match=message):
        pcqa.score(reference, reference, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda points: pcqa.PointCloud(points, colour_bits="8"), "colour_bits must be an integer"),
        (lambda points: pcqa.PointCloud(points, name=3), "name must be a string"),
        (lambda points: pcqa.Scorer(points, cache_bytes=None), "cache_bytes must be a number"),
        (lambda _: pcqa.read_cloud(None), "path must be a path"),
        (lambda _: pcqa.pool_frames("123"), "values must be a sequence of numbers"),
        (lambda _: pcqa.Client(50051), "address must be a string"),
        (lambda _: pcqa.Client("unix:absent.sock", timeout="3"), "timeout must be a positive"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(reference, call, message):
    with pytest.raises(pcqa.InputError, match=message):
        call(reference[0])


def test_none_selects_the_default_of_an_option(reference, distorted):
    options = dict.fromkeys(["metrics", "models", "parameters", "threads", "model_directory"])
    assert pcqa.score(reference, distorted, **options) == pcqa.score(reference, distorted)


def test_an_array_that_is_resized_after_validation_is_refused(reference):
    colours = reference[1].copy()
    cloud = pcqa.PointCloud(reference[0], colours)
    colours.resize((10, 3), refcheck=False)
    with pytest.raises(pcqa.InputError, match="colours changed"):
        pcqa.score(cloud, reference)


@pytest.mark.slow
def test_tensors_and_open3d_clouds_equal_arrays(reference, distorted):
    torch = pytest.importorskip("torch")
    open3d = pytest.importorskip("open3d")
    positions, colours = distorted
    legacy = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(positions.astype(float)))
    legacy.colors = open3d.utility.Vector3dVector(colours / 255)
    tensors = (torch.tensor(positions, requires_grad=True), torch.tensor(colours))
    for cloud in (tensors, legacy, open3d.t.geometry.PointCloud.from_legacy(legacy)):
        assert compute_psnr(reference, cloud) == compute_psnr(reference, distorted)
