"""Plain PLY files of points, for the tests and the benchmark.

Users' clouds are read by `pcqa.read_cloud`, which accepts every variant.
"""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .common import Array, InputError

Records = NDArray[np.void]
Colours = NDArray[np.uint8]

AXES = ("x", "y", "z")
CHANNELS = ("red", "green", "blue")
BINARY = "binary_little_endian"
# PLY's other names for these, such as float64, are numpy's too.
TYPES = {"uchar": "uint8", "float": "float32", "double": "float64"}


def read(path: Path) -> tuple[Array, Colours]:
    """The positions and colours in a binary file that holds only points."""
    header, _, body = path.read_bytes().partition(b"end_header\n")
    text = header.decode(errors="replace")
    fields = re.findall(r"^property (\w+) (\w+)$", text, re.MULTILINE)
    try:
        rows = np.frombuffer(body, [(name, TYPES.get(kind, kind)) for kind, name in fields])
        if f"\nformat {BINARY} " in text and f"\nelement vertex {len(rows)}\n" in text:
            return _stack_fields(rows, AXES).astype(np.float64), _stack_fields(rows, CHANNELS)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{path}: not a little-endian binary PLY file of coloured points alone")


def write(
    path: Path, positions: Array, colours: Colours, axis_type: str = "float", text: bool = False
) -> Path:
    fields = [(name, TYPES[axis_type]) for name in AXES] + [(name, "uint8") for name in CHANNELS]
    path.write_bytes(encode(np.rec.fromarrays([*positions.T, *colours.T], fields), text))
    return path


def encode(rows: Records, text: bool = False) -> bytes:
    """A whole file, with a property for each field."""
    type_names = {numpy_name: ply_name for ply_name, numpy_name in TYPES.items()}
    header = [
        "ply",
        f"format {'ascii' if text else BINARY} 1.0",
        f"element vertex {len(rows)}",
        *(
            f"property {type_names[rows[name].dtype.name]} {name}"
            for name in _get_field_names(rows)
        ),
        "end_header\n",
    ]
    return "\n".join(header).encode() + (_format_ascii_body(rows) if text else rows.tobytes())


def _get_field_names(rows: Records) -> tuple[str, ...]:
    return rows.dtype.names or ()


def _stack_fields(rows: Records, names: tuple[str, ...]) -> NDArray[Any]:
    return np.column_stack([rows[name] for name in names])


def _format_ascii_body(rows: Records) -> bytes:
    lines = io.BytesIO()
    np.savetxt(lines, _stack_fields(rows, _get_field_names(rows)), fmt="%.9g")
    return lines.getvalue()
