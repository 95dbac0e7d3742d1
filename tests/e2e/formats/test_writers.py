"""Seeded property tests: files that laspy and NumPy write give the cloud that they read back."""

import gzip
import io
import struct

import laspy
import lazrs
import numpy as np
import pytest
from support import clouds

COLOUR_FORMATS = {2, 3, 5, 7, 8, 10}


def write_exact_ply(path, positions, colours=None, reflectance=None):
    columns = [("double", axis, "<f8", positions[:, i]) for i, axis in enumerate("xyz")]
    if colours is not None:
        columns += [("uchar", name, "u1", colours[:, i]) for i, name in enumerate("rgb")]
    if reflectance is not None:
        columns.append(("float", "reflectance", "<f4", reflectance))
    rows = np.rec.fromarrays([c[3] for c in columns], dtype=[c[1:3] for c in columns])
    properties = "".join(f"property {c[0]} {c[1]}\n" for c in columns)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n{properties}"
    path.write_bytes(f"{header}end_header\n".encode() + rows.tobytes())
    return path


@pytest.fixture
def assert_cloud(run_json, tmp_path):
    """Asserts that a file has exactly these points, by comparison with a PLY file of them."""

    def compare_with_ply(path, positions, colours=None, reflectance=None):
        (info,) = run_json("info", path)
        assert int(info["points"]) == len(positions)
        assert info["min"] == positions.min(0).tolist()
        assert info["max"] == positions.max(0).tolist()
        assert info.get("mean_rgb", []) == pytest.approx([] if colours is None else colours.mean(0))
        expected_mean = None if reflectance is None else pytest.approx(reflectance.mean(dtype="f8"))
        assert info.get("mean_reflectance") == expected_mean
        expected = write_exact_ply(tmp_path / "expected.ply", positions, colours, reflectance)
        (answer,) = run_json("score", path, expected, "--metric", "psnr")
        predictors = {p["name"]: p["value"] for p in answer["results"][0]["predictors"]}
        errors = {name: value for name, value in predictors.items() if name.endswith("_mse")}
        assert "d1_mse" in errors and not any(errors.values()), errors

    return compare_with_ply


def make_las(point_format, version, count, random):
    """Every field is random, so that each layer and context of the compression is in use."""
    header = laspy.LasHeader(point_format=point_format, version=version)
    header.scales = random.choice([0.01, 0.001, 0.00025, 1.3e-6], 3)
    header.offsets = random.uniform(-5e6, 5e6, 3) * random.integers(2)
    if random.integers(2):
        header.add_extra_dim(laspy.ExtraBytesParams("range", "3u2"))
    header.vlrs.append(laspy.VLR("test", 1, record_data=random.bytes(random.integers(99))))
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(count, header=header))
    las.points.array.view("u1")[:] = random.integers(0, 256, las.points.array.nbytes, "u1")
    las.X, las.Y, las.Z = random.integers(-500_000, 500_000, (3, count))
    if version == "1.4" and random.integers(2):
        las.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("test", 2, record_data=b"x1" * 500)])
    return las


def get_las_attributes(las):
    has_colour = las.point_format.id in COLOUR_FORMATS
    colours = np.column_stack([las.red, las.green, las.blue]) >> 8 if has_colour else None
    return las.xyz, colours, np.asarray(las.intensity)


@pytest.mark.parametrize("suffix", ["las", "laz"])
@pytest.mark.parametrize("point_format", range(11))
def test_las_equals_laspy(assert_cloud, tmp_path, point_format, suffix):
    random = np.random.default_rng([point_format, suffix == "laz"])
    max_formats = {"1.1": 1, "1.2": 3, "1.3": 5, "1.4": 10}
    version = random.choice([v for v, limit in max_formats.items() if point_format <= limit])
    las = make_las(point_format, str(version), random.integers(100, 3000), random)
    las.write(tmp_path / f"cloud.{suffix}")
    assert_cloud(tmp_path / f"cloud.{suffix}", *get_las_attributes(las))


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_las_1_5_equals_laspy(assert_cloud, tmp_path, suffix):
    las = make_las(7, "1.5", 500, np.random.default_rng(6))
    las.write(tmp_path / f"cloud.{suffix}")
    assert_cloud(tmp_path / f"cloud.{suffix}", *get_las_attributes(las))


def test_las_1_0_with_its_start_signature(assert_cloud, tmp_path):
    las = make_las(1, "1.1", 200, np.random.default_rng(0))
    las.header.extra_vlr_bytes = b"\xdd\xcc"
    stream = io.BytesIO()
    las.write(stream)
    stream.getbuffer()[25] = 0
    (tmp_path / "old.las").write_bytes(stream.getvalue())
    assert_cloud(tmp_path / "old.las", *get_las_attributes(las))


def encode_laz(las, chunk_rows, is_variable=False):
    """Returns the file, with chunks of `chunk_rows` points, and the offset of its point data."""
    stream = io.BytesIO()
    las.write(stream, do_compress=True)
    (offset,) = struct.unpack_from("<I", stream.getvalue(), 96)
    header = bytearray(stream.getvalue()[:offset])
    record = header.index(b"laszip encoded") + 52
    struct.pack_into("<I", header, record + 12, 0xFFFFFFFF if is_variable else chunk_rows)
    stream = io.BytesIO()
    stream.write(header)
    compressor = lazrs.LasZipCompressor(stream, lazrs.LazVlr(bytes(header[record:])))
    for start in range(0, len(las.points), chunk_rows):
        compressor.compress_many(las.points.array[start : start + chunk_rows].tobytes())
        if is_variable:
            compressor.finish_current_chunk()
    compressor.done()
    return bytearray(stream.getvalue()), offset


@pytest.mark.parametrize("layout", ["fixed", "table_offset_at_end", "no_table", "variable"])
def test_laz_with_many_chunks(assert_cloud, tmp_path, layout):
    is_variable = layout == "variable"
    las = make_las(7 if is_variable else 3, "1.4", 2501, np.random.default_rng(1))
    las.evlrs = None
    data, offset = encode_laz(las, 250, is_variable)
    if layout == "table_offset_at_end":
        data += data[offset : offset + 8]
        struct.pack_into("<q", data, offset, -1)
    elif layout == "no_table":
        del data[struct.unpack_from("<q", data, offset)[0] :]
        struct.pack_into("<q", data, offset, offset)
    (tmp_path / "cloud.laz").write_bytes(data)
    assert_cloud(tmp_path / "cloud.laz", *get_las_attributes(las))


def test_las_integers_that_resemble_swapped_bytes(assert_cloud, tmp_path):
    random = np.random.default_rng(4)
    las = make_las(0, "1.2", 500, random)
    las.X, las.Y, las.Z = random.integers(64, 1024, (3, 500)) << 16
    las.write(tmp_path / "cloud.las")
    assert_cloud(tmp_path / "cloud.las", *get_las_attributes(las))


def test_las_colour_of_zeros_is_no_colour(assert_cloud, tmp_path):
    las = make_las(2, "1.2", 200, np.random.default_rng(2))
    las.red = las.green = las.blue = np.zeros(200, "u2")
    las.write(tmp_path / "cloud.las")
    assert_cloud(tmp_path / "cloud.las", las.xyz, None, np.asarray(las.intensity))


@pytest.mark.parametrize("point_format", [3, 7])
def test_damaged_las_is_refused(get_error, tmp_path, point_format):
    las = make_las(point_format, "1.4", 1000, np.random.default_rng(3))
    las.evlrs = None
    plain = io.BytesIO()
    las.write(plain)
    compressed, offset = encode_laz(las, 400)
    overwritten = compressed[: offset + 30] + b"\xff" * 600 + compressed[offset + 630 :]
    too_many = compressed[:247] + struct.pack("<Q", 10**9) + compressed[255:]
    for data, cause in [
        (plain.getvalue()[:-500], "truncated"),
        (plain.getvalue()[:200], "truncated"),
        (compressed[:-500], "truncated"),
        (overwritten, "damaged"),
        (too_many, "limit"),
    ]:
        (tmp_path / "bad.las").write_bytes(data)
        assert cause in get_error(tmp_path / "bad.las")


@pytest.mark.parametrize("seed", range(16))
def test_matrix_equals_numpy(assert_cloud, tmp_path, seed):
    random = np.random.default_rng(seed)
    column_count = [3, 4, 6, 9][seed % 4]
    dtype = random.choice(["<", ">"]) + random.choice(["f2", "f4", "f8", "i2", "i4", "i8"])
    count = random.integers(100, 3000)
    positions = random.uniform(-1000, 1000, (count, 3))
    colours = random.integers(0, 256, (count, 3))
    normals = np.eye(3)[random.integers(0, 3, count)] * -1
    attributes = [normals, colours] if column_count == 9 and seed >= 8 else [colours, normals]
    matrix = np.hstack([positions, *attributes])[:, :column_count]
    matrix = matrix.astype(dtype, order=random.choice(["C", "F"]))
    with open(tmp_path / "cloud.npy", "wb") as file:
        np.lib.format.write_array(file, matrix, version=(1 + seed % 3, 0))
    assert_cloud(
        tmp_path / "cloud.npy",
        matrix[:, :3].astype("f8"),
        colours if column_count >= 6 else None,
        colours[:, 0] if column_count == 4 else None,
    )


@pytest.mark.parametrize("seed", range(4))
def test_structured_array_equals_numpy(assert_cloud, tmp_path, seed):
    random = np.random.default_rng(seed)
    fields = [("intensity", ">u2"), ("label", "U3"), ("time", "M8[ns]"), ("valid", "?")]
    if seed % 2:
        fields += [("xyz", "<f8", 3), ("rgb", "u1", 3)]
    else:
        fields += [("X", "<f8"), ("Y", ">f8"), ("Z", "<f8"), *clouds.COLOUR]
    fields = [fields[i] for i in random.permutation(len(fields))]
    array = np.zeros(500, np.dtype(fields, align=seed >= 2))
    positions, colours = random.normal(4e6, 10, (500, 3)), random.integers(0, 256, (500, 3))
    array["intensity"] = random.integers(0, 65536, 500)
    if seed % 2:
        array["xyz"], array["rgb"] = positions, colours
    else:
        array["X"], array["Y"], array["Z"] = positions.T
        array["red"], array["green"], array["blue"] = colours.T
    np.save(tmp_path / "cloud.npy", array)
    assert_cloud(tmp_path / "cloud.npy", positions, colours, array["intensity"])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}], object), "object array"),
        (np.zeros(2, [("x", "f4"), ("y", "O")]), "object array"),
        (np.zeros((3, 100)), "transpose"),
        (np.zeros((100, 5)), "(100, 5)"),
        (np.zeros((100, 3), complex), "<c16"),
    ],
)
def test_other_arrays_are_refused(get_error, tmp_path, array, cause):
    np.save(tmp_path / "bad.npy", array)
    assert cause in get_error(tmp_path / "bad.npy")


@pytest.mark.parametrize("order", "CF")
def test_matrix_with_undeclared_rows_is_refused(get_error, tmp_path, order):
    stream = io.BytesIO()
    np.save(stream, np.random.default_rng(5).random((200, 3)).copy(order))
    (tmp_path / "bad.npy").write_bytes(stream.getvalue().replace(b"(200, 3)", b"(190, 3)"))
    assert "probably has 200 rows" in get_error(tmp_path / "bad.npy")


def get_results(run_json, reference, distorted):
    (answer,) = run_json("score", reference, distorted, "--metric", "pointpca2,psnr")
    return [(r.get("score"), r["predictors"], r["findings"]) for r in answer["results"]]


def write_every_format(stem, cloud, offset):
    """Writes `cloud`, on a grid of 1/64 that is exact in every format, and returns the paths."""
    integers = np.round([cloud[axis] * 64 for axis in "xyz"]).T
    positions = integers.astype("f8") / 64 + offset
    colours = np.column_stack([cloud[name] for name, _ in clouds.COLOUR])
    intensity = colours[:, 0].astype("u2") * 9 + 300
    paths = {s: stem.with_suffix(f".{s}") for s in ["ply", "las", "laz", "npy", "pts", "csv", "gz"]}
    write_exact_ply(paths["ply"], positions, colours, intensity)
    header = laspy.LasHeader(point_format=3)
    header.scales, header.offsets = np.full(3, 1 / 64), np.full(3, offset, "f8")
    las = laspy.LasData(header)
    las.X, las.Y, las.Z = integers.T.astype("i4")
    las.red, las.green, las.blue = colours.T.astype("u2") * 257
    las.intensity = intensity
    las.write(paths["las"])
    las.write(paths["laz"])
    table = np.column_stack([positions, intensity, colours])
    names = "x,y,z,intensity,r,g,b"
    np.save(paths["npy"], np.rec.fromarrays(table.T, names=names))
    np.savetxt(paths["pts"], table, "%.15g", header=str(len(table)), comments="")
    np.savetxt(paths["csv"], table, "%.15g", ",", header=names)
    paths["gz"].write_bytes(gzip.compress(paths["las"].read_bytes()))
    return paths


@pytest.mark.parametrize("offset", [0, 4_000_000])
def test_one_cloud_gives_one_result_in_every_format(run_json, tmp_path, offset):
    reference = write_every_format(tmp_path / "a", clouds.make_sphere(), offset)
    distorted = write_every_format(tmp_path / "b", clouds.add_noise(clouds.make_sphere()), offset)
    expected = get_results(run_json, reference["ply"], distorted["ply"])
    for suffix in reference:
        assert get_results(run_json, reference[suffix], distorted[suffix]) == expected, suffix


def test_one_scan_gives_one_result_in_every_format(run_json, tmp_path):
    sphere = clouds.make_sphere(colour=False)
    for stem, cloud in [("a", sphere), ("b", clouds.add_noise(sphere))]:
        positions = np.column_stack([cloud[axis] for axis in "xyz"])
        scan = np.column_stack([positions, np.abs(np.sin(positions[:, 0]))])
        write_exact_ply(tmp_path / f"{stem}.ply", positions, None, scan[:, 3])
        scan.tofile(tmp_path / f"{stem}.bin")
        np.pad(scan, [(0, 0), (0, 1)]).tofile(tmp_path / f"{stem}.pcd.bin")
        np.save(tmp_path / f"{stem}.npy", scan)
        np.savetxt(tmp_path / f"{stem}.xyz", scan)
    expected = get_results(run_json, tmp_path / "a.ply", tmp_path / "b.ply")
    for suffix in ["bin", "pcd.bin", "npy", "xyz"]:
        files = (tmp_path / f"{stem}.{suffix}" for stem in "ab")
        assert get_results(run_json, *files) == expected, suffix
