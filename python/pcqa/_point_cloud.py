"""Point clouds, and the conversion of everything that the scoring functions accept as one."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from pcqa import _native
from pcqa._arguments import to_integer, to_path, to_string
from pcqa._errors import InputError, LimitError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# The field names under which the NumPy reader finds each attribute.
_FIELDS = {
    "positions": ("x", "y", "z"),
    "colours": ("red", "green", "blue"),
    "normals": ("nx", "ny", "nz"),
    "reflectance": ("reflectance",),
}


class PointCloud:
    """Positions with optional attributes. The arrays are not copied, and never modified.

    Args:
        positions: N x 3, of any float or integer type. Rows that are not finite are left out.
        colours: N x 3 RGB (a fourth, alpha column is ignored): floats from 0 to 1 or to 255, or
            integers of 8, 10, 12 or 16 bits.
        normals: N x 3. D2 PSNR uses the reference's.
        reflectance: N values, in any unit.
        colour_bits: The bit depth of `colours`, if it should not be inferred from their values.
        name: The label in results and error messages.
    """

    def __init__(
        self,
        positions: ArrayLike,
        colours: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        reflectance: ArrayLike | None = None,
        *,
        colour_bits: int | None = None,
        name: str = "",
    ) -> None:
        self.name = to_string("name", name)
        self._colour_bits = _to_colour_bits(colour_bits)
        self._file: tuple[bytes, str] | None = None  # The contents and format, from read_cloud.
        self._arrays = {"positions": _to_table("positions", positions)}
        attributes = {"colours": colours, "normals": normals, "reflectance": reflectance}
        for argument, values in attributes.items():
            if values is None:
                continue
            table = self._arrays[argument] = _to_table(argument, values)
            if len(table) != len(self):
                raise InputError(f"{argument} has {len(table)} rows, but positions has {len(self)}")

    @property
    def positions(self) -> NDArray[Any]:
        return self._arrays["positions"]

    @property
    def colours(self) -> NDArray[Any] | None:
        return self._arrays.get("colours")

    @property
    def normals(self) -> NDArray[Any] | None:
        return self._arrays.get("normals")

    @property
    def reflectance(self) -> NDArray[Any] | None:
        table = self._arrays.get("reflectance")
        return None if table is None else table[:, 0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._file:
            self._make_read_only()

    def _make_read_only(self) -> None:
        for array in self._arrays.values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        return f"PointCloud({name}{len(self):,} points with {', '.join(self._arrays)})"


class _Open3dCloud(Protocol):
    def paint_uniform_color(self, color: Any, /) -> Any: ...


CloudLike: TypeAlias = (
    "PointCloud | str | os.PathLike[str] | tuple[ArrayLike, ...] | _Open3dCloud | ArrayLike"
)


def read_cloud(
    path: str | os.PathLike[str], *, format: str | None = None, colour_bits: int | None = None
) -> PointCloud:
    """Reads any format that the command reads. The arrays are read-only, with 8-bit colours.

    The cloud keeps the file's bytes, so scoring it gives exactly the results of scoring the file.

    Args:
        format: Such as "kitti", for a headerless file whose name does not show its format.
        colour_bits: The bit depth of the file's colours, if it should not be inferred.
    """
    name = _to_name(to_path("path", path))
    format = to_string("format", format or "")
    try:
        if (size := os.stat(path).st_size) > (limit := _native.MAX_FILE_BYTES):
            raise LimitError(f"{name}: the file has {size} bytes; the limit is {limit}")
        with open(path, "rb") as file:
            contents = file.read()
    except OSError as error:
        raise InputError(f"{name}: the file cannot be read: {error.strerror}") from error
    source = _native.CloudInput.from_bytes(name, contents, format, _to_colour_bits(colour_bits))
    cloud = PointCloud(**_native.decode_to_arrays(source), colour_bits=colour_bits, name=name)
    cloud._make_read_only()
    cloud._file = (contents, format)
    return cloud


def to_input(cloud: Any, argument: str, *, is_remote: bool = False) -> _native.CloudInput:
    """Converts a CloudLike. `argument` labels it if it has no name. A server needs a file."""
    if isinstance(cloud, str | os.PathLike):
        path = to_path(argument, cloud)
        return _native.CloudInput.from_path(_to_name(path), path)
    try:
        resolved = _to_cloud_or_records(cloud)
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None
    if not isinstance(resolved, PointCloud):
        return _native.CloudInput.from_bytes(argument, _encode_npy(resolved), "npy", 0)
    name = resolved.name or argument
    # Arrays that the caller made writable may no longer match the file.
    if resolved._file and not any(array.flags.writeable for array in resolved._arrays.values()):
        return _native.CloudInput.from_bytes(name, *resolved._file, resolved._colour_bits)
    if is_remote:
        contents = _encode_npy(_to_records(resolved))
        return _native.CloudInput.from_bytes(name, contents, "npy", resolved._colour_bits)
    return _native.CloudInput.from_arrays(name, resolved._arrays, resolved._colour_bits)


def _to_name(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def _to_colour_bits(colour_bits: int | None) -> int:
    """0 means that the reader infers the depth."""
    return 0 if colour_bits is None else to_integer("colour_bits", colour_bits, 8, 16)


def _to_cloud_or_records(cloud: Any) -> PointCloud | NDArray[Any]:
    """An array is returned as it is where the NumPy reader must bind its columns."""
    if isinstance(cloud, PointCloud):
        return cloud
    # A DataLoader turns tuples into lists. Any other list holds points.
    is_list_of_arrays = isinstance(cloud, list) and cloud and getattr(cloud[0], "ndim", 0) == 2
    if isinstance(cloud, tuple) or is_list_of_arrays:
        if not 1 <= len(cloud) <= len(_FIELDS):
            raise InputError(f"a tuple has 1 to 4 arrays ({', '.join(_FIELDS)}), not {len(cloud)}")
        return PointCloud(*cloud)
    if hasattr(cloud, "has_colors"):  # open3d.geometry.PointCloud
        return PointCloud(
            cloud.points,
            cloud.colors if cloud.has_colors() else None,
            cloud.normals if cloud.has_normals() else None,
        )
    if hasattr(cloud, "to_legacy"):  # open3d.t.geometry.PointCloud
        keys = ("positions", "colors", "normals", "intensity")
        arrays: list[Any] = [
            cloud.point[k].cpu().numpy() if k in cloud.point else None for k in keys
        ]
        return PointCloud(*arrays)
    array = _to_array("the cloud", cloud)
    if array.dtype.names and not array.dtype.hasobject:
        return array
    if array.ndim == 0:
        raise InputError(
            "the cloud must be a PointCloud, a path, an array or a tuple of arrays, not "
            + type(cloud).__name__
        )
    _check_numeric("the cloud", array)
    return array if array.ndim == 2 and array.shape[1] in (4, 6, 9) else PointCloud(array)


def _to_array(argument: str, values: Any) -> NDArray[Any]:
    if hasattr(values, "mask") and hasattr(values, "compressed") and np.any(values.mask):
        raise InputError(f"{argument} is a masked array; remove the masked rows")
    if hasattr(values, "detach") and hasattr(values, "device"):  # torch.Tensor
        if values.device.type != "cpu":
            raise InputError(f"{argument} is on the device {values.device}; pass its .cpu() copy")
        values = values.detach()
        if str(values.dtype) == "torch.bfloat16":  # NumPy has no such type.
            values = values.float()
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} is not an array: {error}") from None
    return array.astype(np.float64) if array.dtype.type is np.longdouble else array


def _check_numeric(argument: str, array: NDArray[Any]) -> None:
    if array.dtype.kind not in "fiu":
        raise InputError(f"{argument} must hold floats or integers, but has the type {array.dtype}")


def _to_table(argument: str, values: Any) -> NDArray[Any]:
    array = _to_array(argument, values)
    _check_numeric(argument, array)
    if argument == "reflectance" and array.ndim == 1:
        return array[:, np.newaxis]
    if argument == "colours" and array.shape[1:] == (4,):
        return array[:, :3]
    column_count = len(_FIELDS[argument])
    if array.shape[1:] != (column_count,):
        raise InputError(f"{argument} must have the shape (N, {column_count}), not {array.shape}")
    return array


def _to_records(cloud: PointCloud) -> NDArray[Any]:
    columns = {
        field: table[:, index]
        for argument, table in cloud._arrays.items()
        for index, field in enumerate(_FIELDS[argument])
    }
    records = np.empty(len(cloud), [(name, column.dtype.name) for name, column in columns.items()])
    for name, column in columns.items():
        records[name] = column
    return records


def _encode_npy(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, np.ascontiguousarray(array), allow_pickle=False)
    return stream.getvalue()
