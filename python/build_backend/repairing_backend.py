"""A PEP 517 back end whose wheels contain their shared libraries."""

import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]


_STB_WEAK = 2
_STB_GNU_UNIQUE = 10
_ST_INFO_OFFSET = 4  # In an Elf64_Sym. The binding is the byte's high nibble.


def _run_module(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def _weaken_unique_symbols(library: Path) -> None:
    """Makes the library's STB_GNU_UNIQUE symbols weak, and so local to the module that loads it.

    The loader merges unique symbols across the whole process, even under RTLD_LOCAL. Protobuf's
    static variables would then be shared with another extension's incompatible version.
    """
    contents = bytearray(library.read_bytes())
    with library.open("rb") as file:
        (table,) = ELFFile(file).iter_sections("SHT_DYNSYM")
    start = table["sh_offset"] + _ST_INFO_OFFSET
    for offset in range(start, start + table["sh_size"], table["sh_entsize"]):
        if contents[offset] >> 4 == _STB_GNU_UNIQUE:
            contents[offset] = _STB_WEAK << 4 | contents[offset] & 0xF
    library.write_bytes(contents)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds with scikit-build-core, bundles libraries with auditwheel, and returns the name."""
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, build.build_wheel(scratch, config_settings, metadata_directory))
        _run_module("auditwheel", "repair", "--only-plat", "-w", Path(scratch, "repaired"), built)
        (repaired,) = Path(scratch, "repaired").iterdir()
        _run_module("wheel", "unpack", "--dest", Path(scratch, "unpacked"), repaired)
        (root,) = Path(scratch, "unpacked").iterdir()
        for library in root.rglob("*.so*"):
            _weaken_unique_symbols(library)
        _run_module("wheel", "pack", "--dest-dir", wheel_directory, root)
        return repaired.name
