"""The shipped programs start on Debian 12, which has GCC 12's libgcc_s."""

import re
import subprocess

import pytest
from support.programs import BIN


@pytest.mark.parametrize("program", ["pcqa", "pcqa-server"])
def test_no_symbol_needs_a_newer_libgcc(program):
    versions = subprocess.check_output(["readelf", "--version-info", BIN / program], text=True)
    assert max(map(int, re.findall(r"Name: GCC_(\d+)", versions))) <= 12
