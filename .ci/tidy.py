"""usage: tidy.py BUILD_DIR

Runs clang-tidy on every C++ file in the repository. Nearly all of its time goes into library
headers, so the files of each CMake target are read together, as one. Names in anonymous namespaces
must therefore differ within a target.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GCC = Path(subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)).parent
# Highway's portable target parses quickest, and the kernels are the same for all.
COMMON_FLAGS = ["-std=c++23", f"--gcc-install-dir={GCC}", "-DHWY_COMPILE_ONLY_EMU128", f"-I{ROOT}"]


def get_preprocessor_flags(command: str) -> list[str]:
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-I", "-D", "-isystem"))]


def list_compiled_files(source: Path) -> list[Path]:
    """The files in one of CMake's batches, or else the file itself."""
    if source.parent.name != "Unity":
        return [source.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', source.read_text())]


def collect_units(build: Path) -> dict[str, tuple[list[Path], list[str]]]:
    """Each target's files and flags. A file outside this build is a unit of its own."""
    listed = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True)
    remaining = {ROOT / name for name in listed.splitlines()}
    targets: dict[str, tuple[list[Path], list[str]]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        project_sources = [
            path for path in list_compiled_files(Path(entry["file"])) if path in remaining
        ]
        target = re.search(r"CMakeFiles/([^/]+)\.dir", entry["command"])
        if project_sources and target:
            remaining.difference_update(project_sources)
            sources, flags = targets.setdefault(target[1], ([], []))
            sources += project_sources
            flags += [
                flag for flag in get_preprocessor_flags(entry["command"]) if flag not in flags
            ]
    every_flag = list(dict.fromkeys(flag for _, flags in targets.values() for flag in flags))
    return targets | {source.stem: ([source], every_flag) for source in remaining}


def lint_unit(unit: Path, sources: list[Path], flags: list[str]) -> bool:
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit)]
    run = subprocess.run([*command, "--", *COMMON_FLAGS, *flags], capture_output=True, text=True)
    print(
        run.stdout + run.stderr if run.returncode else f"clang-tidy: {unit.stem} is clean",
        flush=True,
    )
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    (build / "tidy").mkdir(exist_ok=True)
    largest_first = sorted(collect_units(build).items(), key=lambda item: -len(item[1][0]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = [
            pool.submit(lint_unit, build / "tidy" / f"{name}.cpp", *unit)
            for name, unit in largest_first
        ]
    return 0 if all(run.result() for run in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
