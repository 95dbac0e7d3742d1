import numpy as np
import pytest
from pcqa_train import ply
from pcqa_train.common import InputError

POSITIONS = np.array([[0.1, -2, 1e6 + 0.001], [4, 5, 6]])
COLOURS = np.array([[1, 2, 3], [255, 0, 10]], np.uint8)


@pytest.mark.parametrize(("axis_type", "precision"), [("float", "f4"), ("double", "f8")])
def test_a_file_reads_back(tmp_path, axis_type, precision):
    positions, colours = ply.read(ply.write(tmp_path / "a.ply", POSITIONS, COLOURS, axis_type))
    assert (positions == POSITIONS.astype(precision)).all() and (colours == COLOURS).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"little", b"big"),
        (b"vertex 2", b"vertex 3"),
        (b"uchar red", b"uchar alpha"),
        (b"float x", b"real x"),
        (b"end_header\n", b""),
    ],
)
def test_other_files_are_refused(tmp_path, old, new):
    path = ply.write(tmp_path / "a.ply", POSITIONS, COLOURS)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match="a.ply: not"):
        ply.read(path)
