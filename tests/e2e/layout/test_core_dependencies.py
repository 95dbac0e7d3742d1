"""Each directory of core includes only the directories that its CMake target depends on."""

import re

import pytest
from support.programs import ROOT

CORE = ROOT / "core"
LAYERS = re.search(r"foreach\(directory ([^)]+)\)", (CORE / "CMakeLists.txt").read_text())[
    1
].split()
DIRECTORIES = sorted(path.parent.name for path in CORE.glob("*/CMakeLists.txt"))


def read_declared_dependencies(directory):
    text = (CORE / directory / "CMakeLists.txt").read_text()
    lists = re.findall(r"pcqa_core_library\([^)]*?DEPENDS([^)]*?)(?:LINKS|\))", text)
    lists += [names.replace("pcqa_", "") for names in re.findall(r"PUBLIC((?:\s+pcqa_\w+)+)", text)]
    return {name for names in lists for name in names.split()} - {directory}


def find_included_directories(directory):
    sources = [
        path for pattern in ("*.h", "*.cpp", "*.cu*") for path in (CORE / directory).rglob(pattern)
    ]
    text = "".join(path.read_text() for path in sources)
    return set(re.findall(r'#include "core/(\w+)/', text)) - {directory}


@pytest.mark.parametrize("directory", DIRECTORIES)
def test_includes_are_declared_dependencies_on_lower_layers(directory):
    declared = read_declared_dependencies(directory)
    assert find_included_directories(directory) <= declared
    assert declared <= set(LAYERS[: LAYERS.index(directory)])
