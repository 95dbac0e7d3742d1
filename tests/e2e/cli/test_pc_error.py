"""`pcqa pc-error` has the arguments, output and exit statuses of MPEG's pc_error."""

import csv
import re

import numpy as np
import pytest
from support import clouds, programs

GOLDEN = programs.ROOT / "tests/data/golden"
NORMALS = [(f"n{axis}", "<f4") for axis in "xyz"]

HEADER = """PCC quality measurement software, version 0.14.2

infile1:        a.ply
infile2:        b.ply
normal1:        n.ply
singlePass:     0
hausdorff:      1
color:          1
lidar:          1
resolution:     0
dropDuplicates: 2
neighborsProc:  1
averageNormals: 1
mseSpace:       0
nbThreads:      1

Verifying if the data is loaded correctly.. The last point is: 6 6 0
Reading file 1 done.
Verifying if the data is loaded correctly.. The last point is: 6 6 0
Reading normal 1 done.
Verifying if the data is loaded correctly.. The last point is: 0 0 1
WARNING: 1 points with same coordinates found and averaged
Reading file 2 done.
Minimum and maximum NN distances (intrinsic resolutions): 2, 2
Peak distance for PSNR: 2
Point cloud sizes for org version, dec version, and the scaling ratio: 16, 16, 1
Calculate D2 with normal calculated from cloudA.
Normals prepared.

WARNING: reflectance metrics are computed without neighborsProc parameter.
"""
# "@" is the block's marker. "*" is too, but a space in the final block.
BLOCK = """   mse@      (p2point): 1
   mse@,PSNR (p2point): 10.7918125
   mse@      (p2plane): 1
   mse@,PSNR (p2plane): 10.7918125
   h.       *(p2point): 1
   h.,PSNR  *(p2point): 10.7918125
   h.       *(p2plane): 1
   h.,PSNR  *(p2plane): 10.7918125
   c[0],    @         : 100
   c[1],    @         : 1
   c[2],    @         : 0
   c[0],PSNR@         : 28.1308036
   c[1],PSNR@         : 48.1308036
   c[2],PSNR@         : inf
 h.c[0],    @         : 100
 h.c[1],    @         : 1
 h.c[2],    @         : 2.22507386e-308
 h.c[0],PSNR@         : 28.1308036
 h.c[1],PSNR@         : 48.1308036
 h.c[2],PSNR@         : inf
   r,       @         : 4
   r,PSNR   @         : 90.3088662
 h.r,       @         : 4
 h.r,PSNR   @         : 90.3088662
"""
HEADINGS = {
    "1": "1. Use infile1 (A) as reference, loop over A, use normals on B. (A->B).\n",
    "2": "2. Use infile2 (B) as reference, loop over B, use normals on A. (B->A).\n",
    "F": "3. Final (symmetric).\n",
}


def make_grid(fields, **values):
    """4 by 4 points, 2 apart."""
    cloud = np.zeros(16, clouds.POSITION + fields)
    cloud["x"], cloud["y"] = (2 * index for index in np.divmod(np.arange(16), 4))
    for name, value in values.items():
        cloud[name] = value
    return cloud


@pytest.fixture
def pc_error(run_with_server, tmp_path):
    """Runs in a directory where b.ply is a.ply raised by 1, with other colours and a duplicate."""
    fields = [*clouds.COLOUR, ("reflectance", "u1")]
    raised = make_grid(fields, z=1, red=110, green=101, reflectance=12)
    files = {
        "a.ply": make_grid(fields, red=100, green=100, reflectance=10),
        "b.ply": np.concatenate([raised, raised[:1]]),
        "n.ply": make_grid(NORMALS, nz=1),
        "bare.ply": make_grid([], z=1),
    }
    for name, cloud in files.items():
        clouds.write_ply(tmp_path / name, cloud)
    return lambda arguments: run_with_server("pc-error", *arguments.split(), cwd=tmp_path)


def test_the_output_is_that_of_pc_error(pc_error):
    process = pc_error("-a a.ply --fileB=b.ply -n n.ply -d 1 --color --lidar=1 --mseSpace=0")
    assert process.returncode == 0, process.stderr
    expected = HEADER + "".join(
        heading + BLOCK.replace("@", marker).replace("*", marker.replace("F", " "))
        for marker, heading in HEADINGS.items()
    )
    output, last_line = process.stdout.split("Job done! ")
    assert output == expected
    assert re.fullmatch(r"\d+(\.\d*[1-9])? seconds elapsed \(excluding .* clouds\)\.\n", last_line)


def test_a_single_pass_without_normals_or_colour(pc_error):
    process = pc_error("-a a.ply -b bare.ply -s 1 -c 1 -l 1 -r 0.1")
    assert process.returncode == 0, process.stderr
    for line in [
        "force running a single pass\n\n",
        "Imported intrinsic resoluiton: 0.100000001\n",
        "WARNING: no color properties in input files, disabling color metrics.\n",
        "WARNING: no reflectance property in input files, disabling reflectance metrics.\n",
        "   mse1,PSNR (p2point): -15.2287873\nJob done!",
    ]:
        assert line in process.stdout


@pytest.mark.parametrize(("first_component", "d2_mse"), [(0, "0.9375"), (np.nan, "nan")])
def test_normals_are_used_as_they_are(pc_error, tmp_path, first_component, d2_mse):
    normals = make_grid(NORMALS, nz=1)
    normals["nz"][0] = first_component
    clouds.write_ply(tmp_path / "n.ply", normals)
    process = pc_error("-a a.ply -b b.ply -n n.ply")
    assert process.returncode == 0, process.stderr
    assert "   mseF      (p2point): 1\n" in process.stdout
    assert f"   mseF      (p2plane): {d2_mse}\n" in process.stdout


@pytest.mark.parametrize(
    ("mode", "sizes", "warning"), [(0, "16, 17, 1.0625", None), (1, "16, 16, 1", "dropped")]
)
def test_duplicates(pc_error, mode, sizes, warning):
    output = pc_error(f"-a a.ply -b b.ply --dropdups={mode}").stdout
    assert f"scaling ratio: {sizes}\n" in output
    assert re.findall(r"found and (\w+)", output) == ([warning] if warning else [])


@pytest.mark.parametrize("distorted", ["ribbon_halved.ply", "ribbon_noisy.ply"])
def test_under_its_own_name_it_gives_the_golden_values(distorted):
    labels = {
        "d1_psnr": "mseF,PSNR (p2point)",
        "d2_psnr": "mseF,PSNR (p2plane)",
        "d1_hausdorff_psnr": "h.,PSNR   (p2point)",
        "d2_hausdorff_psnr": "h.,PSNR   (p2plane)",
        "y_psnr": "c[0],PSNRF",
        "cr_psnr": "c[2],PSNRF",
    }
    files = ["-a", "ribbon_with_normals.ply", "-b", distorted]
    process = programs.run("pc_error", *files, "-c", 1, "-d", 1, "-r", 1023, cwd=GOLDEN)
    lines = (line.split(":", 1) for line in process.stdout.splitlines() if ":" in line)
    printed = {label.strip(): value for label, value in lines}
    with (GOLDEN / "expected.csv").open() as file:
        rows = [
            r for r in csv.DictReader(file) if (r["metric"], r["distorted"]) == ("psnr", distorted)
        ]
    expected = {row["predictor"]: float(row["value"]) for row in rows}
    for name, label in labels.items():
        assert float(printed[label]) == pytest.approx(expected[name], abs=0.001), name


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        ("-a x -b b.ply", "File does not exist: x\nError reading reference point cloud:x\n"),
        ("-a bad.ply -b x", "\n\nError reading reference point cloud:bad.ply\n"),
        ("-a bad.ply -b b.ply -n x", "\n\nError reading reference point cloud:bad.ply\n"),
        ("-a a.ply -b x", "File does not exist: x\nError reading the second point cloud: x\n"),
        ("-a a.ply -b b.ply -n x", "exist: x\nError reading normal reference point cloud:x\n"),
        ("-a a.ply -b b.ply -n a.ply", "\nError reading normal reference point cloud:a.ply\n"),
        (
            "-a a.ply -b b.ply -n bare.ply",
            "\nError reading normal reference point cloud:bare.ply\n",
        ),
    ],
)
def test_an_unreadable_file_gives_status_255(pc_error, tmp_path, arguments, ending):
    (tmp_path / "bad.ply").write_text("ply\n")
    process = pc_error(arguments)
    assert process.returncode == 255 and process.stdout.endswith(ending)


@pytest.mark.parametrize(
    ("arguments", "last_line"),
    [
        ("-n n.ply -b x", "Reading normal 1 done.\n"),
        ("-n x -b b.ply", "Reading file 1 done.\n"),
        ("-n bare.ply -b x", "Reading file 1 done.\n"),
    ],
)
def test_the_files_before_an_unreadable_one_are_reported(pc_error, arguments, last_line):
    expected = HEADER[HEADER.index("Verifying") : HEADER.index(last_line)] + last_line
    output = pc_error(f"-a a.ply {arguments}").stdout.split("nbThreads:      1\n\n")[1]
    assert re.split("File does not exist|Error reading", output)[0] == expected


@pytest.mark.parametrize(
    "arguments",
    ["-b", "--color 1", "--color=true", "--Color=1", "--col=1", "--mseSpace=2", "-r -1", "extra"],
)
def test_bad_usage_prints_the_usage_text(pc_error, assert_cli_error, arguments):
    process = pc_error(f"-a a.ply -b b.ply {arguments}")
    assert_cli_error(process)
    assert process.stdout == pc_error("--help").stdout and "--fileA" in process.stdout


def test_it_takes_the_server_flags(pcqa, pair, tmp_path):
    flags = ["--server", f"unix:{tmp_path}/none", "--connect-timeout=0.1"]
    assert pcqa("pc-error", "-a", pair[0], *flags, "-b", pair[1]).returncode == 3
